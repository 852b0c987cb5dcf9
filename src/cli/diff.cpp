#include "cli/diff.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/input.h"
#include "cli/job_directory.h"
#include "cli/serving.h"
#include "memory/profiler.h"
#include "memory/regressions.h"
#include "memory/unjudged.h"

namespace accelscope::cli {
namespace {

/// Takes the place of an exporter, to hear of every event.
class ProfileCollector final : public formats::Exporter {
 public:
  explicit ProfileCollector(const std::vector<std::string>& own_paths) : own_paths_(own_paths) {}

  void begin_process(const trace::ProcessReader& process, std::uint64_t /*start_unix_ns*/,
                     memory::Ledger& ledger) override {
    profiler_.emplace(process, ledger);
    images_.emplace_back(process.info.pid, process.info.start_time);
  }
  void add(const trace::Event& event) override { profiler_->add(event); }
  void end_process() override { profiles_.push_back(profiler_->finish(own_paths_)); }
  Result<> commit() override { return {}; }

  /// One for each process of `summary`, which leaves out forks that only called exec.
  void move_profiles(const report::TraceSummary& summary, std::vector<memory::Profile>& into) {
    auto image = images_.begin();
    for (const memory::ProcessSummary& process : summary.processes) {
      image = std::find(image, images_.end(), std::pair(process.info.pid, process.info.start_time));
      into.push_back(std::move(profiles_.at(image - images_.begin())));
      ++image;
    }
  }

