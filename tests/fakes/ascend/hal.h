/* The driver's interface, as far as the stand-in has it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HAL_OK = 0, HAL_BAD_DEVICE = 2, HAL_BAD_VALUE = 3, HAL_OUT_OF_MEMORY = 6 };
enum { MODULE_HCCL = 3, MODULE_DVPP = 6, MODULE_RUNTIME = 7, MODULE_APP = 33, MODULE_GE = 45 };
enum { SPACE_SVM = 0, SPACE_DEVICE = 1, SPACE_HOST = 2, SPACE_DVPP = 3 };
enum { PAGES_NORMAL = 0, PAGES_HUGE = 1, PAGES_GIANT = 2 };
enum { TYPE_PINNED = 0x8, TYPE_DEVICE = 0x10 };

#define HAL_FLAG(device, space, module) \
  ((uint64_t)(device) | (uint64_t)(space) << 10 | (uint64_t)(module) << 56)
#define HAL_HBM (UINT64_C(1) << 14)
#define HAL_HUGE (UINT64_C(1) << 17)
#define HAL_GIANT (UINT64_C(1) << 31)

typedef struct {
  uint32_t side, device, module, pages, type;
  uint64_t reserved;
} halMemProp;

typedef struct {
  uint32_t type, reserved[2], device, page_size, spare[8];
} halMemAttribute;

int halMemAlloc(void** out, uint64_t size, uint64_t flag);
int halMemAllocInner(void** out, uint64_t size, uint64_t flag);
int halMemFree(void* address);
int halMemFreeInner(void* address);
int halMemCreate(void** handle, size_t size, const halMemProp* prop, uint64_t flag);
int halMemCreateInner(void** handle, size_t size, const halMemProp* prop, uint64_t flag);
int halMemRelease(void* handle);
int halMemReleaseInner(void* handle);
int halMemAddressReserve(void** out, size_t size, size_t alignment, void* hint, uint64_t flag);
int halMemAddressFree(void* address);
int halMemMap(void* address, size_t size, size_t offset, void* handle, uint64_t flag);
int halMemUnmap(void* address);
int drvMemGetAttribute(uint64_t address, halMemAttribute* attribute);

/* These have no real counterpart of this shape: they are how the stand-in runtime gets the rest. */
int fakeHalSelectDevice(int device);
int fakeHalPin(void* address);
int fakeHalUnpin(void* address);
void fakeHalUsage(size_t* free, size_t* total);

#ifdef __cplusplus
}
#endif
