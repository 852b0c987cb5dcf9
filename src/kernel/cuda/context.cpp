#include "kernel/cuda/context.h"

namespace accelscope::kernel::cuda {

std::optional<Stream> Context::stream(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread) {
    return Stream{.flags = cudaStreamDefault, .priority = 0};
  }
  const std::scoped_lock lock(mutex_);
  const auto found = settings_.streams.find(handle);
  return found == settings_.streams.end() ? std::nullopt : std::optional(found->second);
}

void Context::reset() {
  const std::scoped_lock lock(mutex_);
  settings_ = {};
  sticky_error_ = cudaSuccess;
}

Context& process_context() {
  static auto* const context = new Context;
  return *context;
}

cudaError_t& last_error() {
  static thread_local cudaError_t error = cudaSuccess;
  return error;
}

}  // namespace accelscope::kernel::cuda
