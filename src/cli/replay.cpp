#include "cli/replay.h"

#include "memory/summarize.h"

namespace accelscope::cli {

Replay::Replay(const trace::ProcessReader& reader, std::uint64_t start_unix_ns,
               formats::Exporter* exporter)
    : reader_(reader), exporter_(exporter), ledger_(reader.info) {
  if (exporter_ != nullptr) exporter_->begin_process(reader, start_unix_ns, ledger_);
}

void Replay::apply(std::span<const trace::Event> events) {
  if (exporter_ == nullptr) {
    ledger_.apply(events);
    return;
  }
  for (const trace::Event& event : events) {
    exporter_->add(event);
    ledger_.apply({&event, 1});
  }
}

void Replay::conclude(report::TraceSummary& summary, const std::vector<std::string>& own_paths) {
  ledger_.finish();
  if (exporter_ != nullptr) exporter_->end_process();
  summary.processes.push_back(
      memory::summarize(ledger_, reader_.info, symbols::Origins(reader_.catalog, own_paths)));
  for (const std::string& loss : reader_.losses) {
    summary.losses.push_back(fmt::format("{}: {}", report::label(reader_.info), loss));
  }
}

}  // namespace accelscope::cli
