#pragma once

#include "backends/cuda/check/driver.h"

namespace accelscope::cuda {

using device::Interception;
using device::pass_on;

inline constexpr Status invalid_value = 1;

/// The checks on CUDA in one process. Only the driver's calls are intercepted: the runtime, shared
/// or static, makes them too.
class Process {
 public:
  static Process& get();

  /// The first call finds the driver's functions.
  const DriverFunctions& functions(const Interception& call);
  Driver driver(const Interception& call, std::optional<Word> freeing_stream = std::nullopt) {
    return {functions(call), streams, freeing_stream};
  }

  check::DeviceChecks checks{check::process_sink(), "cuda"};
  OwnStreams streams;

  /// Other processes' blocks that have a guard zone in front, by the address that the program has.
  std::mutex imports_mutex;
  std::map<Address, check::Layout> imports;

 private:
  static void finish();

  std::once_flag started_;
  std::optional<DriverFunctions> functions_;
};

std::vector<device::Interceptor> memory_interceptors();
std::vector<device::Interceptor> work_interceptors();

}  // namespace accelscope::cuda
