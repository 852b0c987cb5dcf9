#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/exporter.h"
#include "memory/ledger.h"
#include "report/report.h"

namespace accelscope::cli {

/// One process on its way through the ledger, and through the exporter if there is one.
class Replay {
 public:
  Replay(const trace::ProcessReader& reader, std::uint64_t start_unix_ns,
         formats::Exporter* exporter);

  void apply(std::span<const trace::Event> events);

  /// After the last event. Adds the process and its losses to `summary`.
  void conclude(report::TraceSummary& summary, const std::vector<std::string>& own_paths);

  [[nodiscard]] const memory::Ledger& ledger() const { return ledger_; }

 private:
  const trace::ProcessReader& reader_;
  formats::Exporter* exporter_;
  memory::Ledger ledger_;
};

}  // namespace accelscope::cli
