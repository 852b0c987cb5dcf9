// What the parts of libcuda.so.1 share. It is linked with -Bsymbolic, so that cuGetProcAddress
// hands out its own functions whatever is preloaded, as the real one does.
#pragma once

#include <cuda.h>

#include <initializer_list>
#include <string>

#include "../device_memory.h"

struct CUctx_st {
  int device = 0;
};

struct CUstream_st {
  CUcontext context = nullptr;
  bool is_capturing = false;
};

/// A CUkernel is one too, since the launch calls take either.
struct CUfunc_st {
  std::string name;
  bool is_kernel = false;
};

#pragma GCC visibility push(hidden)
namespace fakes {

struct Entry {
  const char* name;
  int since;  ///< The first CUDA version for which `name` means this function.
  void* function;
};

/// Makes functions known to cuGetProcAddress.
bool publish(std::initializer_list<Entry> entries, bool per_thread = false);

/// cuda.h turns the second `name` into that of its current version.
#define ENTRY(name, since) \
  fakes::Entry { #name, since, reinterpret_cast<void*>(name) }

extern thread_local CUcontext current_context;
inline bool is_default(CUstream stream) {
  return address_of(stream) <= address_of(CU_STREAM_PER_THREAD);
}
inline CUcontext context_of(CUstream stream) {
  return is_default(stream) ? current_context : stream->context;
}

inline DeviceMemory& memory() { return DeviceMemory::instance(); }
inline CUresult result_of(bool valid) { return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult allocate(CUdeviceptr* out, std::size_t size, CUcontext context);
CUresult free_on_device(CUdeviceptr address);

}  // namespace fakes
#pragma GCC visibility pop

/// How often a `_ptds` or `_ptsz` entry point ran. It shows that a call reached the right one.
extern "C" int fakeCudaPerThreadCalls;
