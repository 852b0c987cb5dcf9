// The bodies of the `aclrt` calls. Recent toolkits have them in libruntime.so.
#include <cstdio>
#include <string>

#include "../device_memory.h"
#include "acl.h"

namespace {

static_assert(sizeof(aclrtPtrAttributes) == 28 && sizeof(aclrtPhysicalMemProp) == 32);

struct Context {
  int32_t device;
};

struct Function {
  std::string name;
};

uint32_t memory_type(int policy, size_t size) {
  if (policy >= GIANT_ONLY) return RT_HBM | RT_GIANT;
  const bool huge = policy % 3 == HUGE_ONLY || (policy % 3 == HUGE_FIRST && size > (1U << 20U));
  return huge ? RT_HBM | RT_HUGE : RT_HBM;
}

int allocate(void** out, size_t size, int policy, size_t padding, decltype(rtMalloc)* lower) {
  if (out == nullptr || size == 0 || size > SIZE_MAX - 64) return ACL_BAD_PARAMETER;
  const size_t padded = fakes::round_up(size, 32) + (policy >= GIANT_ONLY ? 0 : padding);
  return lower(out, padded, memory_type(policy, size), MODULE_APP);
}

int allocate_on_host(void** out, size_t size) {
  return out == nullptr || size == 0 ? ACL_BAD_PARAMETER : rtMallocHost(out, size, MODULE_APP);
}

int get_function(void* binary, const std::string& name, void** function) {
  if (binary == nullptr) return ACL_BAD_PARAMETER;
  *function = new Function{name};
  return rtFunctionRegister(binary, *function, name.c_str(), name.c_str(), 0);
}

int launch(void* function, uint32_t blocks, void* stream) {
  rtArgsEx args{};
  return rtKernelLaunchWithFlagV2(function, blocks, &args, nullptr, stream, 0, nullptr);
}

}  // namespace

int aclrtSetDeviceImpl(int32_t device) { return rtSetDevice(device); }
int aclrtGetDeviceImpl(int32_t* device) { return rtGetDevice(device); }
int aclrtResetDeviceImpl(int32_t device) { return rtDeviceReset(device); }
int aclrtSynchronizeDeviceImpl() { return rtDeviceSynchronize(); }

int aclrtCreateContextImpl(void** context, int32_t device) {
  if (const int result = rtSetDevice(device)) return result;
  *context = new Context{device};
  return RT_OK;
}

int aclrtSetCurrentContextImpl(void* context) {
  return context == nullptr ? ACL_BAD_PARAMETER
                            : rtSetDevice(static_cast<Context*>(context)->device);
}

int aclrtGetMemInfoImpl(int attribute, size_t* free, size_t* total) {
  return rtMemGetInfoEx(attribute, free, total);
}

int aclrtPointerGetAttributesImpl(const void* address, aclrtPtrAttributes* out) {
  halMemAttribute attribute{};
  *out = {};
  out->location.type = UNREGISTERED;
  if (drvMemGetAttribute(fakes::address_of(address), &attribute) == HAL_OK) {
    out->location = {attribute.device, attribute.type == TYPE_PINNED ? ON_HOST : ON_DEVICE};
    out->page_size = attribute.page_size;
  }
  return RT_OK;
}

int aclrtMallocImpl(void** out, size_t size, int policy) {
  return allocate(out, size, policy, 32, rtMalloc);
}
int aclrtMallocAlign32Impl(void** out, size_t size, int policy) {
  return allocate(out, size, policy, 0, rtMalloc);
}
int aclrtMallocCachedImpl(void** out, size_t size, int policy) {
  return allocate(out, size, policy, 32, rtMallocCached);
}
int aclrtMallocWithCfgImpl(void** out, size_t size, int policy, void* /*config*/) {
  return allocate(out, size, policy, 0, rtMalloc);
}
int aclrtMallocForTaskSchedulerImpl(void** out, size_t size, int policy, void* /*config*/) {
  return allocate(out, size, policy, 0, rtMalloc);
}
int aclrtMallocHostImpl(void** out, size_t size) { return allocate_on_host(out, size); }
int aclrtMallocHostWithCfgImpl(void** out, size_t size, void* /*config*/) {
  return allocate_on_host(out, size);
}

int aclrtFreeImpl(void* address) {
  return address == nullptr ? ACL_BAD_PARAMETER : rtFree(address);
}
int aclrtFreeWithDevSyncImpl(void* address) {
  return address == nullptr ? ACL_BAD_PARAMETER : rtFreeWithDevSync(address);
}
int aclrtFreeHostImpl(void* address) {
  return address == nullptr ? ACL_BAD_PARAMETER : rtFreeHost(address);
}

int aclrtHostRegisterV2Impl(void* address, uint64_t size, uint32_t flag) {
  return rtHostRegisterV2(address, size, flag);
}
int aclrtHostUnregisterImpl(void* address) { return rtsHostUnregister(address); }

