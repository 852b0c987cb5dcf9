// Commands: copies, fills, maps and launches. What follows an interceptor's own parameters is
// `Rest`, and is only passed on.

#include <cstring>

#include "backends/opencl/check/process.h"

namespace accelscope::opencl {
namespace {

using Act = Buffers::Act;
using check::process_sink;
using Sides = std::optional<BufferSide>;

template <class... Arguments>
Status transfer(const Interception& call, Act act, Sides to, Sides from, Arguments... arguments) {
  const Status refusal = Process::get().buffers.check(act, to, from);
  return refusal != 0 ? refusal : pass_on(call, arguments...);
}

/// Where a buffer lies in the larger one. PoCL 3.1 crashes if some copies are given a sub-buffer,
/// so those are made with that one.
check::Layout backing_of(Word handle) {
  const auto buffer = Process::get().buffers.find(handle);
  if (!buffer || !buffer->backing) return {handle};
  const check::Layout& whole = buffer->backing->guard.layout();
  return {whole.base, whole.front + buffer->origin};
}

template <bool Writes, class... Rest>
Status host_copy(const Interception& call, Word queue, Word buffer, unsigned blocks, Word offset,
                 Word bytes, Rest... rest) {
  const Sides side = BufferSide{buffer, {offset, bytes}};
  return transfer(call, Act::host_copy, Writes ? side : Sides(), Writes ? Sides() : side, queue,
                  buffer, blocks, offset, bytes, rest...);
}

template <class... Rest>
Status copy(const Interception& call, Word queue, Word from, Word to, Word from_offset,
            Word to_offset, Word bytes, Rest... rest) {
  return transfer(call, Act::copy, BufferSide{to, {to_offset, bytes}},
                  BufferSide{from, {from_offset, bytes}}, queue, from, to, from_offset, to_offset,
                  bytes, rest...);
}

template <class... Rest>
Status fill(const Interception& call, Word queue, Word to, Word pattern, Word pattern_bytes,
            Word offset, Word bytes, Rest... rest) {
  return transfer(call, Act::fill, BufferSide{to, {offset, bytes}}, std::nullopt, queue, to,
                  pattern, pattern_bytes, offset, bytes, rest...);
}

void* map(const Interception& call, Word queue, Word buffer, unsigned blocks, Word flags,
          Word offset, Word bytes, unsigned waits, Word list, Word event, Status* status) {
  constexpr Word writes = 0x6;
  const auto needed = static_cast<check::Permission>((flags & check::readable) |
                                                     ((flags & writes) != 0 ? check::writable : 0));
  const Status refusal =
      Process::get().buffers.check(Act::map, BufferSide{buffer, {offset, bytes}}, {}, needed);
  if (refusal == 0)
    return pass_on<void*>(call, queue, buffer, blocks, flags, offset, bytes, waits, list, event,
                          status);
  if (status != nullptr) *status = refusal;
  return nullptr;
}

/// A pitch of 0 means that there are no gaps.
Sides box(Word buffer, const Word* start, const Word* region, Word row, Word slice) {
  if (start == nullptr || region == nullptr) return std::nullopt;
  if (row == 0) row = region[0];
  if (slice == 0) slice = region[1] * row;
  const check::Side first{{start[2] * slice + start[1] * row + start[0], region[0]}};
  const check::Side all = device::rows_of(device::rows_of(first, region[1], row), region[2], slice);
  return BufferSide{buffer, all.range, all.dense};
}

template <bool Writes, class... Rest>
Status host_copy_box(const Interception& call, Word queue, Word buffer, unsigned blocks,
                     const Word* start, Word host_start, const Word* region, Word row, Word slice,
                     Rest... rest) {
  const Sides side = box(buffer, start, region, row, slice);
  return transfer(call, Act::host_copy, Writes ? side : Sides(), Writes ? Sides() : side, queue,
                  buffer, blocks, start, host_start, region, row, slice, rest...);
}

template <class... Rest>
Status copy_box(const Interception& call, Word queue, Word from, Word to, const Word* from_start,
                const Word* to_start, const Word* region, Word from_row, Word from_slice,
                Word to_row, Word to_slice, Rest... rest) {
  if (from_start == nullptr || to_start == nullptr) return invalid_value;
  const check::Layout source = backing_of(from);
  const check::Layout target = backing_of(to);
  const std::array from_moved{from_start[0] + source.front, from_start[1], from_start[2]};
  const std::array to_moved{to_start[0] + target.front, to_start[1], to_start[2]};
  return transfer(call, Act::copy, box(to, to_start, region, to_row, to_slice),
                  box(from, from_start, region, from_row, from_slice), queue, source.base,
                  target.base, from_moved.data(), to_moved.data(), region, from_row, from_slice,
                  to_row, to_slice, rest...);
}

BufferSide pixels(const Interception& call, Word buffer, Word offset, Word image,
                  const Word* region) {
  constexpr unsigned element_size = 0x1111;
  Word bytes = 0;
  Process::get().functions(call).image_info(image, element_size, sizeof bytes, &bytes, nullptr);
  return {buffer, {offset, region != nullptr ? bytes * region[0] * region[1] * region[2] : 0}};
}

template <class... Rest>
Status copy_from_image(const Interception& call, Word queue, Word image, Word to, Word start,
                       const Word* region, Word offset, Rest... rest) {
  const check::Layout target = backing_of(to);
  return transfer(call, Act::copy, pixels(call, to, offset, image, region), std::nullopt, queue,
                  image, target.base, start, region, target.front + offset, rest...);
}

template <class... Rest>
Status copy_to_image(const Interception& call, Word queue, Word from, Word image, Word offset,
                     Word start, const Word* region, Rest... rest) {
  const check::Layout source = backing_of(from);
  return transfer(call, Act::copy, std::nullopt, pixels(call, from, offset, image, region), queue,
                  source.base, image, source.front + offset, start, region, rest...);
}

template <class... Rest>
Status run_native(const Interception& call, Word queue, Word function, Word values, Word bytes,
                  unsigned count, const Word* objects, Rest... rest) {
  for (const Word object : std::span(objects, objects != nullptr ? count : 0))
    Process::get().buffers.mark_reached(object);
  return pass_on(call, queue, function, values, bytes, count, objects, rest...);
}

void check_shared(const Interception& call, Word queue, const check::Transfer& what) {
  SharedDriver driver = Process::get().driver(call, queue);
  Process::get().shared.check(driver, what);
}

template <class... Rest>
Status copy_shared(const Interception& call, Word queue, unsigned blocks, Address to, Address from,
                   Word bytes, Rest... rest) {
  check_shared(call, queue, {check::Side{{to, bytes}}, check::Side{{from, bytes}}});
  return pass_on(call, queue, blocks, to, from, bytes, rest...);
}

template <class... Rest>
Status fill_shared(const Interception& call, Word queue, Address to, Word pattern,
                   Word pattern_bytes, Word bytes, Rest... rest) {
  check_shared(call, queue, {.to = check::Side{{to, bytes}}, .is_fill = true});
  return pass_on(call, queue, to, pattern, pattern_bytes, bytes, rest...);
}

Status set_argument(const Interception& call, Word kernel, unsigned index, Word bytes,
                    const void* value) {
  const Status status = pass_on(call, kernel, index, bytes, value);
  Word handle = 0;
  if (status == 0 && value != nullptr && bytes == sizeof handle) std::memcpy(&handle, value, bytes);
  if (status == 0) Process::get().buffers.set_argument(kernel, index, handle);
  return status;
}

Status set_shared_argument(const Interception& call, Word kernel, unsigned index, Word pointer) {
  const Status status = pass_on(call, kernel, index, pointer);
  if (status == 0) Process::get().buffers.set_argument(kernel, index, 0);
  return status;
}

void* clone_kernel(const Interception& call, Word kernel, Word status) {
  void* clone = pass_on<void*>(call, kernel, status);
  if (clone != nullptr)
    Process::get().buffers.copy_arguments(kernel, reinterpret_cast<Word>(clone));
  return clone;
}

void* create_user_event(const Interception& call, Word context, Word status) {
  void* event = pass_on<void*>(call, context, status);
  if (event != nullptr) ++Process::get().open_user_events;
  return event;
}

Status complete_user_event(const Interception& call, Word event, int state) {
  const Status status = pass_on(call, event, state);
  if (status == 0) --Process::get().open_user_events;
  return status;
}

using EventCallback = void(Word event, int state, void* data);

/// A callback may launch a kernel, on the very thread that a wait of ours would depend on.
struct PendingCallback {
  static inline constinit std::atomic<std::int64_t> count{0};

