/* What surrounds a launch: sizes, addresses of the runtime's own, capture and sharing. The stand-in
 * has all of it in libruntime.so, whichever library has the real one. */
#pragma once

#include "rt.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FAKE_CODE_START 0x7700000000U
#define FAKE_OVERFLOW_BUFFER 0x7800000000U

typedef struct {
  uint64_t* words;
  uint32_t atomic_index;
} rtSizeInfo;

typedef struct {
  uint32_t address_offset, data_offset;
} rtPlaceholder;

int rtSetExceptionExtInfo(const rtSizeInfo* info);
int rtCtxGetOverflowAddr(void** out);
int rtKernelGetAddrAndPrefCnt(void* binary, uint64_t tiling_key, const void* stub, uint32_t by,
                              void** start, uint32_t* prefetch);
int rtStreamGetCaptureInfo(void* stream, int* state, void** model);
int aclrtGetFunctionAddr(void* function, void** cube, void** vector);
int aclrtBinaryLoadFromFile(const char* path, void* options, void** binary);
int aclrtIpcMemGetExportKey(void* block, size_t size, char* key, size_t room, uint64_t flags);
int aclmdlRICaptureBegin(void* stream, int mode);
int aclmdlRICaptureEnd(void* stream, void** model);
uint64_t* AdumpGetDFXInfoAddrForDynamic(uint32_t words, uint64_t* key);

#ifdef __cplusplus
}
#endif
