// Allocation, apart from the stream-ordered kind.
#include <algorithm>

#include "driver.h"

using fakes::address_of;
using fakes::current_context;
using fakes::memory;
using fakes::result_of;

namespace {

/// What a context takes with no call to show for it.
constexpr size_t context_bytes = 300'000;
constexpr size_t granularity = size_t{2} << 20U;

std::optional<fakes::Block> block_at(CUdeviceptr address) {
  return memory().containing(address, current_context != nullptr ? current_context->device : 0);
}

size_t bytes_of(CUarray_format format) {
  switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
      return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
      return 2;
    default:
      return 4;
  }
}

/// A failed call leaves `out` as it was.
template <class Value>
CUresult hand_out(Value* out, fakes::Address value) {
  if (value == 0) return CUDA_ERROR_OUT_OF_MEMORY;
  *out = (Value)value;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult fakes::allocate(CUdeviceptr* out, size_t size, CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (out == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  return hand_out(out, memory().allocate(context->device, size));
}

CUresult fakes::free_on_device(CUdeviceptr address) {
  if (address == 0) return CUDA_SUCCESS;
  const auto block = block_at(address);
  return result_of(block && block->device != host && memory().free(address, block->device));
}

CUresult cuMemAlloc(CUdeviceptr* out, size_t size) {
  return fakes::allocate(out, size, current_context);
}

CUresult cuMemAllocManaged(CUdeviceptr* out, size_t size, unsigned /*flags*/) {
  return fakes::allocate(out, size, current_context);
}

CUresult cuMemAllocPitch(CUdeviceptr* out, size_t* pitch, size_t width, size_t height,
                         unsigned /*element_size*/) {
  const size_t row = fakes::round_up(width, 512);
  const CUresult result = fakes::allocate(out, row * height, current_context);
  if (result == CUDA_SUCCESS) *pitch = row;
  return result;
}

CUresult cuMemFree(CUdeviceptr address) { return fakes::free_on_device(address); }

CUresult cuMemHostAlloc(void** out, size_t size, unsigned /*flags*/) {
  if (out == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  return hand_out(out, memory().allocate(fakes::host, size));
}
CUresult cuMemAllocHost(void** out, size_t size) { return cuMemHostAlloc(out, size, 0); }

CUresult cuMemFreeHost(void* address) {
  return result_of(address == nullptr || memory().free(address_of(address), fakes::host));
}

CUresult cuMemHostRegister(void* address, size_t size, unsigned /*flags*/) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  return memory().pin(address_of(address)) ? CUDA_SUCCESS
                                           : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
}

CUresult cuMemHostUnregister(void* address) {
  return memory().unpin(address_of(address)) ? CUDA_SUCCESS : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  if (current_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (shape == nullptr || shape->Width == 0) return CUDA_ERROR_INVALID_VALUE;
  const size_t elements =
      shape->Width * std::max<size_t>(shape->Height, 1) * std::max<size_t>(shape->Depth, 1);
  const size_t size = elements * shape->NumChannels * bytes_of(shape->Format);
  return hand_out(array, memory().create(current_context->device, size));
}

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* flat) {
  if (flat == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_ARRAY3D_DESCRIPTOR shape{flat->Width,  flat->Height,      0,
                                      flat->Format, flat->NumChannels, 0};
  return cuArray3DCreate(array, &shape);
}

CUresult cuArrayDestroy(CUarray array) {
  return memory().release(address_of(array)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuMemGetAllocationGranularity(size_t* out, const CUmemAllocationProp* /*prop*/,
                                       CUmemAllocationGranularity_flags /*option*/) {
  *out = granularity;
  return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr* out, size_t size, size_t /*alignment*/,
                             CUdeviceptr /*hint*/, unsigned long long /*flags*/) {
  return size == 0 ? CUDA_ERROR_INVALID_VALUE : hand_out(out, memory().reserve(size));
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t /*size*/) {
  return result_of(memory().unreserve(address));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size,
                     const CUmemAllocationProp* prop, unsigned long long /*flags*/) {
  if (prop == nullptr || size == 0 || size % granularity != 0) return CUDA_ERROR_INVALID_VALUE;
  if (prop->location.id >= fakes::device_count) return CUDA_ERROR_INVALID_DEVICE;
  const bool on_device = prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  return hand_out(handle, memory().create(on_device ? prop->location.id : fakes::host, size));
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  *handle = memory().retain_mapped_at(address_of(address));
  return result_of(*handle != 0);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return result_of(memory().release(handle));
}

CUresult cuMemMap(CUdeviceptr address, size_t /*size*/, size_t /*offset*/,
                  CUmemGenericAllocationHandle handle, unsigned long long /*flags*/) {
  return result_of(memory().map(address, handle));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t /*size*/, const CUmemAccessDesc* /*access*/,
                        size_t /*count*/) {
  return result_of(address != 0);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  return result_of(memory().unmap(address, size));
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  if (current_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  *total = memory().capacity();
  *free = *total - std::min(*total, memory().used(current_context->device) + context_bytes);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  const auto block = block_at(address);
  if (!block) return CUDA_ERROR_INVALID_VALUE;
  const bool pinned = block->device == fakes::host;
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    *static_cast<int*>(out) = pinned ? 0 : block->device;
  } else if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    *static_cast<unsigned*>(out) = pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  } else {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  return CUDA_SUCCESS;
}

/// A pool's handle is its device's number, plus one.
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return hand_out(pool, device + 1);
}

namespace {
const bool are_published = fakes::publish({
    ENTRY(cuMemAlloc, 3020),
    ENTRY(cuMemAllocManaged, 6000),
    ENTRY(cuMemAllocPitch, 3020),
    ENTRY(cuMemFree, 3020),
    ENTRY(cuMemHostAlloc, 2020),
    ENTRY(cuMemAllocHost, 3020),
    ENTRY(cuMemFreeHost, 2000),
    ENTRY(cuMemHostRegister, 6050),
    ENTRY(cuMemHostUnregister, 4000),
    ENTRY(cuArray3DCreate, 3020),
    ENTRY(cuArrayCreate, 3020),
    ENTRY(cuArrayDestroy, 2000),
    ENTRY(cuMemGetAllocationGranularity, 10020),
    ENTRY(cuMemAddressReserve, 10020),
    ENTRY(cuMemAddressFree, 10020),
    ENTRY(cuMemCreate, 10020),
    ENTRY(cuMemRetainAllocationHandle, 11000),
    ENTRY(cuMemRelease, 10020),
    ENTRY(cuMemMap, 10020),
    ENTRY(cuMemSetAccess, 10020),
    ENTRY(cuMemUnmap, 10020),
    ENTRY(cuMemGetInfo, 3020),
    ENTRY(cuPointerGetAttribute, 4000),
    ENTRY(cuDeviceGetDefaultMemPool, 11020),
});
}
