/* The ACL runtime of `accelscope cc`: one Atlas A2, whose work is done when a call returns. */
#ifndef ACCELSCOPE_ACL_H
#define ACCELSCOPE_ACL_H

#include <accelscope_device.h>
#include <stddef.h>
#include <stdint.h>

typedef int aclError;
typedef uint16_t aclFloat16;
typedef void* aclrtStream;
typedef void* aclrtEvent;
typedef void* aclrtContext;

static const int ACL_SUCCESS = 0;
static const int ACL_ERROR_NONE = 0;
static const int ACL_ERROR_INVALID_PARAM = 100000;
static const int ACL_ERROR_UNINITIALIZE = 100001;
static const int ACL_ERROR_REPEAT_INITIALIZE = 100002;
static const int ACL_ERROR_INVALID_FILE = 100003;
static const int ACL_ERROR_RT_PARAM_INVALID = 107000;
static const int ACL_ERROR_RT_INVALID_DEVICEID = 107001;
static const int ACL_ERROR_RT_CONTEXT_NULL = 107002;
static const int ACL_ERROR_RT_STREAM_CONTEXT = 107003;
static const int ACL_ERROR_BAD_ALLOC = 200000;
static const int ACL_ERROR_RT_FEATURE_NOT_SUPPORT = 207000;
static const int ACL_ERROR_RT_MEMORY_ALLOCATION = 207001;
static const int ACL_ERROR_FAILURE = 500001;
static const int ACL_ERROR_RT_AICORE_TIMEOUT = 507014;
static const int ACL_ERROR_RT_AICORE_EXCEPTION = 507015;
static const int ACL_ERROR_RT_VECTOR_CORE_TIMEOUT = 507034;
static const int ACL_ERROR_RT_VECTOR_CORE_EXCEPTION = 507035;

typedef enum aclrtMemMallocPolicy {
  ACL_MEM_MALLOC_HUGE_FIRST,
  ACL_MEM_MALLOC_HUGE_ONLY,
  ACL_MEM_MALLOC_NORMAL_ONLY,
  ACL_MEM_MALLOC_HUGE_FIRST_P2P,
  ACL_MEM_MALLOC_HUGE_ONLY_P2P,
  ACL_MEM_MALLOC_NORMAL_ONLY_P2P,
  ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100,
  ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000
} aclrtMemMallocPolicy;

typedef enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST,
  ACL_MEMCPY_HOST_TO_DEVICE,
  ACL_MEMCPY_DEVICE_TO_HOST,
  ACL_MEMCPY_DEVICE_TO_DEVICE,
  ACL_MEMCPY_DEFAULT
} aclrtMemcpyKind;

typedef enum aclrtMemAttr { ACL_DDR_MEM, ACL_HBM_MEM } aclrtMemAttr;
typedef enum aclrtRunMode { ACL_DEVICE, ACL_HOST } aclrtRunMode;
typedef enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL } aclrtLastErrLevel;

typedef enum aclrtDevAttr {
  ACL_DEV_ATTR_AICORE_CORE_NUM = 101,
  ACL_DEV_ATTR_CUBE_CORE_NUM = 102,
  ACL_DEV_ATTR_VECTOR_CORE_NUM = 201
} aclrtDevAttr;

typedef enum aclDataType {
  ACL_DT_UNDEFINED = -1,
  ACL_FLOAT,
  ACL_FLOAT16,
  ACL_INT8,
  ACL_INT32,
  ACL_UINT8,
  ACL_INT16 = 6,
  ACL_UINT16,
  ACL_UINT32,
  ACL_INT64,
  ACL_UINT64,
  ACL_DOUBLE,
  ACL_BOOL,
  ACL_BF16 = 27
} aclDataType;