  EventCallback* callback;
  void* data;

  static void run(Word event, int state, void* self) {
    const std::unique_ptr<PendingCallback> pending(static_cast<PendingCallback*>(self));
    pending->callback(event, state, pending->data);
    --count;
  }
};

Status set_callback(const Interception& call, Word event, int state, EventCallback* callback,
                    void* data) {
  if (callback == nullptr) return pass_on(call, event, state, callback, data);
  auto* pending = new PendingCallback{callback, data};
  ++PendingCallback::count;
  const Status status = pass_on(call, event, state, &PendingCallback::run, pending);
  if (status == 0) return 0;
  delete pending;
  --PendingCallback::count;
  return status;
}

/// The zones of the buffers that one launch is given. No kernel can reach another buffer, except by
/// running off the end of one of these.
class BufferZones final : public check::LaunchWatcher {
 public:
  BufferZones(const DriverFunctions& functions, Word queue, std::vector<Argument> arguments)
      : bytes_(functions, queue), arguments_(std::move(arguments)) {}

  bool check_arguments(const check::Launch& launch) override {
    for (const Argument& argument : arguments_) {
      if (!argument.is_released) continue;
      check::Deed deed = check::argument_of(launch, argument.index);
      deed.verb = "is";
      process_sink().report(check::after_free(argument.facts, deed, {}));
    }
    return !arguments_.empty();
  }

