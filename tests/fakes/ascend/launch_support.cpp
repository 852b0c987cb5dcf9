#include "launch_support.h"

namespace {

void* captured_stream = nullptr;

int give(void** out, uint64_t value) {
  *out = reinterpret_cast<void*>(value);
  return RT_OK;
}

}  // namespace

int rtSetExceptionExtInfo(const rtSizeInfo* /*info*/) { return RT_OK; }
int rtCtxGetOverflowAddr(void** out) { return give(out, FAKE_OVERFLOW_BUFFER); }

int rtKernelGetAddrAndPrefCnt(void* /*binary*/, uint64_t /*tiling_key*/, const void* /*stub*/,
                              uint32_t /*by*/, void** start, uint32_t* prefetch) {
  *prefetch = 0;
  return give(start, FAKE_CODE_START);
}

int aclrtGetFunctionAddr(void* /*function*/, void** cube, void** vector) {
  *cube = nullptr;
  return give(vector, FAKE_CODE_START);
}

int aclrtBinaryLoadFromFile(const char* /*path*/, void* /*options*/, void** binary) {
  *binary = new char;
  return RT_OK;
}

int aclrtIpcMemGetExportKey(void* block, size_t /*size*/, char* key, size_t /*room*/,
                            uint64_t /*flags*/) {
  *key = '\0';
  return block != nullptr ? RT_OK : RT_BAD_PARAMETER;
}

int aclmdlRICaptureBegin(void* stream, int /*mode*/) {
  captured_stream = stream;
  return RT_OK;
}

int aclmdlRICaptureEnd(void* stream, void** model) {
  captured_stream = nullptr;
  *model = stream;
  return RT_OK;
}

int rtStreamGetCaptureInfo(void* stream, int* state, void** model) {
  *state = stream != nullptr && stream == captured_stream ? 1 : 0;
  *model = nullptr;
  return RT_OK;
}

uint64_t* AdumpGetDFXInfoAddrForDynamic(uint32_t words, uint64_t* key) {
  static uint64_t keys = 0x5000;
  *key = ++keys;
  return new uint64_t[words]();
}
