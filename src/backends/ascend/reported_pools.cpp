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

void ReportedPool::add_heap(std::int32_t device, Address address, std::uint64_t bytes,
                            const record::CallSite& site) const {
  trace::Event event{.address = is_gauge() ? 0 : address,
                     .value = bytes,
                     .pool = on(device),
                     .kind = is_gauge() ? EventKind::reserved : EventKind::heap_begin};
  if (Recording recording; recording && event.pool != PoolId::none) {
    recording.write(event);
    if (!is_gauge() && device::checker() != nullptr) event.stack = recording.stack({.site = site});
  }
  if (!is_gauge()) tell_checker(event);
}

void ReportedPool::remove_heap(std::int32_t device, Address address,
                               const record::CallSite& site) const {
  if (is_gauge()) return;
  trace::Event event{.address = address, .pool = on(device), .kind = EventKind::heap_end};
  if (Recording recording; recording && event.pool != PoolId::none) {
    event.stack = recording.stack({.site = site, .freeing = true});
    recording.write(event);
  }
  tell_checker(event);
}

void ReportedPool::allocate(std::int32_t device, Address address, std::uint64_t bytes,
                            const record::CallSite& site) const {
  trace::Event event{
      .address = address, .value = bytes, .pool = on(device), .kind = EventKind::allocate};
  if (Recording recording; recording && event.pool != PoolId::none) {
    if (style_.loose) recording.write({.pool = event.pool, .kind = EventKind::reset});
    event.stack = pytorch::tensor_stack(recording, site);
    recording.write(event);
  }
  tell_checker(event);
}

void ReportedPool::free(std::int32_t device, Address address, const record::CallSite& site) const {
  trace::Event event{.address = address, .pool = on(device), .kind = EventKind::release};
  if (Recording recording; recording && event.pool != PoolId::none) {
    const auto outcome = style_.loose ? trace::Outcome::trusted : trace::Outcome::done;
    event.value = device::word(pytorch::current_phase());
    event.stack = recording.stack({.site = site, .freeing = true});
    recording.write(event);
    recording.append(
        {.address = address, .value = device::word(outcome), .kind = EventKind::outcome});
  }
  tell_checker(event);
}

void ReportedPool::permit(std::int32_t device, Address address, std::uint32_t flags) const {
  const trace::Event event{
      .address = address, .value = flags, .pool = on(device), .kind = EventKind::permit};
  if (Recording recording; recording && event.pool != PoolId::none) recording.write(event);
  tell_checker(event);
}

/// What a loose pool says of its blocks cannot be held against anyone, so its heaps stay whole.
void ReportedPool::tell_checker(const trace::Event& event) const {
  if (!style_.loose) device::tell_checker(event, "region");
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
