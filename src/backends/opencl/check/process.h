#pragma once

#include "backends/opencl/check/buffers.h"

namespace accelscope::opencl {

using device::Interception;
using device::pass_on;

/// The checks on OpenCL in one process.
class Process {
 public:
  static Process& get();

  /// The first call finds the loader's functions.
  const DriverFunctions& functions(const Interception& call);

  /// For shared virtual memory, through `queue`.
  SharedDriver driver(const Interception& call, Word queue);

  Buffers buffers{check::process_sink()};
  check::DeviceChecks shared{check::process_sink(), "opencl"};
  std::atomic<std::uint64_t> guards{0};
  /// While the program has one to complete, a wait for its queue might never end.
  std::atomic<std::int64_t> open_user_events{0};

 private:
  std::once_flag started_;
  std::optional<DriverFunctions> functions_;
};

std::vector<device::Interceptor> memory_interceptors();
std::vector<device::Interceptor> work_interceptors();

}  // namespace accelscope::opencl
