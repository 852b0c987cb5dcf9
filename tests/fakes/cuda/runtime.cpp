// Devices, errors, streams and the registration of kernels.
#include "runtime.h"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <utility>

namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local cudaLaunchConfig_t configuration;
std::mutex mutex;

struct Kernel {
  const char* name = nullptr;
  CUkernel loaded = nullptr;
};

std::map<const void*, Kernel>& kernels() {
  static auto* const by_host_function = new std::map<const void*, Kernel>;
  return *by_host_function;
}

decltype(&cuGetProcAddress) open_driver() {
  auto* first = reinterpret_cast<decltype(&cuGetProcAddress)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* again = nullptr;
  first("cuGetProcAddress", &again, 12000, 0, nullptr);
  return reinterpret_cast<decltype(first)>(again);
}

CUresult look_up(const char* name, void** out, int version, cuuint64_t flags,
                 CUdriverProcAddressQueryResult* status) {
  static auto* const get = open_driver();
  return get(name, out, version, flags, status);
}

template <class Value>
cudaError_t give(Value* out, Value value) {
  if (out != nullptr) *out = value;
  return cudaSuccess;
}

}  // namespace

void* fakes::find_in_driver(const char* name, int version, bool per_thread) {
  void* function = nullptr;
  look_up(name, &function, version, per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0,
          nullptr);
  return function;
}

void fakes::ensure_context() {
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent)(&context);
  if (context == nullptr) cudaSetDevice(0);
}

cudaError_t fakes::conclude(CUresult result) {
  if (result != CUDA_SUCCESS) last_error = static_cast<cudaError_t>(result);
  return static_cast<cudaError_t>(result);
}

/// Kernels are loaded at their first launch.
CUfunction fakes::kernel_of(const void* host_function) {
  const std::lock_guard lock(mutex);
  const auto found = kernels().find(host_function);
  if (found == kernels().end()) return nullptr;
  Kernel& kernel = found->second;
  if (kernel.loaded == nullptr) DRIVER(cuLibraryGetKernel)(&kernel.loaded, nullptr, kernel.name);
  return reinterpret_cast<CUfunction>(kernel.loaded);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** out, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  return fakes::conclude(look_up(name, out, static_cast<int>(version), flags,
                                 reinterpret_cast<CUdriverProcAddressQueryResult*>(status)));
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "an error of the stand-in"; }
const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDriverGetVersion(int* version) {
  return fakes::conclude(DRIVER(cuDriverGetVersion)(version));
}
cudaError_t cudaGetDeviceCount(int* count) {
  return fakes::conclude(DRIVER(cuDeviceGetCount)(count));
}

cudaError_t cudaSetDevice(int device) {
  CUcontext context = nullptr;
  DRIVER(cuInit)(0);
  if (const CUresult result = DRIVER(cuDevicePrimaryCtxRetain)(&context, device)) {
    return fakes::conclude(result);
  }
  return fakes::conclude(DRIVER(cuCtxSetCurrent)(context));
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  DRIVER_FUNCTION(decltype(&cuCtxGetDevice_v2), "cuCtxGetDevice")(device, nullptr);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  properties->major = 9;
  size_t free = 0;
  return FORWARD(cuMemGetInfo, &free, &properties->totalGlobalMem);
}

cudaError_t cudaDeviceReset() {
  int device = 0;
  cudaGetDevice(&device);
  return FORWARD(cuDevicePrimaryCtxReset, device);
}

cudaError_t cudaDeviceSynchronize() {
  fakes::ensure_context();
  return fakes::conclude(
      DRIVER_FUNCTION(decltype(&cuCtxSynchronize_v2), "cuCtxSynchronize")(nullptr));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  give(least, 0);
  return give(greatest, -1);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return FORWARD(cuStreamCreate, stream, 0); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return FORWARD(cuStreamCreate, stream, flags);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return FORWARD(cuStreamCreateWithPriority, stream, flags, priority);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return FORWARD(cuStreamDestroy, stream); }

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* /*mode*/) {
  return cudaSuccess;
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return FORWARD(cuKernelGetName, name, reinterpret_cast<CUkernel>(fakes::kernel_of(function)));
}

// What nvcc's generated code calls.
extern "C" {

void** __cudaRegisterFatBinary(void* binary) { return static_cast<void**>(binary); }

void __cudaRegisterFunction(void** /*binary*/, const char* host_function, char* /*device_function*/,
                            const char* name, int, uint3*, uint3*, dim3*, dim3*, int*) {
  const std::lock_guard lock(mutex);
  kernels()[host_function] = {name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configuration = {grid, block, shared, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  *grid = configuration.gridDim;
  *block = configuration.blockDim;
  *shared = configuration.dynamicSmemBytes;
  return give(stream, configuration.stream);
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  *kernel = reinterpret_cast<cudaKernel_t>(fakes::kernel_of(host_function));
  return *kernel != nullptr ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

/// Every other name of the real library leads here, so that PyTorch's libraries load.
cudaError_t fakeCudaUnsupported() { return cudaErrorNotSupported; }
}