 private:
  std::vector<std::pair<std::int32_t, std::uint64_t>> images_;
  std::vector<memory::Profile> profiles_;
  const std::vector<std::string>& own_paths_;
  std::optional<memory::Profiler> profiler_;
};

struct Operand {
  std::string argument;
  Path path;
  memory::StepSelection steps;
};

Result<Operand> parse_operand(const std::string& argument, const memory::StepSelection& steps) {
  const std::size_t at = argument.rfind('@');
  std::error_code error;
  if (at == std::string::npos || std::filesystem::exists(argument, error) ||
      !std::filesystem::exists(argument.substr(0, at), error)) {
    return Operand{argument, argument, steps};
  }
  const auto own_steps = memory::StepSelection::parse(argument.substr(at + 1));
  if (!own_steps) return fail("{}: {}", argument, own_steps.error().message);
  return Operand{argument, argument.substr(0, at), *own_steps};
}

struct Side {
  report::TraceSummary summary;
  std::vector<memory::Profile> profiles;
};

/// A launcher or a data loader has no steps, so nothing of it lies in the selected ones.
Result<> keep_selected(Side& side, const Operand& operand) {
  if (operand.steps.is_all()) return {};
  std::uint64_t most = 0;
  for (std::size_t row = side.profiles.size(); row-- != 0;) {
    auto& processes = side.summary.processes;
    most = std::max(most, processes[row].steps);
    const std::uint64_t dropped = processes[row].trimmed.value_or(memory::Trimmed{}).steps;
    if (operand.steps.first() <= dropped) {
      return fail("{} has no step {} any more: it was trimmed, and its first whole step is {}",
                  operand.path.string(), operand.steps.first(), dropped + 1);
    }
    if (processes[row].steps >= operand.steps.first()) continue;
    processes.erase(processes.begin() + static_cast<std::ptrdiff_t>(row));
    side.profiles.erase(side.profiles.begin() + static_cast<std::ptrdiff_t>(row));
  }
  if (!side.profiles.empty()) return {};
  return fail("{} has no step {}: it has {}", operand.path.string(), operand.steps.first(),
              count_of(most, "step"));
}

/// A comparison judges only what changed, but must not pass for a clean bill of health.
void set_findings_aside(report::TraceSummary& trace, bool mention) {
  std::uint64_t serious = 0;
  for (memory::ProcessSummary& process : trace.processes) {
    for (const Finding& finding : std::exchange(process.findings, {}))
      serious += finding.severity != Severity::note ? 1 : 0;
    std::erase_if(process.info.notes, memory::tells_of_unjudged);
  }
  if (serious == 0 || !mention) return;
  trace.notes.push_back(fmt::format("it has {} of its own, which `accelscope report` shows",
                                    count_of(serious, "finding")));
}

Result<> add_input(const ListedInput& listed, const memory::Options& options,
                   std::span<const Path> outputs, Side& side) {
  auto input = Input::open(listed.path);
  if (!input) return fail(input.error());
  if (auto spared = input->check_spared(outputs); !spared) return spared;
  ProfileCollector collector(options.own_paths);
  auto summary = input->read(options, &collector);
  if (!summary) return fail(summary.error());
  collector.move_profiles(*summary, side.profiles);
  report::TraceSummary& whole = side.summary;
  if (listed.name.empty()) {
    whole = std::move(*summary);
    return {};
  }
  // A job's traces count as one.
  if (whole.processes.empty()) whole.session = summary->session;
  std::ranges::move(summary->processes, std::back_inserter(whole.processes));
  for (const std::string& loss : summary->losses) whole.losses.push_back(listed.name + ": " + loss);
  for (const std::string& note : summary->notes) {
    if (std::ranges::count(whole.notes, note) == 0) whole.notes.push_back(note);
  }
  return {};
}

Result<Side> read_side(const Operand& operand, memory::Options options,
                       std::span<const Path> outputs) {
  options.steps = operand.steps;
  Side side;
  for (const ListedInput& listed : list_inputs({operand.path})) {
    const auto added = add_input(listed, options, outputs, side);
    if (!added && listed.name.empty()) return fail(added.error());
    if (!added) side.summary.losses.push_back(added.error().message);
  }
  if (side.profiles.empty() && !side.summary.losses.empty())
    return fail(Error{side.summary.losses.front()});
  side.summary.path = operand.argument;
  if (const auto kept = keep_selected(side, operand); !kept) return fail(kept.error());
  return side;
}

/// Those that allocated anything.
std::vector<memory::ProfiledProcess> processes_of(const Side& side, std::size_t first_index) {
  std::vector<memory::ProfiledProcess> processes;
  for (std::size_t row = 0; row < side.profiles.size(); ++row) {
    if (side.profiles[row].pools.empty()) continue;
    processes.push_back({first_index + row, &side.summary.processes[row], &side.profiles[row]});
  }
  return processes;
}

void note_limits(const memory::Comparison& comparison, const report::TraceSummary& first,
                 report::TraceSummary& second) {
  const auto& [sites, matched] = comparison.sites;
  if (comparison.sites.is_slight()) {
    second.notes.push_back(
        fmt::format("little matched, so the traces may be unrelated: {} of its {}, and of {} in {}",
                    format_count(matched), count_of(sites.after, "site"),
                    format_count(sites.before), first.path));
  }
  if (const memory::Change& processes = comparison.processes.count; processes.size() != 0) {
    second.notes.push_back(
        fmt::format("it has {} with blocks, against {}; one with no counterpart counts in full",
                    count_of(processes.after, "process"), format_count(processes.before)));
  }
  const auto is_recorded = [](const report::TraceSummary& trace) {
    return !trace.processes.empty() && !trace.processes[0].info.imported;
  };
  if (is_recorded(first) && is_recorded(second) && first.session.host != second.session.host) {
    second.notes.push_back(fmt::format(
        "it was recorded with another --host than {}, so their host pools differ", first.path));
  }
  if (first.session.trimmed_until || second.session.trimmed_until)
    second.notes.emplace_back("operators were aligned only from where a trace was trimmed");
  if (std::ranges::any_of(comparison.pools,
                          [](const memory::PoolChange& pool) { return pool.sequence.truncated; })) {
    second.notes.push_back(
        fmt::format("operators were aligned for the first {} allocations of a pool; PATH@STEP "
                    "selects later ones",
                    format_count(memory::most_operations)));
  }
}

}  // namespace

Result<report::Report> compare_inputs(const std::string& first, const std::string& second,
                                      memory::Options options, std::span<const Path> outputs) {
  const std::array operands{parse_operand(first, options.steps),
                            parse_operand(second, options.steps)};
  for (const auto& operand : operands) {
    if (!operand) return fail(operand.error());
    // Both sides must agree on whose code is whose, or one line would be two sites.
    add_own_paths(operand->path, options.own_paths);
  }
  auto before = read_side(*operands[0], options, outputs);
  if (!before) return fail(before.error());
  auto after = read_side(*operands[1], options, outputs);
  if (!after) return fail(after.error());

  const std::size_t offset = before->profiles.size();
  auto comparison = std::make_shared<const memory::Comparison>(
      memory::compare(processes_of(*before, 0), processes_of(*after, offset)));
  note_limits(*comparison, before->summary, after->summary);
  set_findings_aside(before->summary, false);
  set_findings_aside(after->summary, true);
  compare_serving(before->summary, after->summary);
  for (const memory::PoolChange& pool : comparison->pools) {
    // What a server's cache holds at the end follows from its last requests.
    if (pool.name == trace::kv_pool_name && after->summary.serving) continue;
    memory::ProcessSummary& process = pool.process.after
                                          ? after->summary.processes[*pool.process.after - offset]
                                          : before->summary.processes[*pool.process.before];
    std::ranges::move(memory::find_regressions(pool), std::back_inserter(process.findings));
  }
  report::Report report{.comparison = std::move(comparison)};
  report.traces.push_back(std::move(before->summary));
  report.traces.push_back(std::move(after->summary));
  return report;
}

}  // namespace accelscope::cli
