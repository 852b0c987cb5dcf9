// The `rt` calls of libruntime.so. Work is done at once, and kernels do nothing.
#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>

#include "../device_memory.h"
#include "rt.h"

/// A test may set this to what every kernel does.
extern "C" {
void (*fakeKernelBody)() = nullptr;
}

namespace {

static_assert(sizeof(rtDevBinary) == 24 && sizeof(rtArgsEx) == 40);

struct Device {
  void* context = nullptr;
  void* launch_buffer = nullptr;
};

struct Stream {
  void* queue = nullptr;
};

constexpr int no_device = -1;
thread_local int current = no_device;
std::mutex mutex;
std::array<Device, fakes::device_count> devices;
std::set<const void*> stubs;

/// The driver's number for a device, where ASCEND_RT_VISIBLE_DEVICES is single digits and commas.
int physical(int device) {
  const char* visible = std::getenv("ASCEND_RT_VISIBLE_DEVICES");
  if (visible == nullptr) return device;
  const size_t at = 2 * static_cast<size_t>(device);
  return at < std::strlen(visible) ? visible[at] - '0' : no_device;
}

int translate(int hal_result) {
  switch (hal_result) {
    case HAL_OK:
      return RT_OK;
    case HAL_BAD_DEVICE:
      return RT_BAD_DEVICE;
    case HAL_OUT_OF_MEMORY:
      return RT_OUT_OF_MEMORY;
    default:
      return RT_BAD_PARAMETER;
  }
}

int allocate(void** out, uint64_t size, uint32_t type, uint16_t module, int space = SPACE_DEVICE) {
  if (current == no_device) return RT_NO_CONTEXT;
  uint64_t flag = HAL_FLAG(physical(current), space, module);
  if (space == SPACE_DEVICE) flag |= HAL_HBM;
  if ((type & RT_HUGE) != 0) flag |= HAL_HUGE;
  if ((type & RT_GIANT) != 0) flag |= HAL_HUGE | HAL_GIANT;
  return translate(halMemAlloc(out, size, flag));
}

int allocate_once(void** slot, uint64_t size, uint32_t type) {
  const std::lock_guard lock(mutex);
  return *slot != nullptr ? RT_OK : allocate(slot, size, type, MODULE_RUNTIME);
}

int free_if(uint32_t type, void* address) {
  halMemAttribute attribute{};
  if (drvMemGetAttribute(fakes::address_of(address), &attribute) != HAL_OK) return RT_BAD_PARAMETER;
  return attribute.type == type ? translate(halMemFree(address)) : RT_BAD_PARAMETER;
}

int copy(void* to, uint64_t to_pitch, const void* from, uint64_t from_pitch, uint64_t width,
         uint64_t height) {
  if (to == nullptr || from == nullptr || width > to_pitch) return RT_BAD_PARAMETER;
  for (uint64_t row = 0; row < height; ++row) {
    std::memmove(static_cast<char*>(to) + row * to_pitch,
                 static_cast<const char*>(from) + row * from_pitch, width);
  }
  return RT_OK;
}

int fill(void* to, uint64_t room, uint32_t value, uint64_t count) {
  if (to == nullptr || count > room) return RT_BAD_PARAMETER;
  std::memset(to, static_cast<int>(value), count);
  return RT_OK;
}

int register_binary(const rtDevBinary* binary, void** handle) {
  if (binary == nullptr || handle == nullptr) return RT_BAD_PARAMETER;
  *handle = new rtDevBinary(*binary);
  return RT_OK;
}

bool is_registered(const void* stub) {
  const std::lock_guard lock(mutex);
  return stubs.contains(stub);
}

int launch(bool is_known, uint32_t blocks) {
  if (current == no_device) return RT_NO_CONTEXT;
  if (!is_known || blocks == 0) return RT_BAD_PARAMETER;
  if (fakeKernelBody != nullptr) fakeKernelBody();
  return allocate_once(&devices[current].launch_buffer, RT_BYTES_FOR_LAUNCHES, RT_HBM);
}

}  // namespace

int rtSetDevice(int32_t device) {
  if (const int result = fakeHalSelectDevice(physical(device))) return translate(result);
  current = device;
  return allocate_once(&devices[device].context, RT_BYTES_PER_DEVICE, RT_HUGE);
}

int rtGetDevice(int32_t* device) {
  if (current == no_device) return RT_NO_CONTEXT;
  *device = current;
  return RT_OK;
}

int rtDeviceReset(int32_t device) {
  if (const int result = fakeHalSelectDevice(physical(device))) return translate(result);
  const std::lock_guard lock(mutex);
  for (void* block : {devices[device].context, devices[device].launch_buffer}) {
    if (block != nullptr) halMemFree(block);
  }
  devices[device] = {};
  if (current == device) current = no_device;
  fakeHalSelectDevice(physical(current));
  return RT_OK;
}

int rtDeviceSynchronize() { return current == no_device ? RT_NO_CONTEXT : RT_OK; }

int rtMemGetInfoEx(int /*type*/, size_t* free, size_t* total) {
  if (current == no_device) return RT_NO_CONTEXT;
  fakeHalUsage(free, total);
  return RT_OK;
}

