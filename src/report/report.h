#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "memory/summary.h"
#include "trace/session.h"

namespace accelscope::memory {
struct Comparison;
}

namespace accelscope::serving {
struct Summary;
}

namespace accelscope::check {
struct Summary;
}

namespace accelscope::report {

/// All that was learned from one trace directory.
struct TraceSummary {
  std::string path;
  trace::Session session;
  bool still_recording = false;
  std::vector<memory::ProcessSummary> processes;
  /// Ways in which events were lost or damaged, each a whole sentence.
  std::vector<std::string> losses;
  /// Things that were never recorded.
  std::vector<std::string> notes;
  std::shared_ptr<const serving::Summary> serving;  ///< Null if it has no points.
  std::shared_ptr<const check::Summary> checks;     ///< Null unless `check` recorded it.
};

struct Job;

/// Which of a server's requests are listed.
struct RequestChoice {
  std::optional<std::string> id;
  std::size_t most = SIZE_MAX;  ///< Of more than this, the slowest and an even sample.
};

/// What every output format shows.
struct Report {
  std::vector<TraceSummary> traces;
  /// Of the first trace with the second, in a report of `diff`.
  std::shared_ptr<const memory::Comparison> comparison;
  std::shared_ptr<const Job> job;   ///< Null unless there are ranks or several hosts.
  std::vector<std::string> losses;  ///< Those that belong to no one trace.
  RequestChoice requests;

  [[nodiscard]] bool is_complete() const;

  /// Losses first. A note that several processes share appears once.
  [[nodiscard]] std::vector<std::string> notes() const;

  [[nodiscard]] std::vector<const memory::ProcessSummary*> processes() const;

  /// Most important first.
  [[nodiscard]] std::vector<const Finding*> findings() const;
};

/// "python (pid 71)".
std::string label(const trace::ProcessInfo& process);

}  // namespace accelscope::report
