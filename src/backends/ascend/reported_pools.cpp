#include "backends/ascend/reported_pools.h"

#include "backends/ascend/ascend.h"
#include "backends/device/name_table.h"
#include "backends/device/pools.h"
#include "backends/pytorch/operators.h"
#include "record/annotations.h"
#include "record/recording.h"

namespace accelscope::ascend {

using record::Recording;
using trace::EventKind;

ReportedPool ReportedPool::of(device::Domain domain) {
  const std::string_view name = domain == nullptr ? "mstx" : domain;
  if (name == "ptaCaching" || name == "msleaks") {
    if (!torch_reports.load(std::memory_order_relaxed)) torch_reports = true;
    return {"torch.npu", {.gauge = true}};
  }
  if (name == "ptaWorkspace") return {name, {.gauge = true, .loose = true}};
  if (name == "atb") return {name, {.loose = true}};
  if (name == "mindsporeMemPool") return {name, {.gauge = true}};
  const char* own = device::names.intern(record::user_pool_name(name).view());
  return {own != nullptr ? own : "mstx", {}};
}

ReportedPool ReportedPool::manual() { return {"ascend.manual", {}}; }

/// A free by pointer names no device, so the pool's devices form a family.
PoolId ReportedPool::on(std::int32_t device) const {
  return record::start()
             ? device::pool({.name = name_, .family = name_, .parent = "ascend"}, device)
             : PoolId::none;
}

void ReportedPool::add_heap(std::int32_t device, Address address, std::uint64_t bytes) const {
  const PoolId pool = on(device);
  if (Recording recording; recording && pool != PoolId::none) {
    recording.write({.address = is_gauge() ? 0 : address,
                     .value = bytes,
                     .pool = pool,
                     .kind = is_gauge() ? EventKind::reserved : EventKind::heap_begin});
  }
}

void ReportedPool::remove_heap(std::int32_t device, Address address,
                               const record::CallSite& site) const {
  if (is_gauge()) return;
  const PoolId pool = on(device);
  if (Recording recording; recording && pool != PoolId::none) {
    recording.write({.address = address,
                     .stack = recording.stack({.site = site, .freeing = true}),
                     .pool = pool,
                     .kind = EventKind::heap_end});
  }
}

void ReportedPool::allocate(std::int32_t device, Address address, std::uint64_t bytes,
                            const record::CallSite& site) const {
  const PoolId pool = on(device);
  Recording recording;
  if (!recording || pool == PoolId::none) return;
  if (style_.loose) recording.write({.pool = pool, .kind = EventKind::reset});
  recording.write({.address = address,
                   .value = bytes,
                   .stack = pytorch::tensor_stack(recording, site),
                   .pool = pool,
                   .kind = EventKind::allocate});
}

void ReportedPool::free(std::int32_t device, Address address, const record::CallSite& site) const {
  const PoolId pool = on(device);
  Recording recording;
  if (!recording || pool == PoolId::none) return;
  const auto outcome = style_.loose ? trace::Outcome::trusted : trace::Outcome::done;
  recording.write({.address = address,
                   .value = device::word(pytorch::current_phase()),
                   .stack = recording.stack({.site = site, .freeing = true}),
                   .pool = pool,
                   .kind = EventKind::release});
  recording.append(
      {.address = address, .value = device::word(outcome), .kind = EventKind::outcome});
}

void ReportedPool::permit(std::int32_t device, Address address, std::uint32_t flags) const {
  const PoolId pool = on(device);
  if (Recording recording; recording && pool != PoolId::none) {
    recording.write({.address = address, .value = flags, .pool = pool, .kind = EventKind::permit});
  }
}

}  // namespace accelscope::ascend

// Programs refer to these two weakly, through msSanitizer's header.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" ACCELSCOPE_EXPORT void __sanitizer_report_malloc(std::uint64_t address,
                                                            std::uint64_t bytes) {
  using namespace accelscope;
  if (address == 0) return;
  ascend::ReportedPool::manual().allocate(ascend::current_device(), address, bytes,
                                          record::caller());
}

extern "C" ACCELSCOPE_EXPORT void __sanitizer_report_free(std::uint64_t address) {
  using namespace accelscope;
  if (address == 0) return;
  ascend::ReportedPool::manual().free(ascend::current_device(), address, record::caller());
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
