#pragma once

// The serving findings. Each is judged in windows of time, since a server that is ill for a minute
// of a day has healthy averages. docs/serving.md lists the thresholds.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "serving/request.h"

namespace accelscope::serving {

struct Diagnosis {
  const Observations* process;
  Finding finding;
};

/// For a finding that needs the requests. It is given each once, in order of arrival.
class Detector {
 public:
  Detector() = default;
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;
  Detector(Detector&&) = delete;
  Detector& operator=(Detector&&) = delete;
  virtual ~Detector() = default;

  virtual void add(const Request& request) = 0;

  /// The summary's statistics are complete by now.
  virtual void finish(const Summary& summary, std::vector<Diagnosis>& found) = 0;
};

std::unique_ptr<Detector> detect_waits();
std::unique_ptr<Detector> detect_slow_tokenizer();
std::unique_ptr<Detector> detect_gc_pauses(const Summary& summary);
std::unique_ptr<Detector> detect_length_imbalance();
std::unique_ptr<Detector> detect_prefix_misses();
std::unique_ptr<Detector> detect_replica_imbalance();

// These need only a scheduler's own tables.
void find_kv_leaks(const Summary& summary, const Observations& scheduler,
                   std::vector<Diagnosis>& found);
void find_scheduler_overhead(const Summary& summary, const Observations& scheduler,
                             std::vector<Diagnosis>& found);
void find_slow_sampler(const Summary& summary, const Observations& scheduler,
                       std::vector<Diagnosis>& found, std::vector<std::string>& notes);
void find_late_rank(const Summary& summary, const Observations& scheduler,
                    std::vector<Diagnosis>& found);

// What the detectors share.

/// What to try, in the terms of the server that ran.
struct Advice {
  std::string_view general;
  std::string_view sglang;
  std::string_view vllm;
};
std::string help_for(const Summary& summary, const Advice& advice);

/// Items `first` to `last`, most of which were flagged.
struct Run {
  std::size_t first = 0;
  std::size_t last = 0;
  std::size_t flagged = 0;
};

/// The runs with at least `least` flags, longest first. Three items in a row without one end a run.
std::vector<Run> find_runs(const std::vector<bool>& flags, std::size_t least);

struct Victim {
  std::string_view id;
  std::uint64_t harm = 0;
};

/// The ids of the ten who were harmed most.
std::vector<std::string> worst_of(std::vector<Victim> victims);

inline Evidence duration(std::string_view name, double nanoseconds) {
  return {std::string(name) + "_ms", nanoseconds / 1e6};
}

inline Evidence amount(std::string name, std::uint64_t count) {
  return {std::move(name), static_cast<std::int64_t>(count)};
}

/// "48.2 ms", "1.30 s", "240 us".
std::string format_duration(double nanoseconds);
inline std::string format_duration(Time time) { return format_duration(static_cast<double>(time)); }

}  // namespace accelscope::serving
