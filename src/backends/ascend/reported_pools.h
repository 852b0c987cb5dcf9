#pragma once

// Pools that a framework carves out of device memory and reports by itself.

#include "backends/device/annotations.h"
#include "backends/device/call.h"
#include "record/recorder.h"

namespace accelscope::ascend {

class ReportedPool {
 public:
  static ReportedPool of(device::Domain domain);
  static ReportedPool manual();

  /// Whether its "heaps" only tell the total that it has reserved. Such a caller leaves the
  /// pointer for region handles unset.
  [[nodiscard]] bool is_gauge() const { return style_.gauge; }

  void add_heap(std::int32_t device, Address address, std::uint64_t bytes,
                const record::CallSite& site) const;
  void remove_heap(std::int32_t device, Address address, const record::CallSite& site) const;
  void allocate(std::int32_t device, Address address, std::uint64_t bytes,
                const record::CallSite& site) const;
  void free(std::int32_t device, Address address, const record::CallSite& site) const;
  void permit(std::int32_t device, Address address, std::uint32_t flags) const;

 private:
  struct Style {
    bool gauge = false;
    /// It may report a block twice, or its end twice, so nothing that it reports is a fault.
    bool loose = false;
  };

  ReportedPool(std::string_view name, Style style) : name_(name), style_(style) {}

  [[nodiscard]] PoolId on(std::int32_t device) const;
  void tell_checker(const trace::Event& event) const;

  std::string_view name_;
  Style style_;
};

}  // namespace accelscope::ascend