  /// Work that was not verified may have changed the zones, and is not this kernel's.
  bool before_launch(std::uint64_t unverified) override {
    for (const Argument& argument : arguments_) {
      Backing* backing = argument.backing.get();
      if (backing == nullptr || std::ranges::count(watched_, backing) != 0) continue;
      if (std::exchange(backing->excuses, unverified) != unverified) backing->guard.disarm();
      if (backing->guard.arm(bytes_)) watched_.push_back(backing);
    }
    return !watched_.empty();
  }

  bool after_launch(const check::Launch& launch) override {
    std::vector<check::Damage> found;
    const bool verified = std::ranges::all_of(
        watched_, [&](Backing* backing) { return backing->guard.verify(bytes_, found); });
    for (const check::Damage& damage : found)
      process_sink().report(check::fault_of(damage, launch));
    return verified;
  }

 private:
  BufferBytes bytes_;
  std::vector<Argument> arguments_;
  std::vector<Backing*> watched_;
};

template <class... Rest>
Status launch(const Interception& call, Word queue, Word kernel, Rest... rest) {
  constexpr unsigned function_name = 0x1190;
  constexpr unsigned argument_count = 0x1191;
  Process& process = Process::get();
  const DriverFunctions& functions = process.functions(call);
  std::array<char, 4096> name{};
  functions.kernel_info(kernel, function_name, name.size() - 1, name.data(), nullptr);
  unsigned count = 0;
  functions.kernel_info(kernel, argument_count, sizeof count, &count, nullptr);
  BufferZones zones(functions, queue, process.buffers.arguments(kernel, count));
  check::LaunchRequest request{.kernel = name.data(), .stream = queue, .watcher = &zones};
  if (process.open_user_events > 0) request.cannot_wait = "a user event was open";
  if (PendingCallback::count > 0) request.cannot_wait = "an event's callback was pending";
  SharedDriver driver = process.driver(call, queue);
  return process.shared
      .launch(driver, request, [&] { return pass_on(call, queue, kernel, rest...); })
      .status;
}

}  // namespace

// Every command ends with the events that it waits for, and its own.
#define ACCELSCOPE_EVENTS unsigned, Word, Word

std::vector<device::Interceptor> work_interceptors() {
  return {{"clEnqueueWriteBuffer", host_copy<true, Word, ACCELSCOPE_EVENTS>},
          {"clEnqueueReadBuffer", host_copy<false, Word, ACCELSCOPE_EVENTS>},
          {"clEnqueueCopyBuffer", copy<ACCELSCOPE_EVENTS>},
          {"clEnqueueFillBuffer", fill<ACCELSCOPE_EVENTS>},
          {"clEnqueueMapBuffer", map},
          {"clEnqueueWriteBufferRect", host_copy_box<true, Word, Word, Word, ACCELSCOPE_EVENTS>},
          {"clEnqueueReadBufferRect", host_copy_box<false, Word, Word, Word, ACCELSCOPE_EVENTS>},
          {"clEnqueueCopyBufferRect", copy_box<ACCELSCOPE_EVENTS>},
          {"clEnqueueCopyImageToBuffer", copy_from_image<ACCELSCOPE_EVENTS>},
          {"clEnqueueCopyBufferToImage", copy_to_image<ACCELSCOPE_EVENTS>},
          {"clEnqueueNativeKernel", run_native<Word, ACCELSCOPE_EVENTS>},
          {"clEnqueueSVMMemcpy", copy_shared<ACCELSCOPE_EVENTS>},
          {"clEnqueueSVMMemFill", fill_shared<ACCELSCOPE_EVENTS>},
          {"clSetKernelArg", set_argument},
          {"clSetKernelArgSVMPointer", set_shared_argument},
          {"clCloneKernel", clone_kernel},
          {"clSetEventCallback", set_callback},
          {"clCreateUserEvent", create_user_event},
          {"clSetUserEventStatus", complete_user_event},
          {"clEnqueueNDRangeKernel", launch<unsigned, Word, Word, Word, ACCELSCOPE_EVENTS>},
          {"clEnqueueTask", launch<ACCELSCOPE_EVENTS>}};
}

}  // namespace accelscope::opencl
