// cuGetProcAddress: one name stands for several functions, by version and by default stream.
#include <cstring>
#include <utility>
#include <vector>

#include "driver.h"

namespace {

struct Published {
  fakes::Entry entry;
  bool per_thread;
};

std::vector<Published>& published() {
  static auto* const all = new std::vector<Published>;
  return *all;
}

}  // namespace

bool fakes::publish(std::initializer_list<Entry> entries, bool per_thread) {
  for (const Entry& entry : entries) published().push_back({entry, per_thread});
  return true;
}

CUresult cuGetProcAddress(const char* symbol, void** out, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  if (symbol == nullptr || out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const bool wants_per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  auto verdict = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  std::pair best{0, false};
  *out = nullptr;
  for (const auto& [entry, per_thread] : published()) {
    if (std::strcmp(entry.name, symbol) != 0 || (per_thread && !wants_per_thread)) continue;
    verdict = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    if (entry.since > version || std::pair(entry.since, per_thread) < best) continue;
    best = {entry.since, per_thread};
    *out = entry.function;
  }
  if (status != nullptr) *status = *out != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : verdict;
  return CUDA_SUCCESS;
}

namespace {

CUresult unsupported() { return CUDA_ERROR_NOT_SUPPORTED; }

/// PyTorch insists that these exist before it uses virtual memory.
bool publish_unsupported() {
  for (const char* name :
       {"cuMemGetAddressRange", "cuMemExportToShareableHandle", "cuMemImportFromShareableHandle",
        "cuMemGetAllocationPropertiesFromHandle", "cuStreamWriteValue32", "cuGetErrorString"}) {
    fakes::publish({{name, 2000, reinterpret_cast<void*>(unsupported)}});
  }
  return true;
}

const bool is_published = fakes::publish({ENTRY(cuGetProcAddress, 12000)}) && publish_unsupported();

}  // namespace

// The first versions, which cuda.h hides. They have the plain names and other parameters.
#undef cuGetProcAddress
#undef cuMemAlloc

extern "C" CUresult cuGetProcAddress(const char* symbol, void** out, int version,
                                     cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(symbol, out, version, flags, nullptr);
  return result == CUDA_SUCCESS && *out == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

/// No context of today takes 32-bit pointers.
extern "C" CUresult cuMemAlloc(unsigned* /*out*/, unsigned /*size*/) {
  return CUDA_ERROR_INVALID_CONTEXT;
}

namespace {
const bool are_published =
    fakes::publish({ENTRY(cuGetProcAddress, 11030), ENTRY(cuMemAlloc, 2000)});
}
