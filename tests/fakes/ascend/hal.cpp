// libascend_hal.so. As in the real one, four calls only pass on to an exported `Inner` name.
#include "hal.h"

#include "../device_memory.h"

namespace {

using fakes::address_of;

static_assert(sizeof(halMemProp) == 32 && sizeof(halMemAttribute) == 52);

thread_local int selected_device = 0;

fakes::DeviceMemory& memory() { return fakes::DeviceMemory::instance(); }
int result_of(bool accepted) { return accepted ? HAL_OK : HAL_BAD_VALUE; }

/// A failed call leaves `out` as it was.
int hand_out(void** out, fakes::Address value) {
  if (value == 0) return HAL_OUT_OF_MEMORY;
  *out = fakes::pointer_to(value);
  return HAL_OK;
}

}  // namespace

int halMemAlloc(void** out, uint64_t size, uint64_t flag) {
  return halMemAllocInner(out, size, flag);
}
int halMemFree(void* address) { return halMemFreeInner(address); }
int halMemCreate(void** handle, size_t size, const halMemProp* prop, uint64_t flag) {
  return halMemCreateInner(handle, size, prop, flag);
}
int halMemRelease(void* handle) { return halMemReleaseInner(handle); }

int halMemAllocInner(void** out, uint64_t size, uint64_t flag) {
  const int device = static_cast<int>(flag & 0x3ffU);
  const bool on_host = (flag >> 10U & 0xfU) == SPACE_HOST;
  if (out == nullptr || size == 0) return HAL_BAD_VALUE;
  if (device >= fakes::device_count) return HAL_BAD_DEVICE;
  return hand_out(out, memory().allocate(on_host ? fakes::host : device, size));
}

int halMemFreeInner(void* address) {
  const auto block = memory().containing(address_of(address), selected_device);
  return result_of(block && memory().free(address_of(address), block->device));
}

int halMemCreateInner(void** handle, size_t size, const halMemProp* prop, uint64_t /*flag*/) {
  if (handle == nullptr || prop == nullptr || size == 0) return HAL_BAD_VALUE;
  if (prop->device >= fakes::device_count) return HAL_BAD_DEVICE;
  const int device = prop->side == 0 ? fakes::host : static_cast<int>(prop->device);
  return hand_out(handle, memory().create(device, size));
}

int halMemReleaseInner(void* handle) { return result_of(memory().release(address_of(handle))); }

int halMemAddressReserve(void** out, size_t size, size_t /*alignment*/, void* /*hint*/,
                         uint64_t /*flag*/) {
  return size == 0 ? HAL_BAD_VALUE : hand_out(out, memory().reserve(size));
}

int halMemAddressFree(void* address) { return result_of(memory().unreserve(address_of(address))); }

int halMemMap(void* address, size_t /*size*/, size_t /*offset*/, void* handle, uint64_t /*flag*/) {
  return result_of(memory().map(address_of(address), address_of(handle)));
}

int halMemUnmap(void* address) { return result_of(memory().unmap(address_of(address), 1)); }

int drvMemGetAttribute(uint64_t address, halMemAttribute* attribute) {
  const auto block = memory().containing(address, selected_device);
  if (!block) return HAL_BAD_VALUE;
  const bool pinned = block->device == fakes::host;
  *attribute = {};
  attribute->type = pinned ? TYPE_PINNED : TYPE_DEVICE;
  attribute->device = pinned ? 0 : block->device;
  attribute->page_size = 4096;
  return HAL_OK;
}

int fakeHalSelectDevice(int device) {
  if (device < 0 || device >= fakes::device_count) return HAL_BAD_DEVICE;
  selected_device = device;
  return HAL_OK;
}

int fakeHalPin(void* address) { return result_of(memory().pin(address_of(address))); }
int fakeHalUnpin(void* address) { return result_of(memory().unpin(address_of(address))); }

void fakeHalUsage(size_t* free, size_t* total) {
  *total = memory().capacity();
  *free = *total - memory().used(selected_device);
}
