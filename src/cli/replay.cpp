#include "cli/replay.h"

#include "cli/serving.h"
#include "memory/checkpoint.h"
#include "memory/summarize.h"

namespace accelscope::cli {
namespace {

/// An imported process's catalog is whole only after its last event.
std::optional<symbols::Origins> early_origins(const trace::ProcessReader& reader,
                                              const memory::Options& options) {
  if (reader.info.imported) return std::nullopt;
  return symbols::Origins(reader.catalog, options.own_paths);
}

}  // namespace

Replay::Replay(trace::ProcessReader& reader, const memory::Options& options,
               std::uint64_t start_unix_ns, formats::Exporter* exporter)
    : reader_(reader),
      options_(options),
      exporter_(exporter),
      serving_(reader),
      origins_(early_origins(reader, options)),
      ledger_(reader.info, options, {&reader.catalog, origins_ ? &*origins_ : nullptr}) {
  std::vector<trace::Event> opening;
  if (const auto& checkpoint = reader.checkpoint) {
    memory::CheckLog checks;
    opening.push_back({.time = checkpoint->time, .kind = trace::EventKind::checkpoint});
    if (memory::restore_checkpoint(*checkpoint, ledger_, checks)) {
      checks.replay(checks_);
    } else {
      reader.losses.emplace_back("its checkpoint is damaged, so its oldest blocks are lost");
      opening.push_back({.time = checkpoint->time, .kind = trace::EventKind::resume});
    }
  }
  if (exporter_ != nullptr) exporter_->begin_process(reader, start_unix_ns, ledger_);
  if (options.keeps_history) historian_.emplace(ledger_);
  account(opening);
}

void Replay::apply(std::span<const trace::Event> events) {
  checks_.apply(events);
  if (served_after_) {
    const auto served = std::ranges::upper_bound(events, *served_after_, {}, &trace::Event::time);
    account({events.begin(), served});
    events = {served, events.end()};
    if (!events.empty()) served_after_.reset();
  }
  account(serving_.apply(events));
}

void Replay::account(std::span<const trace::Event> events) {
  if (exporter_ == nullptr && !historian_) {
    ledger_.apply(events);
    return;
  }
  for (const trace::Event& event : events) {
    if (exporter_ != nullptr) exporter_->add(event);
    if (historian_) historian_->add({&event, events.data() + events.size()});
    ledger_.apply({&event, 1});
  }
}

ProcessResult Replay::conclude(const trace::Session& session) {
  account(serving_.flush());
  ledger_.finish();
  if (exporter_ != nullptr) exporter_->end_process();
  if (!origins_) origins_.emplace(reader_.catalog, options_.own_paths);
  const auto capacity = session.memory_limit ? session.memory_limit : session.machine_memory;
  ProcessResult result{memory::summarize(ledger_, reader_.info, *origins_, capacity),
                       reader_.losses};
  result.checks = checks_.finish(reader_.info.pid, *origins_, result.summary.findings);
  result.summary.events -= serving_.added_events();
  result.serving = serving_.finish();
  if (historian_) {
    result.summary.history = std::make_shared<const memory::History>(historian_->finish(*origins_));
  }
  return result;
}

void join(std::vector<ProcessResult> results, report::TraceSummary& trace) {
  std::shared_ptr<check::Summary> checks;
  std::vector<serving::Observations> servers;
  for (ProcessResult& result : results) {
    if (result.serving) {
      result.serving->process = trace.processes.size();
      servers.push_back(std::move(*result.serving));
    }
    if (result.checks && !checks) trace.checks = checks = std::make_shared<check::Summary>();
    if (result.checks) memory::add_checks(*checks, *result.checks);
    for (const std::string& loss : result.losses) {
      trace.losses.push_back(fmt::format("{}: {}", report::label(result.summary.info), loss));
    }
    trace.processes.push_back(std::move(result.summary));
  }
  add_serving(std::move(servers), trace);
}

}  // namespace accelscope::cli
