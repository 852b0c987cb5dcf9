#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>

#include "kernel/cuda/context.h"
#include "kernel/cuda/properties.h"
#include "kernel/cuda/wording.h"
#include "kernel/dialects.h"
#include "kernel/executor/device.h"

using namespace accelscope::kernel;
using namespace accelscope::kernel::cuda;

namespace {

struct Refusal {
  cudaError_t error;
  std::string why;
};

std::uint32_t thread_limit(const Kernel& kernel) {
  return kernel.max_threads == 0 ? max_block_threads
                                 : std::min(kernel.max_threads, max_block_threads);
}

std::uint64_t dynamic_shared_limit(const Kernel& kernel) {
  return process_context().with_settings([&](const Settings& settings) {
    const auto raised = settings.dynamic_shared_limits.find(&kernel);
    if (raised != settings.dynamic_shared_limits.end()) return raised->second;
    const std::uint64_t all = device_properties().sharedMemPerBlock;
    return all - std::min(all, static_shared_bytes(kernel));
  });
}

std::optional<Refusal> check_sizes(const char* what, const std::array<std::uint32_t, 3>& sizes,
                                   const int* limits) {
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0 || sizes[axis] > static_cast<std::uint32_t>(limits[axis])) {
      return Refusal{cudaErrorInvalidConfiguration,
                     fmt::format("{}.{} is {}, and must be from 1 to {}", what, "xyz"[axis],
                                 sizes[axis], limits[axis])};
    }
  }
  return std::nullopt;
}

std::optional<Refusal> check_launch(const Kernel& kernel, const Shape& shape) {
  const cudaDeviceProp& device = device_properties();
  if (auto refusal = check_sizes("gridDim", shape.blocks, device.maxGridSize)) return refusal;
  if (auto refusal = check_sizes("blockDim", shape.threads, device.maxThreadsDim)) return refusal;

  const std::uint32_t threads = shape.thread_count();
  if (threads > max_block_threads) {
    return Refusal{
        cudaErrorInvalidConfiguration,
        fmt::format("a block has {} threads, and may have {}", threads, max_block_threads)};
  }
  if (threads > thread_limit(kernel)) {
    return Refusal{cudaErrorInvalidValue,
                   fmt::format("a block has {} threads, and `__launch_bounds__` allows {}", threads,
                               thread_limit(kernel))};
  }

  const std::uint64_t static_bytes = static_shared_bytes(kernel);
  if (static_bytes > device.sharedMemPerBlock) {
    return Refusal{cudaErrorLaunchOutOfResources,
                   fmt::format("its `__shared__` variables have {} bytes, and may have {}",
                               static_bytes, device.sharedMemPerBlock)};
  }
  if (const std::uint64_t limit = dynamic_shared_limit(kernel); shape.dynamic_bytes > limit) {
    return Refusal{cudaErrorInvalidValue,
                   fmt::format("it asks for {} bytes of dynamic shared memory, and may have {} "
                               "unless `cudaFuncSetAttribute` allows more",
                               shape.dynamic_bytes, limit)};
  }

  const int resident =
      device.multiProcessorCount * resident_blocks(threads, static_bytes + shape.dynamic_bytes);
  if (shape.is_cooperative && shape.block_count() > static_cast<std::uint64_t>(resident)) {
    return Refusal{
        cudaErrorCooperativeLaunchTooLarge,
        fmt::format("it is cooperative and has {} blocks, and the device holds {} at once",
                    shape.block_count(), resident)};
  }
  return std::nullopt;
}

cudaError_t error_after(Outcome outcome) {
  switch (outcome) {
    case Outcome::done:
      return cudaSuccess;
    case Outcome::assertion:
      return cudaErrorAssert;
    case Outcome::hang:
      return cudaErrorLaunchTimeout;
    case Outcome::trap:
    case Outcome::out_of_resources:
      break;
  }
  return cudaErrorLaunchFailure;
}

