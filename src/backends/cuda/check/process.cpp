#include "backends/cuda/check/process.h"

#include <cstdlib>

#include "backends/cuda/check/calls.h"
#include "check/per_process.h"

namespace accelscope::cuda {
namespace {

void observe(const trace::Event& event, std::string_view pool, std::int32_t device,
             std::string_view space) {
  if ((event.address & trace::handle_bit) != 0) return;
  // A network card and the video decoder write to the device with no launch.
  if (event.kind == trace::EventKind::allocate &&
      device::has_unseen_writer({"libibverbs.so", "libnvcuvid.so"}))
    space = "opaque";
  device::observe_block(Process::get().checks, nullptr, event, pool, device, space);
}

}  // namespace

constinit const device::VendorChecks vendor_checks{
    "cuda", device::joined<memory_interceptors, work_interceptors>, observe};

Process& Process::get() { return check::per_process<Process>(); }

const DriverFunctions& Process::functions(const Interception& call) {
  std::call_once(started_, [&] {
    functions_.emplace(DriverFunctions{call.real});
    device::note_pytorch_pool(checks, "libc10_cuda.so", "PYTORCH_NO_CUDA_MEMORY_CACHING");
    // CUDA has started by now, so this runs before its own handlers shut it down.
    std::ignore = std::atexit(finish);
  });
  return *functions_;
}

void Process::finish() {
  Process& process = get();
  if (!process.functions_) return;
  Driver driver(*process.functions_, process.streams);
  const bool usable = process.functions_->get_context.is_still_loaded() && driver.context() != 0;
  process.checks.finish(usable ? &driver : nullptr);
}

}  // namespace accelscope::cuda
