/* The runtime's interface, as far as the stand-in has it. */
#pragma once

#include "hal.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  RT_OK = 0,
  RT_BAD_PARAMETER = 107000,
  RT_BAD_DEVICE = 107001,
  RT_NO_CONTEXT = 107002,
  RT_OUT_OF_MEMORY = 207001,
};
/* The low bits of a memory type say where, the high ones which pages. */
enum { RT_DEFAULT = 0, RT_HBM = 2, RT_HUGE = 0x800, RT_GIANT = 0x10000 };
enum { HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE, INFERRED };
enum { RT_VECTOR_BINARY = 0x41415246 };

/* What the runtime takes for itself, straight from the driver. */
enum {
  RT_BYTES_PER_DEVICE = 2 << 20, /* From the first SetDevice to the ResetDevice. */
  RT_BYTES_PER_STREAM = 4096,
  RT_BYTES_FOR_LAUNCHES = 8192, /* From a device's first launch to the ResetDevice. */
};

typedef struct {
  uint32_t magic, version;
  const void* elf;
  uint64_t length;
} rtDevBinary;

typedef struct {
  void *args, *placeholders;
  uint32_t args_size, tiling_address_offset, tiling_data_offset;
  uint16_t placeholder_count;
  uint8_t has_tiling, needs_no_copy, reserved[4];
} rtArgsEx;

int rtSetDevice(int32_t device);
int rtGetDevice(int32_t* device);
int rtDeviceReset(int32_t device);
int rtDeviceSynchronize(void);
int rtMemGetInfoEx(int type, size_t* free, size_t* total);

int rtMalloc(void** out, uint64_t size, uint32_t type, uint16_t module);
int rtMallocCached(void** out, uint64_t size, uint32_t type, uint16_t module);
int rtMallocHost(void** out, uint64_t size, uint16_t module);
int rtFree(void* address);
int rtFreeWithDevSync(void* address);
int rtFreeHost(void* address);
int rtHostRegisterV2(void* address, uint64_t size, uint32_t flag);
int rtsHostUnregister(void* address);

int rtReserveMemAddress(void** out, size_t size, size_t alignment, void* hint, uint64_t flags);
int rtReleaseMemAddress(void* address);
int rtMallocPhysical(void** handle, size_t size, const halMemProp* prop, uint64_t flags);
int rtFreePhysical(void* handle);
int rtMapMem(void* address, size_t size, size_t offset, void* handle, uint64_t flags);
int rtUnmapMem(void* address);

int rtMemcpy(void* to, uint64_t room, const void* from, uint64_t count, int kind);
int rtMemcpyAsync(void* to, uint64_t room, const void* from, uint64_t count, int kind,
                  void* stream);
int rtMemcpy2d(void* to, uint64_t to_pitch, const void* from, uint64_t from_pitch, uint64_t width,
               uint64_t height, int kind);
int rtMemcpy2dAsync(void* to, uint64_t to_pitch, const void* from, uint64_t from_pitch,
                    uint64_t width, uint64_t height, int kind, void* stream);
int rtMemset(void* to, uint64_t room, uint32_t value, uint64_t count);
int rtMemsetAsync(void* to, uint64_t room, uint32_t value, uint64_t count, void* stream);

int rtStreamCreate(void** stream, int32_t priority);
int rtStreamDestroy(void* stream);
int rtStreamSynchronize(void* stream);

int rtDevBinaryRegister(const rtDevBinary* binary, void** handle);
int rtRegisterAllKernel(const rtDevBinary* binary, void** handle);
int rtFunctionRegister(void* handle, const void* stub, const char* name, const void* info,
                       uint32_t mode);
int rtKernelLaunch(const void* stub, uint32_t blocks, void* args, uint32_t size, void* shared,
                   void* stream);
int rtKernelLaunchWithFlagV2(const void* stub, uint32_t blocks, rtArgsEx* args, void* shared,
                             void* stream, uint32_t flags, const void* config);
int rtKernelLaunchWithHandleV2(void* handle, uint64_t tiling_key, uint32_t blocks, rtArgsEx* args,
                               void* shared, void* stream, const void* config);
int rtModelExecute(void* model, void* stream, uint32_t flag);

#ifdef __cplusplus
}
#endif
