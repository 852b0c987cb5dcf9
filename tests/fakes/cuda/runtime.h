// What the parts of libcudart share. Like the real one it is not linked to the driver: it takes one
// function with dlsym, and asks that for the rest.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#pragma GCC visibility push(hidden)
namespace fakes {

void* find_in_driver(const char* name, int version, bool per_thread);

/// Gives the thread the first device's context, if it has none.
void ensure_context();

/// Keeps an error for cudaGetLastError. The two APIs agree on the numbers that occur here.
cudaError_t conclude(CUresult result);

CUfunction kernel_of(const void* host_function);

}  // namespace fakes
#pragma GCC visibility pop

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define IS_PER_THREAD true
#else
#define IS_PER_THREAD false
#endif

#define DRIVER_FUNCTION(Type, text)                                                         \
  ([] {                                                                                     \
    static void* const function = fakes::find_in_driver(text, CUDA_VERSION, IS_PER_THREAD); \
    return reinterpret_cast<Type>(function);                                                \
  }())

#define DRIVER(name) DRIVER_FUNCTION(decltype(&(name)), #name)

/// Calls the driver on the program's behalf.
#define FORWARD(name, ...) \
  (fakes::ensure_context(), fakes::conclude(DRIVER_FUNCTION(decltype(&(name)), #name)(__VA_ARGS__)))

inline CUdeviceptr as_address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}
inline CUdeviceptr* as_out(void** out) { return reinterpret_cast<CUdeviceptr*>(out); }
