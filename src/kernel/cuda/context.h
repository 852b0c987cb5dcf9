#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <type_traits>
#include <unordered_map>

#include "kernel/abi.h"

namespace accelscope::kernel::cuda {

inline constexpr const char* device_pool = "cuda";
inline constexpr const char* pinned_pool = "cuda.pinned";

struct Stream {
  unsigned flags;
  int priority;
};

struct Event {
  bool is_timed;
  std::optional<std::chrono::steady_clock::time_point> recorded;
};

/// All that the program has made or set, which `cudaDeviceReset` forgets.
struct Settings {
  std::unordered_map<cudaStream_t, Stream> streams;
  std::unordered_map<cudaEvent_t, Event> events;
  std::unordered_map<const Kernel*, std::uint64_t> dynamic_shared_limits;
  std::array<std::size_t, 3> limits{1024, 1U << 20U, 8U << 20U};  ///< By `cudaLimit`.
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
};

/// The state behind the runtime API. Work is done by the call that enqueues it, so a stream is
/// only a name, and is always idle.
class Context {
 public:
  template <class Use>
  auto with_settings(Use use) {
    const std::scoped_lock lock(mutex_);
    return use(settings_);
  }

  /// A value for a stream or an event. None is given twice, so a stale one is always noticed.
  std::uintptr_t new_handle() { return next_handle_ += 16; }
  std::optional<Stream> stream(cudaStream_t handle);

  /// The error of a kernel that died. Every later call that needs the device fails with it.
  [[nodiscard]] cudaError_t sticky_error() const { return sticky_error_; }
  void set_sticky_error(cudaError_t error) { sticky_error_ = error; }

  void reset();

 private:
  std::mutex mutex_;
  Settings settings_;
  std::atomic<std::uintptr_t> next_handle_ = 0x1000;
  std::atomic<cudaError_t> sticky_error_ = cudaSuccess;
};

/// It is never destroyed, since programs use it from their exit handlers.
Context& process_context();

/// What `cudaGetLastError` gives the calling thread.
cudaError_t& last_error();

/// Every call's result passes through here.
inline cudaError_t returned(cudaError_t error) {
  if (error != cudaSuccess) last_error() = error;
  return error;
}

inline cudaError_t valid_if(bool is_valid) {
  return is_valid ? cudaSuccess : cudaErrorInvalidValue;
}

/// Stores a call's answer where the program asked for it.
template <class Value>
cudaError_t answer(Value* to, const std::type_identity_t<Value>& value) {
  if (to != nullptr) *to = value;
  return valid_if(to != nullptr);
}

/// Does a call's `work`, if the device is alive and has that stream.
template <class Work>
cudaError_t on_stream(cudaStream_t stream, Work work) {
  Context& context = process_context();
  if (context.sticky_error() != cudaSuccess) return returned(context.sticky_error());
  return returned(context.stream(stream) ? work() : cudaErrorInvalidResourceHandle);
}

template <class Work>
cudaError_t on_device(Work work) {
  return on_stream(nullptr, work);
}

}  // namespace accelscope::kernel::cuda
