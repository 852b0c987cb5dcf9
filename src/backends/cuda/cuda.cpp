#include "backends/cuda/cuda.h"

#include "backends/cuda/reader.h"
#include "backends/device/annotations.h"
#include "backends/device/name_table.h"
#include "backends/device/pools.h"
#include "record/annotations.h"

namespace accelscope::cuda {
namespace {

using device::output;
using trace::Outcome;

constexpr record::PoolKind device_memory{.name = "cuda", .family = "cuda"};
constexpr record::PoolKind pinned_memory{.name = "cuda.pinned", .family = "cuda"};

// Since CUDA 10.1 the runtime and the driver number these results alike.
constexpr Status not_supported = 801;

bool is_out_of_memory(Status status) { return status == 2; }

/// The program did its part if the free failed only because CUDA is shutting down, or because an
/// earlier kernel's fault has ruined the context.
Outcome outcome_of_free(Status status) {
  constexpr Status shutting_down = 4;
  constexpr Status uncorrectable_error = 214;
  constexpr Status not_registered = 713;
  const bool ruined =
      (status >= 700 && status <= 719 && status != not_registered) || status == uncorrectable_error;
  return status == 0 || status == shutting_down || ruined ? Outcome::vouched : Outcome::refused;
}

template <class Function>
Function* sibling(const Call& call, const char* in_runtime, const char* in_driver) {
  return call.sibling<Function>(&call.library() == &runtime ? in_runtime : in_driver);
}

/// Asks the library whether `stream` is being captured. Without a stream of its own a call that
/// succeeded was on the thread's, or else that one is not being captured either.
bool is_captured(const Call& call, Word stream) {
  constexpr Word legacy_stream = 1;
  constexpr Word threads_stream = 2;
  if (stream == legacy_stream) return false;
  auto* ask = sibling<Status(Word, int*)>(call, "cudaStreamIsCapturing", "cuStreamIsCapturing");
  int state = 0;
  return ask != nullptr && ask(stream == 0 ? threads_stream : stream, &state) == 0 && state != 0;
}

void add_memory(Call& call, Address address, Word bytes, const char* space) {
  const PoolId pool = current_pool(call);
  device::add_block(call, {address, bytes, pool, {.space = space}});
  sample_usage(call, pool, bytes);
}

/// A stream or a memory pool may belong to another device than the current one.
PoolId pool_of(const Call& call, Address block) {
  constexpr int device_ordinal = 9;
  auto* ask = call.sibling<Status(std::int32_t*, int, Address)>("cuPointerGetAttribute");
  std::int32_t device = -1;
  const bool known =
      block != 0 && ask != nullptr && ask(&device, device_ordinal, block) == 0 && device >= 0;
  return known ? pool_on(device) : current_pool(call);
}

Word bytes_of(ArrayShape shape) {
  constexpr unsigned layered_or_cube = 0x1U | 0x4U;
  Word bytes = 0;
  for (unsigned level = 0; level < std::clamp(shape.levels, 1U, 64U); ++level) {
    const auto at_level = [&](Word extent) { return std::max<Word>(extent >> level, 1); };
    const Word depth = (shape.flags & layered_or_cube) != 0 ? std::max<Word>(shape.depth, 1)
                                                            : at_level(shape.depth);
    bytes += shape.element_bytes * at_level(shape.width) * at_level(shape.height) * depth;
    if ((shape.width | shape.height | shape.depth) >> level <= 1) break;
  }
  return bytes;
}

void on_start() { device::note_other_tool("NVTX", "NVTX_INJECTION64_PATH"); }

}  // namespace

constinit const record::Backend backend{.on_start = on_start};

constinit const device::Library runtime{"cuda.runtime", "cudaMalloc", not_supported,
                                        is_out_of_memory, outcome_of_free};
constinit const device::Library driver{"cuda.driver", "cuMemAlloc_v2", not_supported,
                                       is_out_of_memory, outcome_of_free};

PoolId pool_on(std::int32_t device) { return device::pool(device_memory, device); }
PoolId pinned_pool() { return device::pool(pinned_memory, 0); }

PoolId current_pool(const Call& call) {
  auto* ask = sibling<Status(std::int32_t*)>(call, "cudaGetDevice", "cuCtxGetDevice");
  std::int32_t device = 0;
  return pool_on(ask != nullptr && ask(&device) == 0 ? device : 0);
}

void sample_usage(Call& call, PoolId pool, Word bytes) {
  if (!device::is_usage_due(call, pool, bytes) || pool != current_pool(call)) return;
  auto* get_info = sibling<Status(Word*, Word*)>(call, "cudaMemGetInfo", "cuMemGetInfo_v2");
  auto* swap_mode = sibling<Status(int*)>(call, "cudaThreadExchangeStreamCaptureMode",
                                          "cuThreadExchangeStreamCaptureMode");
  // In the relaxed mode no call of this thread can spoil a capture.
  int mode = 2;
  const bool swapped = swap_mode != nullptr && swap_mode(&mode) == 0;
  Word free_bytes = 0;
  Word total_bytes = 0;
  if (get_info != nullptr && get_info(&free_bytes, &total_bytes) == 0)
    device::write_usage(pool, free_bytes, total_bytes);
  if (swapped) swap_mode(&mode);
}

void allocate(Call& call, const Word* out, Word bytes, const char* space) {
  if (device::allocates(call)) add_memory(call, output(call, out), bytes, space);
}

void allocate_rows(Call& call, const Word* out, const Word* pitch, Word width, Word rows) {
  if (!device::allocates(call)) return;
  add_memory(call, output(call, out), std::max(output(call, pitch), width) * rows, "device");
}

void allocate_in_stream(Call& call, const Word* out, Word bytes, Word stream) {
  if (!device::allocates(call)) return;
  // In a capture the call only adds a node, and it is each replay that allocates.
  const bool captured = call.succeeds() && is_captured(call, stream);
  const Address address = captured ? 0 : output(call, out);
  const PoolId pool = pool_of(call, address);
  device::add_block(call, {address, bytes, pool, {.space = "stream-ordered"}});
  if (!captured) sample_usage(call, pool, bytes);
}

void allocate_pinned(Call& call, const Word* out, Word bytes) {
  if (!device::allocates(call)) return;
  device::add_block(call, {output(call, out), bytes, pinned_pool(), {.space = "host"}});
}

void register_host(Call& call, Address at, Word bytes) {
  if (!device::allocates(call)) return;
  device::add_block(
      call,
      {call.succeeds() ? device::handle(at) : 0, bytes, pinned_pool(), {.space = "registered"}});
}

void import_memory(Call& call, const Word* out, Address handle_bit) {
  if (!device::allocates(call)) return;
  const Word value = output(call, out);
  device::add_block(
      call, {value == 0 ? 0 : value | handle_bit, 0, current_pool(call), {.space = "imported"}});
}

void create_array(Call& call, const Word* out, const ArrayShape& shape) {
  constexpr unsigned sparse_or_deferred = 0x40U | 0x80U;
  if (!device::allocates(call)) return;
  const Word bytes = (shape.flags & sparse_or_deferred) != 0 ? 0 : bytes_of(shape);
  add_memory(call, device::handle(output(call, out)), bytes, "array");
}

void free_device(Call& call, Address address) {
  // `cudaFree(0)` is how programs start CUDA, and must find it untouched.
  if (address != 0) device::free_block(call, current_pool(call), address);
}

void free_pinned(Call& call, Address address) { device::free_block(call, pinned_pool(), address); }

void reset(Call& call, PoolId pool) {
  if (call.takes_effect()) device::write_work({pool}, trace::EventKind::reset);
}

void transfer(Call& call, Word stream, const device::Transfer& transfer) {
  const device::WatchedWork watched(reader, stream, transfer.kind);
  if (call.takes_effect()) device::write_transfer({current_pool(call), stream}, transfer);
}

void act(Call& call, Word stream, trace::EventKind kind) {
  if (call.takes_effect()) device::write_work({current_pool(call), stream}, kind);
}

void create_stream(Call& call, const Word* out) {
  act(call, output(call, out), trace::EventKind::stream_begin);
}

void launch(Call& call, Word stream, const char* kernel) {
  const device::WatchedWork watched(reader, stream, trace::EventKind::launch);
  if (call.succeeds())
    device::write_launch({current_pool(call), stream}, record::text_or_empty(kernel));
}

void share_name(Word handle, Word other) {
  if (handle != 0) device::names.refer({handle}, device::names.find({other}));
}

}  // namespace accelscope::cuda
