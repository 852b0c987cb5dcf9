// What a checker asks about blocks, kernels and streams, and memory shared between processes.
#include <cstring>

#include "driver.h"

/// A test may set these: how many pointers each kernel takes, and how each ends.
extern "C" {
size_t fakeKernelPointers = 0;
CUresult fakeKernelStatus = CUDA_SUCCESS;
}

namespace {

std::optional<fakes::Block> block_at(CUdeviceptr address) {
  return fakes::memory().containing(address, 0);
}

CUresult describe_parameter(size_t index, size_t* offset, size_t* size) {
  *size = sizeof(void*);
  *offset = index * *size;
  return fakes::result_of(index < fakeKernelPointers);
}

}  // namespace

CUresult cuFuncGetParamInfo(CUfunction /*function*/, size_t index, size_t* offset, size_t* size) {
  return describe_parameter(index, offset, size);
}
CUresult cuKernelGetParamInfo(CUkernel /*kernel*/, size_t index, size_t* offset, size_t* size) {
  return describe_parameter(index, offset, size);
}

CUresult cuStreamQuery(CUstream /*stream*/) { return fakeKernelStatus; }

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  stream->is_capturing = false;
  *graph = reinterpret_cast<CUgraph>(stream);
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  const auto block = block_at(address);
  if (!block) return CUDA_ERROR_NOT_FOUND;
  *start = block->address;
  *size = block->size;
  return CUDA_SUCCESS;
}

/// As with the real one, a handle stands for the whole allocation. A forked child can open it.
CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  const auto block = block_at(address);
  if (block) std::memcpy(handle->reserved, &block->address, sizeof block->address);
  return fakes::result_of(block.has_value());
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* out, CUipcMemHandle handle, unsigned /*flags*/) {
  std::memcpy(out, handle.reserved, sizeof *out);
  return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  const auto block = block_at(address);
  return fakes::result_of(block && block->address == address);
}
