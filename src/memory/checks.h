#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "check/summary.h"
#include "check/suppressions.h"
#include "symbols/origins.h"
#include "trace/event.h"

namespace accelscope::memory {

/// Reads what the checkers of one process wrote: see check/events.h.
class CheckReader {
 public:
  CheckReader(const trace::Catalog& catalog, bool keeps_launches)
      : catalog_(catalog), keeps_launches_(keeps_launches) {}

  void apply(std::span<const trace::Event> events) {
    for (const trace::Event& event : events) {
      if (trace::is_check_event(event.kind)) [[unlikely]] {
        add(event);
      }
    }
  }

  /// Stands in for `count` launches of `kernel` whose `check_total` had `total` as its value.
  void add_launches(StringId kernel, std::uint64_t total, std::uint64_t count);

  /// Adds to `findings`. Nothing if the process did not run under `check`.
  std::optional<check::Summary> finish(std::int32_t pid, const symbols::Origins& origins,
                                       std::vector<Finding>& findings);

 private:
  struct Cause {
    Finding finding;
    std::string key;
    StackId stack = StackId::none;
    std::vector<StackId> related;
  };

  struct OpenLaunch {
    check::LaunchSummary summary;
    StackId stack = StackId::none;
  };

  /// What a thread's next details belong to.
  struct Thread {
    std::uint64_t cause = 0;
    std::uint64_t launch = 0;
    check::LaunchRange range;
  };

  void add(const trace::Event& event);
  void begin_cause(const trace::Event& event);
  void add_detail(const trace::Event& event);
  void add_range(const trace::Event& event);
  void end_launch(OpenLaunch launch, check::Depth depth, const std::string& why_not);
  [[nodiscard]] const std::string& text(std::uint64_t id) const;
  [[nodiscard]] bool is_suppressed(const Finding& finding) const;

  const trace::Catalog& catalog_;
  bool keeps_launches_;
  std::optional<check::Summary> summary_;
  std::vector<check::Suppression> suppressions_;
  std::map<std::uint32_t, Thread> threads_;
  std::map<std::uint64_t, Cause> causes_;
  std::map<std::uint64_t, OpenLaunch> open_;
  std::vector<OpenLaunch> ended_;
};

/// Adds `part`, of another process, to `whole`.
void add_checks(check::Summary& whole, const check::Summary& part);

}  // namespace accelscope::memory
