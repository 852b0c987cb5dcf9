#include "backends/ascend/check/process.h"

#include <cstdlib>

#include "backends/ascend/check/calls.h"
#include "check/per_process.h"

namespace accelscope::ascend {
namespace {

void observe(const trace::Event& event, std::string_view pool, std::int32_t device,
             std::string_view space) {
  if ((event.address & trace::handle_bit) != 0 && space != "region") return;
  // These write to the device by tasks that are neither launches nor copies.
  if (event.kind == trace::EventKind::allocate && space == "device" &&
      device::has_unseen_writer({"libhccl.so", "libge_executor.so", "libnnopbase.so"}))
    space = "opaque";
  Process& process = Process::get();
  std::optional<Driver> driver = process.known_driver();
  device::observe_block(process.checks, driver ? &*driver : nullptr, event, pool, device, space);
}

}  // namespace

constinit const device::VendorChecks vendor_checks{
    "ascend", device::joined<memory_interceptors, launch_interceptors>, observe};

Process& Process::get() { return check::per_process<Process>(); }

const DriverFunctions& Process::functions(const Interception& call) {
  std::call_once(started_, [&] {
    functions_.emplace(DriverFunctions{call.real});
    has_functions_ = true;
    device::note_pytorch_pool(checks, "libtorch_npu.so", "PYTORCH_NO_NPU_MEMORY_CACHING");
    std::ignore = std::atexit(finish);
  });
  return *functions_;
}

std::optional<Driver> Process::known_driver() {
  if (!has_functions_) return std::nullopt;
  return std::optional<Driver>(std::in_place, *functions_, false);
}

void Process::finish() {
  Process& process = get();
  std::optional<Driver> driver = process.known_driver();
  const bool usable = driver && process.functions_->copy.is_still_loaded() && driver->settle();
  process.checks.finish(usable ? &*driver : nullptr);
}

}  // namespace accelscope::ascend