#ifdef __cplusplus
extern "C" {
#endif

#define ACCELSCOPE_ACL(name, ...) aclError name(__VA_ARGS__) ACCELSCOPE_RUNTIME(name)

ACCELSCOPE_ACL(aclInit, const char* configuration);
ACCELSCOPE_ACL(aclFinalize, void);
ACCELSCOPE_ACL(aclrtGetLastError, aclrtLastErrLevel level);
ACCELSCOPE_ACL(aclrtPeekAtLastError, aclrtLastErrLevel level);
const char* aclGetRecentErrMsg(void) ACCELSCOPE_RUNTIME(aclGetRecentErrMsg);

ACCELSCOPE_ACL(aclrtSetDevice, int32_t device);
ACCELSCOPE_ACL(aclrtResetDevice, int32_t device);
ACCELSCOPE_ACL(aclrtGetDevice, int32_t* device);
ACCELSCOPE_ACL(aclrtGetDeviceCount, uint32_t* count);
ACCELSCOPE_ACL(aclrtGetDeviceInfo, uint32_t device, aclrtDevAttr attribute, int64_t* value);
ACCELSCOPE_ACL(aclrtGetRunMode, aclrtRunMode* mode);
const char* aclrtGetSocName(void) ACCELSCOPE_RUNTIME(aclrtGetSocName);
ACCELSCOPE_ACL(aclrtSynchronizeDevice, void);

/* There is no second device, so these four return an error. */
ACCELSCOPE_ACL(aclrtDeviceCanAccessPeer, int32_t* can, int32_t device, int32_t peer);
ACCELSCOPE_ACL(aclrtDeviceEnablePeerAccess, int32_t peer, uint32_t flags);
ACCELSCOPE_ACL(aclrtDeviceDisablePeerAccess, int32_t peer);
ACCELSCOPE_ACL(aclrtMemP2PMap, void* address, size_t bytes, int32_t peer, uint64_t flags);

ACCELSCOPE_ACL(aclrtCreateContext, aclrtContext* context, int32_t device);
ACCELSCOPE_ACL(aclrtDestroyContext, aclrtContext context);
ACCELSCOPE_ACL(aclrtSetCurrentContext, aclrtContext context);
ACCELSCOPE_ACL(aclrtGetCurrentContext, aclrtContext* context);

ACCELSCOPE_ACL(aclrtCreateStream, aclrtStream* stream);
ACCELSCOPE_ACL(aclrtDestroyStream, aclrtStream stream);
ACCELSCOPE_ACL(aclrtSynchronizeStream, aclrtStream stream);
ACCELSCOPE_ACL(aclrtSynchronizeStreamWithTimeout, aclrtStream stream, int32_t milliseconds);

ACCELSCOPE_ACL(aclrtCreateEvent, aclrtEvent* event);
ACCELSCOPE_ACL(aclrtDestroyEvent, aclrtEvent event);
ACCELSCOPE_ACL(aclrtRecordEvent, aclrtEvent event, aclrtStream stream);
ACCELSCOPE_ACL(aclrtSynchronizeEvent, aclrtEvent event);
ACCELSCOPE_ACL(aclrtStreamWaitEvent, aclrtStream stream, aclrtEvent event);
ACCELSCOPE_ACL(aclrtEventElapsedTime, float* milliseconds, aclrtEvent start, aclrtEvent end);

ACCELSCOPE_ACL(aclrtMalloc, void** address, size_t bytes, aclrtMemMallocPolicy policy);
ACCELSCOPE_ACL(aclrtMallocAlign32, void** address, size_t bytes, aclrtMemMallocPolicy policy);
ACCELSCOPE_ACL(aclrtFree, void* address);
ACCELSCOPE_ACL(aclrtMallocHost, void** address, size_t bytes);
ACCELSCOPE_ACL(aclrtFreeHost, void* address);
ACCELSCOPE_ACL(aclrtGetMemInfo, aclrtMemAttr memory, size_t* free_bytes, size_t* total_bytes);
ACCELSCOPE_ACL(aclrtMemcpy, void* to, size_t room, const void* from, size_t bytes,
               aclrtMemcpyKind kind);
ACCELSCOPE_ACL(aclrtMemcpyAsync, void* to, size_t room, const void* from, size_t bytes,
               aclrtMemcpyKind kind, aclrtStream stream);
ACCELSCOPE_ACL(aclrtMemcpy2d, void* to, size_t to_pitch, const void* from, size_t from_pitch,
               size_t width, size_t height, aclrtMemcpyKind kind);
ACCELSCOPE_ACL(aclrtMemset, void* to, size_t room, int32_t value, size_t bytes);
ACCELSCOPE_ACL(aclrtMemsetAsync, void* to, size_t room, int32_t value, size_t bytes,
               aclrtStream stream);

float aclFloat16ToFloat(aclFloat16 value) ACCELSCOPE_RUNTIME(aclFloat16ToFloat);
aclFloat16 aclFloatToFloat16(float value) ACCELSCOPE_RUNTIME(aclFloatToFloat16);

#undef ACCELSCOPE_ACL

#ifdef __cplusplus
}
#endif

#endif
