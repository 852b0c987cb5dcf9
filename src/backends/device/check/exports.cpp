// The checkers' library, as the recorder's hooks see it.

#include <mutex>

#include "backends/ascend/check/calls.h"
#include "backends/cuda/check/calls.h"
#include "backends/opencl/check/calls.h"
#include "check/per_process.h"

namespace accelscope::device {
namespace {

constexpr std::array vendors{&ascend::vendor_checks, &cuda::vendor_checks, &opencl::vendor_checks};

constinit std::atomic<const CheckServices*> known_services{nullptr};

struct Pool {
  const VendorChecks* vendor = nullptr;
  std::string_view name;  ///< The recorder's, which lasts.
  std::int32_t device = 0;
};

struct Pools {
  std::mutex mutex;
  std::map<PoolId, Pool> by_id;
};

void* find_interceptor(const char* name, const CheckServices& given) {
  known_services = &given;
  for (const VendorChecks* vendor : vendors) {
    for (const Interceptor& each : vendor->interceptors()) {
      if (each.name == name) return each.function;
    }
  }
  return nullptr;
}

void name_pool(PoolId id, std::string_view name, std::string_view parent, std::int32_t device) {
  const std::string_view root = parent.empty() ? name : parent;
  Pools& pools = check::per_process<Pools>();
  const std::lock_guard lock(pools.mutex);
  for (const VendorChecks* vendor : vendors) {
    if (root.starts_with(vendor->family)) pools.by_id[id] = {vendor, name, device};
  }
}

void observe(const trace::Event& event, std::string_view space) {
  Pools& pools = check::per_process<Pools>();
  std::unique_lock lock(pools.mutex);
  const auto found = pools.by_id.find(event.pool);
  if (found == pools.by_id.end()) return;
  const Pool pool = found->second;
  lock.unlock();
  pool.vendor->observe(event, pool.name, pool.device, space);
}

}  // namespace

const CheckServices& services() { return *known_services; }

}  // namespace accelscope::device

extern "C" constinit const accelscope::device::Checker accelscope_checker{
    accelscope::device::find_interceptor, accelscope::device::name_pool,
    accelscope::device::observe};
