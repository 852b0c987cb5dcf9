// The driver's calls that take, give back, share and describe memory.

#include "backends/cuda/check/process.h"
#include "backends/cuda/driver_types.h"

namespace accelscope::cuda {
namespace {

using check::Layout;

/// `cudaMalloc` promises 256 bytes, and gives what textures need.
constexpr Word alignment = 512;

/// `real` makes the call for that many bytes.
Status allocate_with(const Interception& call, Address* out, Word bytes, bool host_writes,
                     const std::function<Status(Address*, Word)>& real) {
  if (out == nullptr || bytes == 0 || bytes > INT64_MAX) return real(out, bytes);
  const auto padded = [&](Word padding, Layout& made) {
    made = {0, check::round_up(padding, alignment), bytes, padding};
    return real(&made.base, made.whole().bytes);
  };
  Driver driver = Process::get().driver(call);
  return Process::get().checks.allocate(driver, padded, *out, host_writes);
}

Status allocate(const Interception& call, Address* out, Word bytes) {
  return allocate_with(call, out, bytes, false,
                       [&](Address* base, Word total) { return pass_on(call, base, total); });
}

Status allocate_managed(const Interception& call, Address* out, Word bytes, unsigned flags) {
  return allocate_with(call, out, bytes, true, [&](Address* base, Word total) {
    return pass_on(call, base, total, flags);
  });
}

Status allocate_in_stream(const Interception& call, Address* out, Word bytes, Word stream) {
  Driver driver = Process::get().driver(call);
  // The memory is ours to write only once the stream has got there.
  if (driver.is_capturing(stream) || driver.wait_for(stream).end != Driver::Wait::End::done) {
    check::process_sink().note(
        "blocks allocated in a stream that is captured or held up have no guard zones");
    return pass_on(call, out, bytes, stream);
  }
  return allocate_with(call, out, bytes, false, [&](Address* base, Word total) {
    const Status status = pass_on(call, base, total, stream);
    if (status == 0) driver.wait_for(stream);
    return status;
  });
}

Status allocate_from_pool(const Interception& call, Address* out, Word bytes, Word pool,
                          Word stream) {
  if (check::process_sink().settings().uses_guards())
    check::process_sink().note(
        "blocks from the program's own CUDA memory pools have no guard zones");
  return pass_on(call, out, bytes, pool, stream);
}

/// The zones are whole rows, which keeps each row's alignment.
Status allocate_rows(const Interception& call, Address* out, Word* pitch, Word width, Word height,
                     unsigned element) {
  if (out == nullptr || pitch == nullptr || width == 0 || height == 0 || height > UINT32_MAX)
    return pass_on(call, out, pitch, width, height, element);
  const auto padded = [&](Word padding, Layout& made) {
    const Word least_pitch = std::max(width, alignment);
    const Word rows = padding / least_pitch + (padding % least_pitch != 0 ? 1 : 0);
    const Status status = pass_on(call, &made.base, pitch, width, height + 2 * rows, element);
    if (status == 0) made = {made.base, rows * *pitch, height * *pitch, rows * *pitch};
    return status;
  };
  Driver driver = Process::get().driver(call);
  return Process::get().checks.allocate(driver, padded, *out);
}

Status free_with(const Interception& call, Address block, std::optional<Word> stream) {
  Process& process = Process::get();
  const DriverFunctions& functions = process.functions(call);
  // The program's stream may be gone by the time that the block leaves the quarantine.
  const auto real = [call, stream, &functions](Address address, bool later) {
    if (later) return functions.free(address);
    return stream ? pass_on(call, address, *stream) : pass_on(call, address);
  };
  Driver driver = process.driver(call, stream);
  return process.checks.free(driver, block, real).value_or(invalid_value);
}

Status free(const Interception& call, Address block) {
  return free_with(call, block, std::nullopt);
}

Status free_in_stream(const Interception& call, Address block, Word stream) {
  return free_with(call, block, stream);
}

std::optional<Layout> layout_at(Address address) {
  Process& process = Process::get();
  if (const auto own = process.checks.layout_at(address)) return own;
  const std::lock_guard lock(process.imports_mutex);
  const auto after = process.imports.upper_bound(address);
  if (after == process.imports.begin() || !std::prev(after)->second.block().contains(address))
    return std::nullopt;
  return std::prev(after)->second;
}

Status get_range(const Interception& call, Address* start, Word* bytes, Address address) {
  const auto layout = layout_at(address);
  const Status status = pass_on(call, start, bytes, address);
  if (status != 0 || !layout) return status;
  if (start != nullptr) *start = layout->block().start;
  if (bytes != nullptr) *bytes = layout->bytes;
  return 0;
}

void hide_zones(const Layout& layout, int attribute, void* value) {
  constexpr int range_start = 11;
  constexpr int range_size = 12;
  if (value == nullptr) return;
  if (attribute == range_start) *static_cast<Address*>(value) = layout.block().start;
  if (attribute == range_size) *static_cast<Word*>(value) = layout.bytes;
}

Status get_attribute(const Interception& call, void* value, int attribute, Address address) {
  const Status status = pass_on(call, value, attribute, address);
  if (const auto layout = layout_at(address); layout && status == 0)
    hide_zones(*layout, attribute, value);
  return status;
}

Status get_attributes(const Interception& call, unsigned count, const int* attributes,
                      void** values, Address address) {
  const Status status = pass_on(call, count, attributes, values, address);
  const auto layout = layout_at(address);
  for (unsigned index = 0; layout && status == 0 && index < count; ++index)
    hide_zones(*layout, attributes[index], values[index]);
  return status;
}

Status get_usage(const Interception& call, Word* free_bytes, Word* total_bytes) {
  const Status status = pass_on(call, free_bytes, total_bytes);
  Driver driver = Process::get().driver(call);
  if (status == 0 && free_bytes != nullptr)
    *free_bytes += Process::get().checks.hidden_bytes(driver);
  return status;
}

/// It takes only a whole allocation.
Status attach_to_stream(const Interception& call, Word stream, Address address, Word bytes,
                        unsigned flags) {
  const auto layout = layout_at(address);
  if (!layout || layout->block().start != address || (bytes != 0 && bytes != layout->bytes))
    return pass_on(call, stream, address, bytes, flags);
  return pass_on(call, stream, layout->base, Word{0}, flags);
}

/// A handle stands for the whole allocation, so this tells its importer where the block is. It lies
/// at the start of the front zone.
struct Signpost {
  std::array<char, 16> magic{"accelscope.zone"};
  Word front = 0;
  Word bytes = 0;
};

Status export_block(const Interception& call, SharedHandle* out, Address address) {
  Process& process = Process::get();
  const auto layout = process.checks.stand_aside(
      address, "that is shared with another process, which must run under check too");
  if (!layout) return pass_on(call, out, address);
  const Signpost signpost{.front = layout->front, .bytes = layout->bytes};
  process.driver(call).write(layout->base, 0, std::as_bytes(std::span(&signpost, 1)));
  return pass_on(call, out, layout->base);
}

Status import_block(const Interception& call, Address* out, SharedHandle handle, unsigned flags) {
  const Status status = pass_on(call, out, handle, flags);
  Process& process = Process::get();
  Signpost seen;
  if (status != 0 ||
      !process.driver(call).read(*out, 0, std::as_writable_bytes(std::span(&seen, 1))) ||
      seen.magic != Signpost().magic)
    return status;
  const Layout layout{*out, seen.front, seen.bytes};
  const std::lock_guard lock(process.imports_mutex);
  *out = layout.block().start;
  process.imports[*out] = layout;
  return 0;
}

Status close_import(const Interception& call, Address address) {
  Process& process = Process::get();
  std::unique_lock lock(process.imports_mutex);
  const auto known = process.imports.find(address);
  const Address base = known != process.imports.end() ? known->second.base : address;
  lock.unlock();
  const Status status = pass_on(call, base);
  // A handle that was opened twice is still there.
  if (process.driver(call).locate(base) != Driver::Location::unknown) return status;
  lock.lock();
  process.imports.erase(address);
  return status;
}

Status map(const Interception& call, Address at, Word bytes, Word offset, Word handle, Word flags) {
  const Status status = pass_on(call, at, bytes, offset, handle, flags);
  if (status == 0) Process::get().checks.map(Process::get().driver(call).device(), {at, bytes});
  return status;
}

Status unmap(const Interception& call, Address at, Word bytes) {
  Process::get().checks.unmap(Process::get().driver(call).device(), {at, bytes});
  return pass_on(call, at, bytes);
}

/// `CUmemAccessDesc`. Its flags are a `check::Permission`.
struct Access {
  int place;
  std::int32_t device;
  unsigned flags;
};

Status set_access(const Interception& call, Address at, Word bytes, const Access* accesses,
                  Word count) {
  const Status status = pass_on(call, at, bytes, accesses, count);
  for (const Access& access : std::span(accesses, status == 0 ? count : 0)) {
    if (access.place != 1) continue;
    Process::get().checks.protect(access.device, at, bytes,
                                  static_cast<check::Permission>(access.flags));
  }
  return status;
}

void forget_context(std::int32_t device, std::optional<Word> context = std::nullopt) {
  Process::get().checks.after_reset(check::DeviceChecks::Blocks::gone, device, context);
  Process::get().streams.forget();
}

Status destroy_context(const Interception& call, Word context) {
  Process& process = Process::get();
  const Status status = pass_on(call, context);
  if (status != 0) return status;
  forget_context(process.driver(call).device(), context);
  return 0;
}

Status reset_primary_context(const Interception& call, std::int32_t device) {
  Process& process = Process::get();
  if (Driver driver = process.driver(call); driver.device() == device)
    process.checks.before_reset(driver);
  const Status status = pass_on(call, device);
  if (status == 0) forget_context(device);
  return status;
}

/// Only the last release destroys it.
Status release_primary_context(const Interception& call, std::int32_t device) {
  Process& process = Process::get();
  const Status status = pass_on(call, device);
  unsigned flags = 0;
  if (int active = 1;
      process.functions(call).primary_state(device, &flags, &active) == 0 && active == 0) {
    forget_context(device);
  }
  return status;
}

}  // namespace

std::vector<device::Interceptor> memory_interceptors() {
  return {{"cuMemAlloc_v2", allocate},
          {"cuMemAllocManaged", allocate_managed},
          {"cuMemAllocPitch_v2", allocate_rows},
          {"cuMemAllocAsync", allocate_in_stream},
          {"cuMemAllocFromPoolAsync", allocate_from_pool},
          {"cuMemFree_v2", free},
          {"cuMemFreeAsync", free_in_stream},
          {"cuMemGetAddressRange_v2", get_range},
          {"cuPointerGetAttribute", get_attribute},
          {"cuPointerGetAttributes", get_attributes},
          {"cuMemGetInfo_v2", get_usage},
          {"cuStreamAttachMemAsync", attach_to_stream},
          {"cuIpcGetMemHandle", export_block},
          {"cuIpcOpenMemHandle_v2", import_block},
          {"cuIpcCloseMemHandle", close_import},
          {"cuMemMap", map},
          {"cuMemUnmap", unmap},
          {"cuMemSetAccess", set_access},
          {"cuCtxDestroy_v2", destroy_context},
          {"cuDevicePrimaryCtxReset_v2", reset_primary_context},
          {"cuDevicePrimaryCtxRelease_v2", release_primary_context}};
}

}  // namespace accelscope::cuda