cudaError_t try_launch(const Kernel& kernel, const Shape& shape, void** arguments,
                       cudaStream_t stream) {
  Context& context = process_context();
  std::optional<Refusal> refusal;
  if (context.sticky_error() != cudaSuccess) {
    refusal = {context.sticky_error(), "an earlier kernel has failed"};
  } else if (!context.stream(stream)) {
    refusal = {cudaErrorInvalidResourceHandle, "its stream does not exist"};
  } else if (kernel.parameter_count != 0 &&
             (arguments == nullptr ||
              std::count(arguments, arguments + kernel.parameter_count, nullptr) != 0)) {
    refusal = {cudaErrorInvalidValue, "an argument is missing"};
  } else {
    refusal = check_launch(kernel, shape);
  }
  if (refusal) {
    process_device().refuse(kernel,
                            fmt::format("{} ({})", refusal->why, cudaGetErrorName(refusal->error)));
    return refusal->error;
  }

  const cudaError_t error =
      error_after(process_device().launch(kernel, shape, arguments, dialect()));
  if (error != cudaSuccess) context.set_sticky_error(error);
  return cudaSuccess;
}

template <class Use>
cudaError_t on_kernel(const void* on_host, Use use) {
  return on_device([&] {
    const Kernel* kernel = process_device().kernel(on_host);
    return kernel == nullptr ? cudaErrorInvalidDeviceFunction : use(*kernel);
  });
}

}  // namespace

int accelscope::kernel::cuda::launch(const Kernel* kernel, const Shape& shape, void** arguments,
                                     void* stream) {
  if (kernel == nullptr) return returned(cudaErrorInvalidDeviceFunction);
  return returned(try_launch(*kernel, shape, arguments, static_cast<cudaStream_t>(stream)));
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 blocks, dim3 threads,
                                        void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  const Shape shape{.blocks = {blocks.x, blocks.y, blocks.z},
                    .threads = {threads.x, threads.y, threads.z},
                    .dynamic_bytes = shared_bytes,
                    .is_cooperative = true};
  return static_cast<cudaError_t>(
      launch(process_device().kernel(kernel), shape, arguments, stream));
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return on_kernel(kernel, [&](const Kernel& found) {
    cudaFuncAttributes known{};
    known.sharedSizeBytes = static_shared_bytes(found);
    known.localSizeBytes = found.local_bytes;
    known.maxThreadsPerBlock = static_cast<int>(thread_limit(found));
    known.numRegs =
        device_properties().regsPerMultiprocessor / device_properties().maxThreadsPerMultiProcessor;
    known.ptxVersion = known.binaryVersion =
        (device_properties().major * 10) + device_properties().minor;
    known.maxDynamicSharedSizeBytes = static_cast<int>(dynamic_shared_limit(found));
    known.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
    return answer(attributes, known);
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return on_kernel(kernel, [&](const Kernel& found) {
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) {
      return valid_if(value >= cudaSharedmemCarveoutDefault &&
                      value <= cudaSharedmemCarveoutMaxShared);
    }
    const auto bytes = static_cast<std::uint64_t>(value);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value < 0 ||
        bytes + static_shared_bytes(found) > device_properties().sharedMemPerBlockOptin) {
      return cudaErrorInvalidValue;
    }
    process_context().with_settings(
        [&](Settings& settings) { settings.dynamic_shared_limits[&found] = bytes; });
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache preference) {
  return on_kernel(kernel,
                   [&](const Kernel&) { return valid_if(preference <= cudaFuncCachePreferEqual); });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* kernel, cudaSharedMemConfig banks) {
  return on_kernel(
      kernel, [&](const Kernel&) { return valid_if(banks <= cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, size_t shared_bytes) {
  return on_kernel(kernel, [&](const Kernel& found) {
    if (threads <= 0) return cudaErrorInvalidValue;
    const auto count = static_cast<std::uint32_t>(threads);
    if (count > thread_limit(found) || shared_bytes > dynamic_shared_limit(found))
      return answer(blocks, 0);
    return answer(blocks, resident_blocks(count, static_shared_bytes(found) + shared_bytes));
  });
}
