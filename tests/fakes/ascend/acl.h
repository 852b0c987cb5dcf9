/* What an application calls, as far as the stand-in has it. */
#pragma once

#include "rt.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { ACL_BAD_PARAMETER = 100000 };
enum { HUGE_FIRST = 0, HUGE_ONLY = 1, NORMAL_ONLY = 2, GIANT_ONLY = 6 };
enum { ON_HOST = 0, ON_DEVICE = 1, UNREGISTERED = 2 };
enum { HBM_HUGE = 4, HBM_NORMAL = 5 };

typedef struct {
  uint32_t id, type;
} aclrtLocation;

typedef struct {
  aclrtLocation location;
  uint32_t page_size, reserved[4];
} aclrtPtrAttributes;

typedef struct {
  uint32_t handle_type, allocation_type, attribute;
  aclrtLocation location;
  uint64_t reserved;
} aclrtPhysicalMemProp;

/* X(name, parameters, arguments). Each exists twice: as `name`, which calls `nameImpl`. */
// clang-format off
#define ACL_FUNCTIONS(X) \
  X(aclrtSetDevice, (int32_t device), (device)) \
  X(aclrtGetDevice, (int32_t* device), (device)) \
  X(aclrtResetDevice, (int32_t device), (device)) \
  X(aclrtCreateContext, (void** context, int32_t device), (context, device)) \
  X(aclrtSetCurrentContext, (void* context), (context)) \
  X(aclrtSynchronizeDevice, (), ()) \
  X(aclrtGetMemInfo, (int attribute, size_t* free, size_t* total), (attribute, free, total)) \
  X(aclrtPointerGetAttributes, (const void* address, aclrtPtrAttributes* out), (address, out)) \
  X(aclrtMalloc, (void** out, size_t size, int policy), (out, size, policy)) \
  X(aclrtMallocAlign32, (void** out, size_t size, int policy), (out, size, policy)) \
  X(aclrtMallocCached, (void** out, size_t size, int policy), (out, size, policy)) \
  X(aclrtMallocWithCfg, (void** out, size_t size, int policy, void* config), \
    (out, size, policy, config)) \
  X(aclrtMallocForTaskScheduler, (void** out, size_t size, int policy, void* config), \
    (out, size, policy, config)) \
  X(aclrtMallocHost, (void** out, size_t size), (out, size)) \
  X(aclrtMallocHostWithCfg, (void** out, size_t size, void* config), (out, size, config)) \
  X(aclrtFree, (void* address), (address)) \
  X(aclrtFreeWithDevSync, (void* address), (address)) \
  X(aclrtFreeHost, (void* address), (address)) \
  X(aclrtHostRegisterV2, (void* address, uint64_t size, uint32_t flag), (address, size, flag)) \
  X(aclrtHostUnregister, (void* address), (address)) \
  X(aclrtReserveMemAddress, (void** out, size_t size, size_t alignment, void* hint, uint64_t flags), \
    (out, size, alignment, hint, flags)) \
  X(aclrtReleaseMemAddress, (void* address), (address)) \
  X(aclrtMallocPhysical, \
    (void** handle, size_t size, const aclrtPhysicalMemProp* prop, uint64_t flags), \
    (handle, size, prop, flags)) \
  X(aclrtFreePhysical, (void* handle), (handle)) \
  X(aclrtMapMem, (void* address, size_t size, size_t offset, void* handle, uint64_t flags), \
    (address, size, offset, handle, flags)) \
  X(aclrtUnmapMem, (void* address), (address)) \
  X(aclrtMemcpy, (void* to, size_t room, const void* from, size_t count, int kind), \
    (to, room, from, count, kind)) \
  X(aclrtMemcpyAsync, \
    (void* to, size_t room, const void* from, size_t count, int kind, void* stream), \
    (to, room, from, count, kind, stream)) \
  X(aclrtMemcpy2d, \
    (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, \
     int kind), \
    (to, to_pitch, from, from_pitch, width, height, kind)) \
  X(aclrtMemcpy2dAsync, \
    (void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, \
     int kind, void* stream), \
    (to, to_pitch, from, from_pitch, width, height, kind, stream)) \
  X(aclrtMemset, (void* to, size_t room, int32_t value, size_t count), (to, room, value, count)) \
  X(aclrtMemsetAsync, (void* to, size_t room, int32_t value, size_t count, void* stream), \
    (to, room, value, count, stream)) \
  X(aclrtCreateStream, (void** stream), (stream)) \
  X(aclrtCreateStreamWithConfig, (void** stream, uint32_t priority, uint32_t flag), \
    (stream, priority, flag)) \
  X(aclrtDestroyStream, (void* stream), (stream)) \
  X(aclrtSynchronizeStream, (void* stream), (stream)) \
  X(aclrtSynchronizeStreamWithTimeout, (void* stream, int32_t timeout), (stream, timeout)) \
  X(aclrtBinaryLoadFromData, (const void* elf, size_t size, const void* options, void** binary), \
    (elf, size, options, binary)) \
  X(aclrtBinaryGetFunction, (void* binary, const char* name, void** function), \
    (binary, name, function)) \
  X(aclrtBinaryGetFunctionByEntry, (void* binary, uint64_t entry, void** function), \
    (binary, entry, function)) \
  X(aclrtGetFunctionName, (void* function, uint32_t room, char* name), (function, room, name)) \
  X(aclrtLaunchKernel, \
    (void* function, uint32_t blocks, const void* args, size_t size, void* stream), \
    (function, blocks, args, size, stream)) \
  X(aclrtLaunchKernelV2, \
    (void* function, uint32_t blocks, const void* args, size_t size, void* config, void* stream), \
    (function, blocks, args, size, config, stream)) \
  X(aclrtLaunchKernelWithConfig, \
    (void* function, uint32_t blocks, void* stream, void* config, void* args, void* reserved), \
    (function, blocks, stream, config, args, reserved)) \
  X(aclrtLaunchKernelWithHostArgs, \
    (void* function, uint32_t blocks, void* stream, void* config, void* args, size_t size, \
     void* placeholders, size_t count), \
    (function, blocks, stream, config, args, size, placeholders, count)) \
  X(aclmdlRIExecuteAsync, (void* model, void* stream), (model, stream))
// clang-format on

#define ACL_DECLARE(name, parameters, arguments) \
  int name parameters;                           \
  int name##Impl parameters;
ACL_FUNCTIONS(ACL_DECLARE)
#undef ACL_DECLARE

#ifdef __cplusplus
}
#endif
