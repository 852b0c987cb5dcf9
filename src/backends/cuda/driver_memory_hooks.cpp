// The driver's calls that take and give back memory.

#include "backends/cuda/cuda.h"

namespace accelscope::cuda {
namespace {

using device::handle;
using device::output;

/// `CUmemAllocationProp`.
struct Properties {
  std::array<int, 2> types;
  int place;  ///< 1 for a device, and more for the host.
  std::int32_t device;
};

/// `CUDA_ARRAY_DESCRIPTOR`.
struct FlatArray {
  Word width, height;
  unsigned format, channels;
};

/// `CUDA_ARRAY3D_DESCRIPTOR`.
struct DeepArray {
  Word width, height, depth;
  unsigned format, channels, flags;
};

/// Compressed and video formats count as a byte for each channel.
Word channel_bytes(unsigned format) {
  if (format == 0x03 || format == 0x0a || format == 0x20) return 4;
  return format == 0x02 || format == 0x09 || format == 0x10 ? 2 : 1;
}

void create_flat(Call& call, const Word* out, const FlatArray* array) {
  if (array == nullptr) return;
  create_array(call, out,
               {channel_bytes(array->format) * array->channels, array->width, array->height});
}

void create_deep(Call& call, const Word* out, const DeepArray* array, unsigned levels) {
  if (array == nullptr) return;
  create_array(call, out,
               {channel_bytes(array->format) * array->channels, array->width, array->height,
                array->depth, array->flags, levels});
}

void create_physical(Call& call, const Word* out, Word bytes, const Properties* properties) {
  if (properties == nullptr || !device::allocates(call)) return;
  const PoolId pool = properties->place > 1 ? pinned_pool() : pool_on(properties->device);
  device::add_block(call, {handle(output(call, out)), bytes, pool, {.space = "virtual"}});
  sample_usage(call, pool, bytes);
}

/// It need not be the current context, and cannot be asked afterwards.
void destroy_context(Call& call, Word context) {
  auto* push = call.sibling<Status(Word)>("cuCtxPushCurrent_v2");
  auto* pop = call.sibling<Status(Word*)>("cuCtxPopCurrent_v2");
  const bool pushed = push != nullptr && pop != nullptr && push(context) == 0;
  const PoolId pool = current_pool(call);
  if (pushed) pop(&context);
  reset(call, pool);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_HOOK(driver, Status, cuMemAlloc_v2, (Word* out, Word bytes), (out, bytes),
                allocate(call, out, bytes))
ACCELSCOPE_HOOK(driver, Status, cuMemAllocManaged, (Word* out, Word bytes, unsigned flags),
                (out, bytes, flags), allocate(call, out, bytes, "managed"))
ACCELSCOPE_HOOK(driver, Status, cuMemAllocPitch_v2,
                (Word* out, Word* pitch, Word width, Word height, unsigned element),
                (out, pitch, width, height, element),
                allocate_rows(call, out, pitch, width, height))
ACCELSCOPE_HOOK(driver, Status, cuMemFree_v2, (Word block), (block), free_device(call, block))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemAllocAsync, _ptsz, (Word* out, Word bytes, Word stream),
                     (out, bytes, stream), allocate_in_stream(call, out, bytes, stream))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemAllocFromPoolAsync, _ptsz,
                     (Word* out, Word bytes, Word pool, Word stream), (out, bytes, pool, stream),
                     allocate_in_stream(call, out, bytes, stream))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemFreeAsync, _ptsz, (Word block, Word stream),
                     (block, stream), free_device(call, block))
ACCELSCOPE_HOOK(driver, Status, cuMemPoolImportPointer, (Word* out, Word pool, Word data),
                (out, pool, data), import_memory(call, out))
ACCELSCOPE_HOOK(driver, Status, cuExternalMemoryGetMappedBuffer,
                (Word* out, Word memory, Word part), (out, memory, part), import_memory(call, out))
ACCELSCOPE_HOOK(driver, Status, cuExternalMemoryGetMappedMipmappedArray,
                (Word* out, Word memory, Word part), (out, memory, part),
                import_memory(call, out, trace::handle_bit))

ACCELSCOPE_HOOK(driver, Status, cuMemAllocHost_v2, (Word* out, Word bytes), (out, bytes),
                allocate_pinned(call, out, bytes))
ACCELSCOPE_HOOK(driver, Status, cuMemHostAlloc, (Word* out, Word bytes, unsigned flags),
                (out, bytes, flags), allocate_pinned(call, out, bytes))
ACCELSCOPE_HOOK(driver, Status, cuMemFreeHost, (Word block), (block), free_pinned(call, block))
ACCELSCOPE_HOOK(driver, Status, cuMemHostRegister_v2, (Word at, Word bytes, unsigned flags),
                (at, bytes, flags), register_host(call, at, bytes))
ACCELSCOPE_HOOK(driver, Status, cuMemHostUnregister, (Word at), (at), free_pinned(call, handle(at)))

ACCELSCOPE_HOOK(driver, Status, cuArrayCreate_v2, (Word* out, const FlatArray* array), (out, array),
                create_flat(call, out, array))
ACCELSCOPE_HOOK(driver, Status, cuArray3DCreate_v2, (Word* out, const DeepArray* array),
                (out, array), create_deep(call, out, array, 1))
ACCELSCOPE_HOOK(driver, Status, cuMipmappedArrayCreate,
                (Word* out, const DeepArray* array, unsigned levels), (out, array, levels),
                create_deep(call, out, array, levels))
ACCELSCOPE_HOOK(driver, Status, cuArrayDestroy, (Word array), (array),
                free_device(call, handle(array)))
ACCELSCOPE_HOOK(driver, Status, cuMipmappedArrayDestroy, (Word array), (array),
                free_device(call, handle(array)))

ACCELSCOPE_HOOK(driver, Status, cuMemCreate,
                (Word* out, Word bytes, const Properties* properties, Word flags),
                (out, bytes, properties, flags), create_physical(call, out, bytes, properties))
ACCELSCOPE_HOOK(driver, Status, cuMemImportFromShareableHandle, (Word* out, Word shared, int type),
                (out, shared, type), import_memory(call, out, trace::handle_bit))
ACCELSCOPE_HOOK(driver, Status, cuMulticastCreate, (Word* out, Word properties), (out, properties),
                import_memory(call, out, trace::handle_bit))
ACCELSCOPE_HOOK(driver, Status, cuMemRetainAllocationHandle, (Word* out, Word at), (out, at),
                if (device::shares(call))
                    device::retain(current_pool(call), handle(output(call, out))))
ACCELSCOPE_HOOK(driver, Status, cuMemRelease, (Word physical), (physical),
                free_device(call, handle(physical)))
ACCELSCOPE_HOOK(driver, Status, cuMemMap,
                (Word at, Word bytes, Word offset, Word physical, Word flags),
                (at, bytes, offset, physical, flags),
                if (device::shares(call)) device::attach(current_pool(call), at, handle(physical)))
ACCELSCOPE_HOOK(driver, Status, cuMemUnmap, (Word at, Word bytes), (at, bytes),
                device::detach(call, at, bytes))

ACCELSCOPE_HOOK(driver, Status, cuCtxDestroy_v2, (Word context), (context),
                destroy_context(call, context))
ACCELSCOPE_HOOK(driver, Status, cuDevicePrimaryCtxReset_v2, (std::int32_t ordinal), (ordinal),
                reset(call, pool_on(ordinal)))
ACCELSCOPE_HOOK(driver, Status, cuDevicePrimaryCtxRelease_v2, (std::int32_t ordinal), (ordinal),
                reset(call, pool_on(ordinal)))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::cuda
