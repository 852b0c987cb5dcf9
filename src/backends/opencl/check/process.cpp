#include "backends/opencl/check/process.h"

#include <cstdlib>

#include "backends/opencl/check/calls.h"
#include "check/per_process.h"

namespace accelscope::opencl {
namespace {

void observe(const trace::Event& event, std::string_view pool, std::int32_t device,
             std::string_view space) {
  Process& process = Process::get();
  if (event.kind == trace::EventKind::create) {
    process.buffers.describe(event.address & ~trace::handle_bit, pool, device, event.stack);
  } else if ((event.address & trace::handle_bit) == 0) {
    device::observe_block(process.shared, nullptr, event, pool, device, space);
  }
}

}  // namespace

constinit const device::VendorChecks vendor_checks{
    "opencl", device::joined<memory_interceptors, work_interceptors>, observe};

Process& Process::get() { return check::per_process<Process>(); }

const DriverFunctions& Process::functions(const Interception& call) {
  std::call_once(started_, [&] {
    functions_.emplace(DriverFunctions{call.real});
    std::ignore = std::atexit([] { get().buffers.finish(); });
  });
  return *functions_;
}

SharedDriver Process::driver(const Interception& call, Word queue) {
  constexpr unsigned queue_context = 0x1090;
  Word context = 0;
  functions(call).queue_info(queue, queue_context, sizeof context, &context, nullptr);
  return {functions(call), context, queue};
}

}  // namespace accelscope::opencl
