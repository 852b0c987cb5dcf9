// The shared runtime. A call that has no row here still reaches the driver's rows.

// A process may hold two runtimes, and after a tail call only the version that the caller was
// linked to tells which one it meant. So each function is exported once for each, and once for a
// caller that names no version. cmake/recorder.cmake has the same list.
#define ACCELSCOPE_VERSIONED(number, version, at, Result, row_name, name, ...)            \
  ACCELSCOPE_DOOR(Result, row_name, name, __VA_ARGS__, versioned_##number##name, version) \
  asm(".symver versioned_" #number #name ", " #name at version);
#define ACCELSCOPE_DOORS(...)                                     \
  ACCELSCOPE_VERSIONED(0, "ANY", "@@", __VA_ARGS__)               \
  ACCELSCOPE_VERSIONED(11, "libcudart.so.11.0", "@", __VA_ARGS__) \
  ACCELSCOPE_VERSIONED(12, "libcudart.so.12", "@", __VA_ARGS__)   \
  ACCELSCOPE_VERSIONED(13, "libcudart.so.13", "@", __VA_ARGS__)

#include "backends/cuda/cuda.h"
#include "backends/device/name_table.h"

namespace accelscope::cuda {
namespace {

using device::direction;
using device::names;
using device::output;
using trace::EventKind;

struct Dim3 {
  unsigned x, y, z;
};

struct Extent {
  Word width, height, depth;
};

struct PitchedPointer {
  Word address;
  Word pitch;
};

/// `cudaChannelFormatDesc`.
struct Format {
  std::array<unsigned, 4> bits;
};

/// `cudaLaunchConfig_t`.
struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  Word shared_bytes;
  Word stream;
};

void allocate_volume(Call& call, const PitchedPointer* out, Extent extent) {
  if (out == nullptr) return;
  allocate_rows(call, &out->address, &out->pitch, extent.width, extent.height * extent.depth);
}

void allocate_array(Call& call, const Word* out, const Format* format, Extent extent,
                    unsigned flags, unsigned levels = 1) {
  if (format == nullptr) return;
  const auto [x, y, z, w] = format->bits;
  create_array(call, out,
               {(x + y + z + w) / 8, extent.width, extent.height, extent.depth, flags, levels});
}

device::Transfer copy(Word to, Word from, Word bytes, int kind) {
  return device::copy(direction(kind), to, from, bytes);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_HOOK(runtime, Status, cudaMalloc, (Word* out, Word bytes), (out, bytes),
                allocate(call, out, bytes))
ACCELSCOPE_HOOK(runtime, Status, cudaMallocManaged, (Word* out, Word bytes, unsigned flags),
                (out, bytes, flags), allocate(call, out, bytes, "managed"))
ACCELSCOPE_HOOK(runtime, Status, cudaMallocPitch, (Word* out, Word* pitch, Word width, Word height),
                (out, pitch, width, height), allocate_rows(call, out, pitch, width, height))
ACCELSCOPE_HOOK(runtime, Status, cudaMalloc3D, (PitchedPointer* out, Extent extent), (out, extent),
                allocate_volume(call, out, extent))
ACCELSCOPE_HOOK(runtime, Status, cudaFree, (Word block), (block), free_device(call, block))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMallocAsync, _ptsz, (Word* out, Word bytes, Word stream),
                     (out, bytes, stream), allocate_in_stream(call, out, bytes, stream))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMallocFromPoolAsync, _ptsz,
                     (Word* out, Word bytes, Word pool, Word stream), (out, bytes, pool, stream),
                     allocate_in_stream(call, out, bytes, stream))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaFreeAsync, _ptsz, (Word block, Word stream),
                     (block, stream), free_device(call, block))

ACCELSCOPE_HOOK(runtime, Status, cudaMallocHost, (Word* out, Word bytes), (out, bytes),
                allocate_pinned(call, out, bytes))
ACCELSCOPE_HOOK(runtime, Status, cudaHostAlloc, (Word* out, Word bytes, unsigned flags),
                (out, bytes, flags), allocate_pinned(call, out, bytes))
ACCELSCOPE_HOOK(runtime, Status, cudaFreeHost, (Word block), (block), free_pinned(call, block))
ACCELSCOPE_HOOK(runtime, Status, cudaHostRegister, (Word at, Word bytes, unsigned flags),
                (at, bytes, flags), register_host(call, at, bytes))
ACCELSCOPE_HOOK(runtime, Status, cudaHostUnregister, (Word at), (at),
                free_pinned(call, device::handle(at)))

ACCELSCOPE_HOOK(runtime, Status, cudaMallocArray,
                (Word* out, const Format* format, Word width, Word height, unsigned flags),
                (out, format, width, height, flags),
                allocate_array(call, out, format, {width, height, 0}, flags))
ACCELSCOPE_HOOK(runtime, Status, cudaMalloc3DArray,
                (Word* out, const Format* format, Extent extent, unsigned flags),
                (out, format, extent, flags), allocate_array(call, out, format, extent, flags))
ACCELSCOPE_HOOK(runtime, Status, cudaMallocMipmappedArray,
                (Word* out, const Format* format, Extent extent, unsigned levels, unsigned flags),
                (out, format, extent, levels, flags),
                allocate_array(call, out, format, extent, flags, levels))
ACCELSCOPE_HOOK(runtime, Status, cudaFreeArray, (Word array), (array),
                free_device(call, device::handle(array)))
ACCELSCOPE_HOOK(runtime, Status, cudaFreeMipmappedArray, (Word array), (array),
                free_device(call, device::handle(array)))

ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemcpy, _ptds, (Word to, Word from, Word bytes, int kind),
                     (to, from, bytes, kind), transfer(call, 0, copy(to, from, bytes, kind)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemcpyAsync, _ptsz,
                     (Word to, Word from, Word bytes, int kind, Word stream),
                     (to, from, bytes, kind, stream),
                     transfer(call, stream, copy(to, from, bytes, kind)))
ACCELSCOPE_TWIN_HOOK(
    runtime, Status, cudaMemcpy2D, _ptds,
    (Word to, Word to_pitch, Word from, Word from_pitch, Word width, Word height, int kind),
    (to, to_pitch, from, from_pitch, width, height, kind),
    transfer(call, 0, device::in_rows(copy(to, from, width, kind), height, to_pitch, from_pitch)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemcpy2DAsync, _ptsz,
                     (Word to, Word to_pitch, Word from, Word from_pitch, Word width, Word height,
                      int kind, Word stream),
                     (to, to_pitch, from, from_pitch, width, height, kind, stream),
                     transfer(call, stream,
                              device::in_rows(copy(to, from, width, kind), height, to_pitch,
                                              from_pitch)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemcpyToSymbol, _ptds,
                     (Word symbol, Word from, Word bytes, Word offset, int kind),
                     (symbol, from, bytes, offset, kind),
                     transfer(call, 0, copy(0, from, bytes, kind)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemcpyToSymbolAsync, _ptsz,
                     (Word symbol, Word from, Word bytes, Word offset, int kind, Word stream),
                     (symbol, from, bytes, offset, kind, stream),
                     transfer(call, stream, copy(0, from, bytes, kind)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemcpyFromSymbol, _ptds,
                     (Word to, Word symbol, Word bytes, Word offset, int kind),
                     (to, symbol, bytes, offset, kind), transfer(call, 0, copy(to, 0, bytes, kind)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemcpyFromSymbolAsync, _ptsz,
                     (Word to, Word symbol, Word bytes, Word offset, int kind, Word stream),
                     (to, symbol, bytes, offset, kind, stream),
                     transfer(call, stream, copy(to, 0, bytes, kind)))
ACCELSCOPE_HOOK(runtime, Status, cudaMemcpyPeer,
                (Word to, int to_device, Word from, int from_device, Word bytes),
                (to, to_device, from, from_device, bytes),
                transfer(call, 0, device::copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_HOOK(runtime, Status, cudaMemcpyPeerAsync,
                (Word to, int to_device, Word from, int from_device, Word bytes, Word stream),
                (to, to_device, from, from_device, bytes, stream),
                transfer(call, stream, device::copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemset, _ptds, (Word to, int value, Word bytes),
                     (to, value, bytes), transfer(call, 0, device::fill(to, bytes)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemsetAsync, _ptsz,
                     (Word to, int value, Word bytes, Word stream), (to, value, bytes, stream),
                     transfer(call, stream, device::fill(to, bytes)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemset2D, _ptds,
                     (Word to, Word pitch, int value, Word width, Word height),
                     (to, pitch, value, width, height),
                     transfer(call, 0, device::in_rows(device::fill(to, width), height, pitch)))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaMemset2DAsync, _ptsz,
                     (Word to, Word pitch, int value, Word width, Word height, Word stream),
                     (to, pitch, value, width, height, stream),
                     transfer(call, stream,
                              device::in_rows(device::fill(to, width), height, pitch)))

ACCELSCOPE_HOOK(runtime, Status, cudaDeviceReset, (), (), reset(call, current_pool(call)))
ACCELSCOPE_HOOK(runtime, Status, cudaDeviceSynchronize, (), (),
                act(call, 0, EventKind::synchronize))
ACCELSCOPE_HOOK(runtime, Status, cudaStreamCreate, (Word* out), (out), create_stream(call, out))
ACCELSCOPE_HOOK(runtime, Status, cudaStreamCreateWithFlags, (Word* out, unsigned flags),
                (out, flags), create_stream(call, out))
ACCELSCOPE_HOOK(runtime, Status, cudaStreamCreateWithPriority,
                (Word* out, unsigned flags, int priority), (out, flags, priority),
                create_stream(call, out))
ACCELSCOPE_HOOK(runtime, Status, cudaStreamDestroy, (Word stream), (stream),
                act(call, stream, EventKind::stream_end))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaStreamSynchronize, _ptsz, (Word stream), (stream),
                     act(call, stream, EventKind::synchronize))

// The name lies in the same library as the stub, and is read only if the kernel is launched.
ACCELSCOPE_HOOK(runtime, void, __cudaRegisterFunction,
                (Word binary, Word stub, Word function, const char* name, int limit, Word thread,
                 Word block, Word block_size, Word grid_size, Word warp_size),
                (binary, stub, function, name, limit, thread, block, block_size, grid_size,
                 warp_size),
                names.refer({stub}, name))
ACCELSCOPE_HOOK(runtime, Status, __cudaGetKernel, (Word* out, Word stub), (out, stub),
                share_name(output(call, out), stub))
ACCELSCOPE_HOOK(runtime, Status, cudaGetKernel, (Word* out, Word stub), (out, stub),
                share_name(output(call, out), stub))
ACCELSCOPE_TWIN_HOOK(runtime, Status, __cudaLaunchKernel, _ptsz,
                     (Word kernel, Dim3 grid, Dim3 block, Word values, Word shared, Word stream),
                     (kernel, grid, block, values, shared, stream),
                     launch(call, stream, names.find({kernel})))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaLaunchKernel, _ptsz,
                     (Word kernel, Dim3 grid, Dim3 block, Word values, Word shared, Word stream),
                     (kernel, grid, block, values, shared, stream),
                     launch(call, stream, names.find({kernel})))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaLaunchCooperativeKernel, _ptsz,
                     (Word kernel, Dim3 grid, Dim3 block, Word values, Word shared, Word stream),
                     (kernel, grid, block, values, shared, stream),
                     launch(call, stream, names.find({kernel})))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaLaunchKernelExC, _ptsz,
                     (const LaunchConfig* config, Word kernel, Word values),
                     (config, kernel, values),
                     if (config != nullptr) launch(call, config->stream, names.find({kernel})))
ACCELSCOPE_TWIN_HOOK(runtime, Status, cudaGraphLaunch, _ptsz, (Word graph, Word stream),
                     (graph, stream), if (call.succeeds()) device::note_graph_launch())
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::cuda
