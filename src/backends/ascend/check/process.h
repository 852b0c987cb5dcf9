#pragma once

#include "backends/ascend/check/driver.h"

namespace accelscope::ascend {

using device::Interception;
using device::pass_on;

/// The checks on Ascend in one process. Of the layers that a call passes, the outermost counts.
class Process {
 public:
  static Process& get();

  /// The first call finds the vendor's functions.
  const DriverFunctions& functions(const Interception& call);
  Driver driver(const Interception& call) { return Driver(functions(call)); }

  /// Nothing before the first intercepted call.
  std::optional<Driver> known_driver();

  check::DeviceChecks checks{check::process_sink(), "ascend"};

 private:
  static void finish();

  std::once_flag started_;
  std::optional<DriverFunctions> functions_;
  std::atomic<bool> has_functions_{false};
};

std::vector<device::Interceptor> memory_interceptors();
std::vector<device::Interceptor> launch_interceptors();

}  // namespace accelscope::ascend
