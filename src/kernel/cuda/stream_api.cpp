#include <algorithm>
#include <chrono>

#include "kernel/cuda/context.h"

using namespace accelscope::kernel::cuda;

namespace {

constexpr int least_priority = 0;
constexpr int greatest_priority = -5;

template <class Use>
cudaError_t use_event(cudaEvent_t handle, Use use) {
  return process_context().with_settings([&](Settings& settings) {
    const auto found = settings.events.find(handle);
    return found == settings.events.end() ? cudaErrorInvalidResourceHandle : use(found->second);
  });
}

cudaError_t check_event(cudaEvent_t handle) {
  return use_event(handle, [](const Event&) { return cudaSuccess; });
}

cudaError_t time_of(cudaEvent_t handle, std::chrono::steady_clock::time_point& time) {
  return use_event(handle, [&](const Event& event) {
    if (!event.is_timed || !event.recorded) return cudaErrorInvalidResourceHandle;
    time = *event.recorded;
    return cudaSuccess;
  });
}

}  // namespace

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, least_priority);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return on_device([&] {
    if (stream == nullptr || flags > cudaStreamNonBlocking) return cudaErrorInvalidValue;
    *stream = reinterpret_cast<cudaStream_t>(process_context().new_handle());
    process_context().with_settings([&](Settings& settings) {
      settings.streams[*stream] = {flags, std::clamp(priority, greatest_priority, least_priority)};
    });
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return on_device([&] {
    return process_context().with_settings([&](Settings& settings) {
      return settings.streams.erase(stream) != 0 ? cudaSuccess : cudaErrorInvalidResourceHandle;
    });
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  const auto found = process_context().stream(stream);
  return returned(found ? answer(flags, found->flags) : cudaErrorInvalidResourceHandle);
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  const auto found = process_context().stream(stream);
  return returned(found ? answer(priority, found->priority) : cudaErrorInvalidResourceHandle);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = least_priority;
  if (greatest != nullptr) *greatest = greatest_priority;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return on_stream(stream, [] { return cudaSuccess; });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return on_stream(stream, [&] { return flags == 0 ? check_event(event) : cudaErrorInvalidValue; });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return on_stream(stream, [&] {
    if (callback == nullptr || flags != 0) return cudaErrorInvalidValue;
    callback(stream, cudaSuccess, data);
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return on_stream(stream, [&] {
    if (function == nullptr) return cudaErrorInvalidValue;
    function(data);
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return on_device([&] {
    if (event == nullptr || flags >= 2 * cudaEventDisableTiming) return cudaErrorInvalidValue;
    *event = reinterpret_cast<cudaEvent_t>(process_context().new_handle());
    process_context().with_settings([&](Settings& settings) {
      settings.events[*event].is_timed = (flags & cudaEventDisableTiming) == 0;
    });
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return on_device([&] {
    return process_context().with_settings([&](Settings& settings) {
      return settings.events.erase(event) != 0 ? cudaSuccess : cudaErrorInvalidResourceHandle;
    });
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return on_stream(stream, [&] {
    return use_event(event, [](Event& found) {
      found.recorded = std::chrono::steady_clock::now();
      return cudaSuccess;
    });
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return on_device([&] { return check_event(event); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return on_device([&] {
    std::chrono::steady_clock::time_point from;
    std::chrono::steady_clock::time_point to;
    if (time_of(start, from) != cudaSuccess || time_of(end, to) != cudaSuccess) {
      return cudaErrorInvalidResourceHandle;
    }
    return answer(milliseconds, std::chrono::duration<float, std::milli>(to - from).count());
  });
}
