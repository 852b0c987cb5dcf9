// Devices, contexts, streams and the names of kernels.
#include <array>
#include <atomic>
#include <vector>

#include "driver.h"

using fakes::current_context;
using fakes::result_of;

thread_local CUcontext fakes::current_context = nullptr;
int fakeCudaPerThreadCalls = 0;

namespace {

std::array<CUctx_st, fakes::device_count> primary{{{0}, {1}, {2}, {3}}};
std::array<std::atomic<bool>, fakes::device_count> is_active;
thread_local std::vector<CUcontext> pushed;

bool exists(CUdevice device) { return device >= 0 && device < fakes::device_count; }

CUresult device_of(CUcontext context, CUdevice* out) {
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  *out = context->device;
  return CUDA_SUCCESS;
}

CUresult name_of(CUfunction function, bool is_kernel, const char** out) {
  if (function == nullptr || function->is_kernel != is_kernel) return CUDA_ERROR_INVALID_HANDLE;
  *out = function->name.c_str();
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned flags) { return result_of(flags == 0); }

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = fakes::device_count;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return exists(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute /*attribute*/, CUdevice device) {
  *value = 0;
  return exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
  is_active[device] = true;
  *context = &primary[device];
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
  *flags = 0;
  *active = is_active[device] ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
  fakes::memory().free_all(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned /*flags*/,
                     CUdevice device) {
  if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
  pushed.push_back(current_context);
  *context = current_context = new CUctx_st{device};
  return CUDA_SUCCESS;
}

/// Blocks are kept by device, so this takes those of the device's other contexts too.
CUresult cuCtxDestroy(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  fakes::memory().free_all(context->device);
  if (context == current_context) cuCtxPopCurrent(nullptr);
  delete context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  pushed.push_back(current_context);
  current_context = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (pushed.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  if (context != nullptr) *context = current_context;
  current_context = pushed.back();
  pushed.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) { return device_of(current_context, device); }
CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return device_of(context != nullptr ? context : current_context, device);
}

CUresult cuCtxSynchronize() {
  return current_context != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxSynchronize_v2(CUcontext context) {
  CUdevice device = 0;
  if (const CUresult result = cuCtxGetDevice_v2(&device, context)) return result;
  return exists(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned /*flags*/, int /*priority*/) {
  if (current_context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  *stream = new CUstream_st{current_context};
  return CUDA_SUCCESS;
}
CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy(CUstream stream) {
  if (stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  *module = static_cast<CUmodule>(const_cast<void*>(image));
  return result_of(image != nullptr);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  *function = new CUfunc_st{name, false};
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary /*library*/, const char* name) {
  *kernel = reinterpret_cast<CUkernel>(new CUfunc_st{name, true});
  return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  *function = new CUfunc_st{reinterpret_cast<CUfunction>(kernel)->name, false};
  return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return name_of(function, false, name);
}
CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return name_of(reinterpret_cast<CUfunction>(kernel), true, name);
}

namespace {
const bool are_published = fakes::publish({
    ENTRY(cuInit, 2000),
    ENTRY(cuDriverGetVersion, 2020),
    ENTRY(cuDeviceGetCount, 2000),
    ENTRY(cuDeviceGet, 2000),
    ENTRY(cuDeviceGetAttribute, 2000),
    ENTRY(cuDevicePrimaryCtxRetain, 7000),
    ENTRY(cuDevicePrimaryCtxGetState, 7000),
    ENTRY(cuDevicePrimaryCtxReset, 11000),
    ENTRY(cuCtxCreate, 12050),
    ENTRY(cuCtxDestroy, 4000),
    ENTRY(cuCtxSetCurrent, 4000),
    ENTRY(cuCtxGetCurrent, 4000),
    ENTRY(cuCtxPushCurrent, 4000),
    ENTRY(cuCtxPopCurrent, 4000),
    ENTRY(cuCtxGetDevice, 2000),
    {"cuCtxGetDevice", 13000, reinterpret_cast<void*>(cuCtxGetDevice_v2)},
    ENTRY(cuCtxSynchronize, 2000),
    {"cuCtxSynchronize", 13000, reinterpret_cast<void*>(cuCtxSynchronize_v2)},
    ENTRY(cuStreamCreate, 2000),
    ENTRY(cuStreamCreateWithPriority, 5050),
    ENTRY(cuStreamDestroy, 4000),
    ENTRY(cuModuleLoadData, 2000),
    ENTRY(cuModuleGetFunction, 2000),
    ENTRY(cuLibraryGetKernel, 12000),
    ENTRY(cuKernelGetFunction, 12000),
    ENTRY(cuFuncGetName, 12030),
    ENTRY(cuKernelGetName, 12030),
});
}
