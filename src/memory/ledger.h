#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "memory/deadlines.h"
#include "memory/options.h"
#include "memory/pool.h"
#include "memory/releases.h"
#include "memory/searches.h"
#include "memory/shortages.h"
#include "memory/steps.h"
#include "memory/timeline.h"
#include "memory/waste.h"
#include "memory/watches.h"
#include "symbols/origins.h"
#include "trace/process.h"

namespace accelscope::memory {

/// One process's memory, replayed from its events. Its size follows the live set.
class Ledger {
 public:
  /// What the events refer to. Either may be null, and the catalog may grow as they come.
  struct Context {
    const trace::Catalog* catalog;
    const symbols::Origins* origins;
  };

  explicit Ledger(const trace::ProcessInfo& process, const Options& options = {},
                  Context context = {});

  void apply(std::span<const trace::Event> events);

  /// Once a checkpoint has been restored, and before the `checkpoint` event.
  void go_on_from(const trace::Checkpoint& checkpoint);

  /// After the last event.
  void finish();

  /// Gives each declared pool the listener that `make` returns for it.
  void listen(const std::function<BlockListener(const Pool&)>& make);

  [[nodiscard]] std::vector<const Pool*> pools() const;
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] const Steps& steps() const { return steps_; }
  [[nodiscard]] const StepSelection& selection() const { return selection_; }
  [[nodiscard]] const Searches& searches() const { return searches_; }
  [[nodiscard]] const std::optional<Deadlines>& deadlines() const { return deadlines_; }
  [[nodiscard]] const Waste& waste() const { return waste_; }
  [[nodiscard]] const Watches& watches() const { return watches_; }
  [[nodiscard]] std::uint64_t event_count() const { return event_count_; }
  [[nodiscard]] std::uint64_t last_time() const { return last_time_; }

  /// The most that the pools of host memory held together. Other pools may lie inside those.
  [[nodiscard]] std::uint64_t peak_bytes() const { return peak_bytes_; }

  [[nodiscard]] const std::optional<ResidentAccount>& highest_resident() const { return highest_; }
  [[nodiscard]] const std::optional<ResidentAccount>& last_resident() const { return last_; }

  [[nodiscard]] const std::optional<Trimmed>& trimmed() const { return trimmed_; }
  /// Whether the steps that were asked for are all gone, so that all are shown instead.
  [[nodiscard]] bool lost_selection() const { return lost_selection_; }
  [[nodiscard]] bool is_torn_down() const { return ended_; }
  [[nodiscard]] bool is_paused() const { return paused_; }
  [[nodiscard]] bool was_resumed() const { return resumed_; }
  [[nodiscard]] bool was_scanned() const { return scanned_; }

 private:
  friend struct Carrier;

  Pool& pool(PoolId id) {
    if (row(id) < by_id_.size() && by_id_[row(id)]) [[likely]] {
      return *by_id_[row(id)];
    }
    return undeclared_pool(id);
  }

  Pool& undeclared_pool(PoolId id);
  void apply_rare(const trace::Event& event);
  void apply_to_device(Pool& owner, const trace::Event& event);
  void annotate(const trace::Event& event);
  void end_window(Pool& owner, const trace::Event& event);
  void announce_blocks();
  void end_step(std::uint64_t time);
  void sample(const trace::Event& event);
  void mark_unreachable(const trace::Event& event);

  [[nodiscard]] std::uint64_t host_bytes() const {
    std::uint64_t bytes = 0;
    for (const Pool* each : host_pools_) bytes += each->ledger.now().live.bytes;
    return bytes;
  }

  [[nodiscard]] std::uint64_t device_bytes() const;

  std::vector<std::unique_ptr<Pool>> by_id_;
  std::vector<Pool*> pools_;
  std::vector<Pool*> host_pools_;
  Timeline timeline_;
  Context context_;
  StepSelection selection_;
  Steps steps_;
  Searches searches_;
  std::optional<Deadlines> deadlines_;
  Waste waste_;
  Watches watches_;
  Releases releases_;
  Shortages shortages_;
  /// Threads whose last `unmap` released a block, which a `remap` then carries on.
  std::unordered_set<std::uint32_t> remapping_;
  std::uint64_t event_count_ = 0;
  std::uint64_t last_time_ = 0;
  std::uint64_t peak_bytes_ = 0;
  std::optional<ResidentAccount> highest_;
  std::optional<ResidentAccount> last_;
  std::optional<Trimmed> trimmed_;
  bool lost_selection_ = false;
  bool paused_ = false;
  bool resumed_ = false;
  bool ended_ = false;
  bool scanned_ = false;
};

}  // namespace accelscope::memory