int aclrtReserveMemAddressImpl(void** out, size_t size, size_t alignment, void* hint,
                               uint64_t flags) {
  return rtReserveMemAddress(out, size, alignment, hint, flags);
}
int aclrtReleaseMemAddressImpl(void* address) { return rtReleaseMemAddress(address); }

int aclrtMallocPhysicalImpl(void** handle, size_t size, const aclrtPhysicalMemProp* prop,
                            uint64_t flags) {
  if (handle == nullptr || prop == nullptr) return ACL_BAD_PARAMETER;
  halMemProp lower{};
  lower.side = prop->location.type;
  lower.device = prop->location.id;
  lower.module = MODULE_APP;
  lower.pages = prop->attribute == HBM_HUGE ? PAGES_HUGE : PAGES_NORMAL;
  return rtMallocPhysical(handle, size, &lower, flags);
}

int aclrtFreePhysicalImpl(void* handle) { return rtFreePhysical(handle); }
int aclrtMapMemImpl(void* address, size_t size, size_t offset, void* handle, uint64_t flags) {
  return rtMapMem(address, size, offset, handle, flags);
}
int aclrtUnmapMemImpl(void* address) { return rtUnmapMem(address); }

int aclrtMemcpyImpl(void* to, size_t room, const void* from, size_t count, int kind) {
  return rtMemcpy(to, room, from, count, kind);
}
int aclrtMemcpyAsyncImpl(void* to, size_t room, const void* from, size_t count, int kind,
                         void* stream) {
  return rtMemcpyAsync(to, room, from, count, kind, stream);
}
int aclrtMemcpy2dImpl(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                      size_t height, int kind) {
  return rtMemcpy2d(to, to_pitch, from, from_pitch, width, height, kind);
}
int aclrtMemcpy2dAsyncImpl(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                           size_t width, size_t height, int kind, void* stream) {
  return rtMemcpy2dAsync(to, to_pitch, from, from_pitch, width, height, kind, stream);
}
int aclrtMemsetImpl(void* to, size_t room, int32_t value, size_t count) {
  return rtMemset(to, room, value, count);
}
int aclrtMemsetAsyncImpl(void* to, size_t room, int32_t value, size_t count, void* stream) {
  return rtMemsetAsync(to, room, value, count, stream);
}

int aclrtCreateStreamImpl(void** stream) { return rtStreamCreate(stream, 0); }
int aclrtCreateStreamWithConfigImpl(void** stream, uint32_t priority, uint32_t /*flag*/) {
  return rtStreamCreate(stream, static_cast<int32_t>(priority));
}
int aclrtDestroyStreamImpl(void* stream) { return rtStreamDestroy(stream); }
int aclrtSynchronizeStreamImpl(void* stream) { return rtStreamSynchronize(stream); }
int aclrtSynchronizeStreamWithTimeoutImpl(void* stream, int32_t /*timeout*/) {
  return rtStreamSynchronize(stream);
}

int aclrtBinaryLoadFromDataImpl(const void* elf, size_t size, const void* /*options*/,
                                void** binary) {
  const rtDevBinary described{RT_VECTOR_BINARY, 0, elf, size};
  return rtDevBinaryRegister(&described, binary);
}
int aclrtBinaryGetFunctionImpl(void* binary, const char* name, void** function) {
  return name == nullptr ? ACL_BAD_PARAMETER : get_function(binary, name, function);
}
int aclrtBinaryGetFunctionByEntryImpl(void* binary, uint64_t entry, void** function) {
  return get_function(binary, "entry_" + std::to_string(entry), function);
}

int aclrtGetFunctionNameImpl(void* function, uint32_t room, char* name) {
  if (function == nullptr) return ACL_BAD_PARAMETER;
  const std::string& known = static_cast<Function*>(function)->name;
  if (known.size() >= room) return ACL_BAD_PARAMETER;
  std::snprintf(name, room, "%s", known.c_str());
  return RT_OK;
}

int aclrtLaunchKernelImpl(void* function, uint32_t blocks, const void* /*args*/, size_t /*size*/,
                          void* stream) {
  return launch(function, blocks, stream);
}
int aclrtLaunchKernelV2Impl(void* function, uint32_t blocks, const void* /*args*/, size_t /*size*/,
                            void* /*config*/, void* stream) {
  return launch(function, blocks, stream);
}
int aclrtLaunchKernelWithConfigImpl(void* function, uint32_t blocks, void* stream, void* /*config*/,
                                    void* /*args*/, void* /*reserved*/) {
  return launch(function, blocks, stream);
}
int aclrtLaunchKernelWithHostArgsImpl(void* function, uint32_t blocks, void* stream,
                                      void* /*config*/, void* /*args*/, size_t /*size*/,
                                      void* /*placeholders*/, size_t /*count*/) {
  return launch(function, blocks, stream);
}
int aclmdlRIExecuteAsyncImpl(void* model, void* stream) { return rtModelExecute(model, stream, 0); }
