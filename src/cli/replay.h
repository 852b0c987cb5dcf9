#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/exporter.h"
#include "memory/checks.h"
#include "memory/historian.h"
#include "memory/ledger.h"
#include "report/report.h"
#include "serving/gatherer.h"

namespace accelscope::cli {

/// All that one process's events say, without those of the others.
struct ProcessResult {
  memory::ProcessSummary summary;
  std::vector<std::string> losses;
  std::optional<check::Summary> checks;
  std::optional<serving::Observations> serving;
};

/// One process on its way through the ledger, and through the exporter if there is one. Those
/// without an exporter run on several threads at once.
class Replay {
 public:
  Replay(trace::ProcessReader& reader, const memory::Options& options, std::uint64_t start_unix_ns,
         formats::Exporter* exporter);

  void apply(std::span<const trace::Event> events);

  /// A server's points up to `time` are left out, since other processes may have lost theirs.
  void serve_only_after(std::uint64_t time) { served_after_ = time; }

  /// After the last event.
  ProcessResult conclude(const trace::Session& session);

  [[nodiscard]] const memory::Ledger& ledger() const { return ledger_; }

 private:
  void account(std::span<const trace::Event> events);

  const trace::ProcessReader& reader_;
  const memory::Options& options_;
  formats::Exporter* exporter_;
  serving::Gatherer serving_;
  std::optional<std::uint64_t> served_after_;
  std::optional<symbols::Origins> origins_;
  memory::Ledger ledger_;
  memory::CheckReader checks_{reader_.catalog, options_.launches};
  std::optional<memory::Historian> historian_;
};

/// Adds all of a trace's processes to it, in the order given, and what follows from them together.
void join(std::vector<ProcessResult> results, report::TraceSummary& trace);

}  // namespace accelscope::cli
