// The driver's copies, fills and launches. What follows an interceptor's own parameters is `Rest`,
// and is only passed on.

#include <cstring>

#include "backends/cuda/check/process.h"
#include "backends/cuda/driver_types.h"

namespace accelscope::cuda {
namespace {

using check::Side;
using check::Slot;
using check::Transfer;
using device::rows_of;

constexpr bool on_device = true;
constexpr bool anywhere = false;

bool accepts(const Interception& call, const Transfer& transfer) {
  Driver driver = Process::get().driver(call);
  return Process::get().checks.check(driver, transfer);
}

/// Without guard zones the driver itself would have refused a bad one.
template <class... Arguments>
Status transfer(const Interception& call, const Transfer& what, Arguments... arguments) {
  return accepts(call, what) ? pass_on(call, arguments...) : invalid_value;
}

template <bool ToDevice, bool FromDevice, class... Rest>
Status copy(const Interception& call, Address to, Address from, Word bytes, Rest... rest) {
  return transfer(call, {Side{{to, bytes}, ToDevice}, Side{{from, bytes}, FromDevice}}, to, from,
                  bytes, rest...);
}

template <class... Rest>
Status copy_to_peer(const Interception& call, Address to, Word to_context, Address from,
                    Word from_context, Word bytes, Rest... rest) {
  return transfer(call, {Side{{to, bytes}, on_device}, Side{{from, bytes}, on_device}}, to,
                  to_context, from, from_context, bytes, rest...);
}

template <class Copy>
std::optional<Side> side_of(const Copy& how, const typename Copy::Side& side) {
  if (side.memory.is_array()) return std::nullopt;
  const Side slice =
      rows_of({{side.start(), how.width}, side.memory.is_device()}, how.height, side.pitch);
  if constexpr (std::is_same_v<Copy, DeepCopy>) {
    return rows_of(slice, how.depth, side.pitch * side.rows);
  } else {
    return slice;
  }
}

template <class Copy, class... Rest>
Status copy_rows(const Interception& call, const Copy* how, Rest... rest) {
  if (how == nullptr) return pass_on(call, how, rest...);
  return transfer(call, {side_of(*how, how->to), side_of(*how, how->from)}, how, rest...);
}

template <class... Rest>
Status copy_batch(const Interception& call, const Address* to, const Address* from,
                  const Word* sizes, Word count, Rest... rest) {
  bool accepted = true;
  const bool listed = to != nullptr && from != nullptr && sizes != nullptr;
  for (Word index = 0; listed && index < count; ++index) {
    accepted &= accepts(call, {Side{{to[index], sizes[index]}}, Side{{from[index], sizes[index]}}});
  }
  return accepted ? pass_on(call, to, from, sizes, count, rest...) : invalid_value;
}

template <Word Element, class... Rest>
Status fill(const Interception& call, Address to, unsigned value, Word count, Rest... rest) {
  const Side side = rows_of({{to, Element}, on_device}, count, Element);
  return transfer(call, {.to = side, .is_fill = true}, to, value, count, rest...);
}

template <Word Element, class... Rest>
Status fill_rows(const Interception& call, Address to, Word pitch, unsigned value, Word width,
                 Word height, Rest... rest) {
  const Side side = rows_of(rows_of({{to, Element}, on_device}, width, Element), height, pitch);
  return transfer(call, {.to = side, .is_fill = true}, to, pitch, value, width, height, rest...);
}

/// It writes to the device, where is not worked out. All of these fit in six registers.
Status write_unchecked(const Interception& call, Word a, Word b, Word c, Word d, Word e, Word f) {
  Process::get().checks.note_unseen_work();
  return pass_on(call, a, b, c, d, e, f);
}

void add_slots(std::vector<Slot>& slots, const void* value, Word bytes, std::int32_t argument) {
  std::vector<Address> words(bytes / sizeof(Address));
  std::memcpy(words.data(), value, words.size() * sizeof(Address));
  for (const Address word : words) slots.push_back({word, argument, bytes == sizeof(Address)});
}

/// The list of names and values that some launches have in place of their parameters.
std::optional<std::vector<Slot>> slots_in_buffer(const void* const* extra) {
  constexpr Word most_bytes = 32'768;
  const void* buffer = nullptr;
  Word bytes = 0;
  for (; extra[0] != nullptr; extra += 2) {
    const auto name = reinterpret_cast<Word>(extra[0]);
    if (name == 1) buffer = extra[1];
    if (name == 2 && extra[1] != nullptr) bytes = *static_cast<const Word*>(extra[1]);
  }
  if (buffer == nullptr || bytes > most_bytes) return std::nullopt;
  std::vector<Slot> slots;
  add_slots(slots, buffer, bytes, -1);
  return slots;
}

/// Drivers tell a kernel's parameters since CUDA 12.4.
std::optional<std::vector<Slot>> slots_in_values(const OwnCall<Word, Word, Word*, Word*>& ask,
                                                 Word kernel, const void* const* values) {
  std::vector<Slot> slots;
  for (std::int32_t index = 0;; ++index) {
    Word offset = 0;
    Word bytes = 0;
    const Status status = ask(kernel, index, &offset, &bytes);
    if (status == invalid_value && index != 0) return slots;
    if (status != 0 || values[index] == nullptr) return std::nullopt;
    if (bytes >= sizeof(Address)) add_slots(slots, values[index], bytes, index);
  }
}

Status launch(const Interception& call, Word kernel, Word stream, const void* const* values,
              const void* const* extra, const std::function<Status()>& real) {
  Process& process = Process::get();
  const DriverFunctions& functions = process.functions(call);
  const char* name = "";
  const bool is_function = functions.function_name(&name, kernel) == 0;
  if (!is_function && functions.kernel_name(&name, kernel) != 0) name = "";
  check::LaunchRequest request{.kernel = name, .stream = stream};
  if (values != nullptr) {
    request.slots = slots_in_values(
        is_function ? functions.function_parameter : functions.kernel_parameter, kernel, values);
  } else if (extra != nullptr) {
    request.slots = slots_in_buffer(extra);
  }
  if (request.kernel.find("ncclDevKernel") != std::string_view::npos ||
      request.kernel.find("ncclKernel") != std::string_view::npos)
    request.cannot_wait = "it waits for other devices";
  Driver driver = process.driver(call);
  // A kernel's fault is sticky, so the program's next call is told of it too.
  return process.checks.launch(driver, std::move(request), real).status;
}

template <class... Extra>
Status launch_grid(const Interception& call, Word kernel, unsigned gx, unsigned gy, unsigned gz,
                   unsigned bx, unsigned by, unsigned bz, unsigned shared, Word stream,
                   const void* const* values, Extra... extra) {
  const std::array<const void* const*, 1> list{extra...};
  return launch(call, kernel, stream, values, list[0], [&] {
    return pass_on(call, kernel, gx, gy, gz, bx, by, bz, shared, stream, values, extra...);
  });
}

Status launch_configured(const Interception& call, const DriverLaunch* config, Word kernel,
                         const void* const* values, const void* const* extra) {
  const auto real = [&] { return pass_on(call, config, kernel, values, extra); };
  return config == nullptr ? real() : launch(call, kernel, config->stream, values, extra, real);
}

Status launch_graph(const Interception& call, Word graph, Word stream) {
  Driver driver = Process::get().driver(call);
  return Process::get()
      .checks
      .launch(driver, {.kernel = check::graph_name, .stream = stream},
              [&] { return pass_on(call, graph, stream); })
      .status;
}

template <class... Rest>
Status begin_capture(const Interception& call, Word stream, Rest... rest) {
  Process& process = Process::get();
  // First, so that no other thread's wait can spoil the capture.
  process.checks.set_capturing(stream, true);
  const Status status = pass_on(call, stream, rest...);
  if (status != 0) process.checks.set_capturing(stream, process.driver(call).is_capturing(stream));
  return status;
}

Status end_capture(const Interception& call, Word stream, Word graph) {
  const Status status = pass_on(call, stream, graph);
  Process::get().checks.set_capturing(stream, Process::get().driver(call).is_capturing(stream));
  return status;
}

}  // namespace

std::vector<device::Interceptor> work_interceptors() {
  using Stream = Word;
  return {{"cuMemcpy", copy<anywhere, anywhere>},
          {"cuMemcpyAsync", copy<anywhere, anywhere, Stream>},
          {"cuMemcpyHtoD_v2", copy<on_device, anywhere>},
          {"cuMemcpyHtoDAsync_v2", copy<on_device, anywhere, Stream>},
          {"cuMemcpyDtoH_v2", copy<anywhere, on_device>},
          {"cuMemcpyDtoHAsync_v2", copy<anywhere, on_device, Stream>},
          {"cuMemcpyDtoD_v2", copy<on_device, on_device>},
          {"cuMemcpyDtoDAsync_v2", copy<on_device, on_device, Stream>},
          {"cuMemcpyPeer", copy_to_peer<>},
          {"cuMemcpyPeerAsync", copy_to_peer<Stream>},
          {"cuMemcpy2D_v2", copy_rows<FlatCopy>},
          {"cuMemcpy2DUnaligned_v2", copy_rows<FlatCopy>},
          {"cuMemcpy2DAsync_v2", copy_rows<FlatCopy, Stream>},
          {"cuMemcpy3D_v2", copy_rows<DeepCopy>},
          {"cuMemcpy3DAsync_v2", copy_rows<DeepCopy, Stream>},
          {"cuMemcpyBatchAsync", copy_batch<Word, Word, Word, Word, Stream>},
          {"cuMemcpyBatchAsync_v2", copy_batch<Word, Word, Word, Stream>},
          {"cuMemsetD8_v2", fill<1>},
          {"cuMemsetD16_v2", fill<2>},
          {"cuMemsetD32_v2", fill<4>},
          {"cuMemsetD8Async", fill<1, Stream>},
          {"cuMemsetD16Async", fill<2, Stream>},
          {"cuMemsetD32Async", fill<4, Stream>},
          {"cuMemsetD2D8_v2", fill_rows<1>},
          {"cuMemsetD2D16_v2", fill_rows<2>},
          {"cuMemsetD2D32_v2", fill_rows<4>},
          {"cuMemsetD2D8Async", fill_rows<1, Stream>},
          {"cuMemsetD2D16Async", fill_rows<2, Stream>},
          {"cuMemsetD2D32Async", fill_rows<4, Stream>},
          {"cuMemcpy3DPeer", write_unchecked},
          {"cuMemcpy3DPeerAsync", write_unchecked},
          {"cuMemcpy3DBatchAsync_v2", write_unchecked},
          {"cuMemcpyAtoD_v2", write_unchecked},
          {"cuStreamWriteValue32_v2", write_unchecked},
          {"cuStreamWriteValue64_v2", write_unchecked},
          {"cuLaunchKernel", launch_grid<const void* const*>},
          {"cuLaunchCooperativeKernel", launch_grid<>},
          {"cuLaunchKernelEx", launch_configured},
          {"cuGraphLaunch", launch_graph},
          {"cuStreamBeginCapture_v2", begin_capture<int>},
          {"cuStreamBeginCaptureToGraph", begin_capture<Word, Word, Word, Word, int>},
          {"cuStreamEndCapture", end_capture}};
}

}  // namespace accelscope::cuda