int rtMalloc(void** out, uint64_t size, uint32_t type, uint16_t module) {
  return allocate(out, size, type, module);
}
int rtMallocCached(void** out, uint64_t size, uint32_t type, uint16_t module) {
  return allocate(out, size, type, module);
}
int rtMallocHost(void** out, uint64_t size, uint16_t module) {
  return allocate(out, size, RT_DEFAULT, module, SPACE_HOST);
}
int rtFree(void* address) { return free_if(TYPE_DEVICE, address); }
int rtFreeWithDevSync(void* address) { return free_if(TYPE_DEVICE, address); }
int rtFreeHost(void* address) { return free_if(TYPE_PINNED, address); }

int rtHostRegisterV2(void* address, uint64_t size, uint32_t /*flag*/) {
  return size == 0 ? RT_BAD_PARAMETER : translate(fakeHalPin(address));
}
int rtsHostUnregister(void* address) { return translate(fakeHalUnpin(address)); }

int rtReserveMemAddress(void** out, size_t size, size_t alignment, void* hint, uint64_t flags) {
  return translate(halMemAddressReserve(out, size, alignment, hint, flags));
}
int rtReleaseMemAddress(void* address) { return translate(halMemAddressFree(address)); }
int rtMallocPhysical(void** handle, size_t size, const halMemProp* prop, uint64_t flags) {
  return translate(halMemCreate(handle, size, prop, flags));
}
int rtFreePhysical(void* handle) { return translate(halMemRelease(handle)); }
int rtMapMem(void* address, size_t size, size_t offset, void* handle, uint64_t flags) {
  return translate(halMemMap(address, size, offset, handle, flags));
}
int rtUnmapMem(void* address) { return translate(halMemUnmap(address)); }

int rtMemcpy(void* to, uint64_t room, const void* from, uint64_t count, int /*kind*/) {
  return copy(to, room, from, count, count, 1);
}
int rtMemcpyAsync(void* to, uint64_t room, const void* from, uint64_t count, int /*kind*/,
                  void* /*stream*/) {
  return copy(to, room, from, count, count, 1);
}
int rtMemcpy2d(void* to, uint64_t to_pitch, const void* from, uint64_t from_pitch, uint64_t width,
               uint64_t height, int /*kind*/) {
  return copy(to, to_pitch, from, from_pitch, width, height);
}
int rtMemcpy2dAsync(void* to, uint64_t to_pitch, const void* from, uint64_t from_pitch,
                    uint64_t width, uint64_t height, int /*kind*/, void* /*stream*/) {
  return copy(to, to_pitch, from, from_pitch, width, height);
}
int rtMemset(void* to, uint64_t room, uint32_t value, uint64_t count) {
  return fill(to, room, value, count);
}
int rtMemsetAsync(void* to, uint64_t room, uint32_t value, uint64_t count, void* /*stream*/) {
  return fill(to, room, value, count);
}

int rtStreamCreate(void** stream, int32_t /*priority*/) {
  void* queue = nullptr;
  if (const int result = allocate(&queue, RT_BYTES_PER_STREAM, RT_HBM, MODULE_RUNTIME)) {
    return result;
  }
  *stream = new Stream{queue};
  return RT_OK;
}

int rtStreamDestroy(void* stream) {
  if (stream == nullptr) return RT_BAD_PARAMETER;
  halMemFree(static_cast<Stream*>(stream)->queue);
  delete static_cast<Stream*>(stream);
  return RT_OK;
}

int rtStreamSynchronize(void* /*stream*/) { return current == no_device ? RT_NO_CONTEXT : RT_OK; }

int rtDevBinaryRegister(const rtDevBinary* binary, void** handle) {
  return register_binary(binary, handle);
}
int rtRegisterAllKernel(const rtDevBinary* binary, void** handle) {
  return register_binary(binary, handle);
}

int rtFunctionRegister(void* handle, const void* stub, const char* name, const void* /*info*/,
                       uint32_t /*mode*/) {
  if (handle == nullptr || stub == nullptr || name == nullptr) return RT_BAD_PARAMETER;
  const std::lock_guard lock(mutex);
  stubs.insert(stub);
  return RT_OK;
}

int rtKernelLaunch(const void* stub, uint32_t blocks, void* /*args*/, uint32_t /*size*/,
                   void* /*shared*/, void* /*stream*/) {
  return launch(is_registered(stub), blocks);
}
int rtKernelLaunchWithFlagV2(const void* stub, uint32_t blocks, rtArgsEx* /*args*/,
                             void* /*shared*/, void* /*stream*/, uint32_t /*flags*/,
                             const void* /*config*/) {
  return launch(is_registered(stub), blocks);
}
int rtKernelLaunchWithHandleV2(void* handle, uint64_t /*tiling_key*/, uint32_t blocks,
                               rtArgsEx* /*args*/, void* /*shared*/, void* /*stream*/,
                               const void* /*config*/) {
  return launch(handle != nullptr, blocks);
}
int rtModelExecute(void* model, void* /*stream*/, uint32_t /*flag*/) {
  return model == nullptr ? RT_BAD_PARAMETER : RT_OK;
}
