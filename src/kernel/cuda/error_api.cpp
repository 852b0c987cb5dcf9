#include "kernel/cuda/context.h"

using namespace accelscope::kernel::cuda;

namespace {

struct Words {
  const char* name;
  const char* description;
};

Words words_for(cudaError_t error) {
  switch (error) {
#define ROW(name, code, description) \
  case name:                         \
    return {#name, description};
    ACCELSCOPE_CUDA_ERRORS(ROW)
#undef ROW
  }
  return {"unrecognized error code", "unrecognized error code"};
}

}  // namespace

cudaError_t cudaPeekAtLastError() { return last_error(); }

// A dead kernel's error shows only once another call has met it, as it does on a GPU, where the
// kernel is still running when its launch returns. From then on it cannot be cleared.
cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error();
  if (error != process_context().sticky_error()) last_error() = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t error) { return words_for(error).name; }

const char* cudaGetErrorString(cudaError_t error) { return words_for(error).description; }
