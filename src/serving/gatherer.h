#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "serving/observations.h"
#include "trace/process.h"

namespace accelscope::serving {

/// Gathers what one process saw of the requests. A process with no points costs next to nothing.
class Gatherer {
 public:
  /// It may add a label to the catalog, so it must be made before anything points into that.
  explicit Gatherer(trace::ProcessReader& process);
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;
  Gatherer(Gatherer&&) = delete;
  Gatherer& operator=(Gatherer&&) = delete;
  ~Gatherer();

  /// Gives `events`, with those of the KV cache's pool among them. Valid until the next call.
  std::span<const trace::Event> apply(std::span<const trace::Event> events);

  /// The KV cache's last events, which follow all others.
  std::span<const trace::Event> flush();

  /// How many events `apply` and `flush` have added.
  [[nodiscard]] std::uint64_t added_events() const { return added_events_; }

  /// Nothing if the process has no points.
  std::optional<Observations> finish();

 private:
  class Points;

  const trace::ProcessReader& process_;
  PoolId kv_pool_ = PoolId::none;
  StringId cache_label_ = StringId::none;
  std::unique_ptr<Points> points_;
  std::vector<trace::Event> merged_;
  std::uint64_t added_events_ = 0;
  Time last_time_ = 0;
};

}  // namespace accelscope::serving
