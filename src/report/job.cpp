#include "report/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "report/job_members.h"
#include "trace/launchers.h"

namespace accelscope::report {
namespace {

using memory::ProcessSummary;
using trace::ProcessInfo;

void forget_rank(ProcessInfo& process) {
  process.rank = process.local_rank = process.world_size = std::nullopt;
  process.launcher.clear();
}

/// A process that starts other ranks is a launcher, whatever its own environment says.
void unrank_launchers(TraceSummary& trace) {
  std::map<std::int32_t, ProcessInfo*> by_pid;
  std::set<ProcessInfo*> launchers;
  for (ProcessSummary& process : trace.processes) {
    ProcessInfo& child = process.info;
    const auto found = by_pid.find(child.parent_pid);
    if (found != by_pid.end() && child.rank && found->second->rank &&
        std::tie(child.rank, child.world_size) !=
            std::tie(found->second->rank, found->second->world_size)) {
      launchers.insert(found->second);
    }
    by_pid[child.pid] = &child;
  }
  for (ProcessInfo* launcher : launchers) forget_rank(*launcher);
}

/// Ranks are comparable only if one launcher gave them. The innermost and largest comes first.
struct Numbering {
  std::ptrdiff_t depth = 0;
  std::int32_t world_size = 0;
  std::string launcher;

  bool operator==(const Numbering&) const = default;
  bool operator<(const Numbering& other) const {
    return std::tie(depth, other.world_size, launcher) <
           std::tie(other.depth, world_size, other.launcher);
  }
};

std::optional<Numbering> numbering_of(const ProcessInfo& process) {
  const std::int32_t size = process.world_size.value_or(0);
  if (!process.rank || *process.rank < 0 || *process.rank >= size || size > trace::max_world_size)
    return std::nullopt;
  const auto* row = std::ranges::find(trace::launchers, process.launcher, &trace::Launcher::name);
  return Numbering{row - trace::launchers.begin(), size, process.launcher};
}

/// Only those that did any work count, since a launcher's own helpers inherit its outer rank.
std::set<Numbering> numberings_in(const Report& report) {
  std::set<Numbering> idle;
  std::set<Numbering> working;
  for (const ProcessSummary* process : report.processes()) {
    if (const auto numbering = numbering_of(process->info))
      (process->pools.empty() ? idle : working).insert(*numbering);
  }
  return working.empty() ? idle : working;
}

bool is_attempt(const Member& member) {
  return member.process->steps != 0 && !member.process->info.forked;
}

Members enrol(Report& report, const Numbering& numbering) {
  Members members;
  std::size_t index = 0;
  for (TraceSummary& trace : report.traces) {
    for (ProcessSummary& process : trace.processes) {
      if (process.info.rank && numbering_of(process.info) == numbering) {
        members[*process.info.rank].push_back({&process, &trace, index});
      } else if (process.info.rank) {
        forget_rank(process.info);
      }
      ++index;
    }
  }
  for (auto& [rank, processes] : members) {
    std::ranges::stable_sort(processes, std::greater(), [](const Member& member) {
      const ProcessSummary& process = *member.process;
      // After a restart, the last attempt says how the rank ended.
      const std::uint64_t start =
          is_attempt(member) ? member.trace->session.start_unix_ns + process.info.start_time : 0;
      return std::tuple(process.info.ending != trace::Ending::exec, process.steps != 0,
                        !process.info.forked, start, process.peak_bytes);
    });
  }
  return members;
}

void call_the_roll(const Members& members, Job& job) {
  std::vector<std::int32_t> repeated;
  for (const auto& [rank, processes] : members) {
    const Member& main = processes.front();
    job.ranks.push_back({rank, main.process->info.host_name, main.index});
    const auto is_elsewhere = [&](const Member& each) { return each.trace != main.trace; };
    if (std::ranges::any_of(processes, is_elsewhere) ||
        std::ranges::count_if(processes, is_attempt) > 1)
      repeated.push_back(rank);
  }
  for (std::int32_t rank = 0; rank < job.world_size; ++rank) {
    if (!members.contains(rank)) job.missing.push_back(rank);
  }
  if (repeated.empty()) return;
  job.notes.push_back(fmt::format(
      "{} ran more than once, as after a restart or in two jobs; the highest peak counts, and the "
      "last ending",
      rank_list(repeated)));
}

std::string describe_clocks(const Job& job, const std::set<std::string>& adrift) {
  const std::string start = fmt::format("times are by the clocks of {} and are not aligned",
                                        count_of(job.hosts.size(), "host"));
  if (job.clock_offset_ns) {
    return fmt::format("{}; the clocks were synchronised to within {:.1f} ms of each other", start,
                       static_cast<double>(*job.clock_offset_ns) / 1e6);
  }
  const std::string which = adrift.size() == job.hosts.size()
                                ? "none is"
                                : fmt::format("that of {}{} is not", *adrift.begin(),
                                              adrift.size() == 1 ? "" : ", among others,");
  return fmt::format("{}; {} known to have been synchronised", start, which);
}

void compare_clocks(const Report& report, Job& job) {
  std::map<std::string, std::uint64_t> errors;
  std::set<std::string> adrift;
  for (const TraceSummary& trace : report.traces) {
    const trace::Session& session = trace.session;
    if (session.host_name.empty()) continue;
    std::uint64_t& error = errors[session.host_name];
    error = std::max(error, session.clock_error_ns.value_or(0));
    if (!session.clock_error_ns) adrift.insert(session.host_name);
  }
  std::vector<std::uint64_t> worst;
  for (const auto& [host, error] : errors) {
    job.hosts.push_back(host);
    worst.push_back(error);
  }
  if (job.hosts.size() < 2) {
    job.clock_offset_ns = 0;
    return;
  }
  std::ranges::sort(worst, std::greater());
  if (adrift.empty()) job.clock_offset_ns = worst[0] + worst[1];
  job.notes.push_back(describe_clocks(job, adrift));
}

}  // namespace

void join_ranks(Report& report, Scope scope) {
  std::ranges::for_each(report.traces, unrank_launchers);
  Job job;
  const std::set<Numbering> numberings = numberings_in(report);
  if (!numberings.empty() && numberings.begin()->world_size > 1) {
    const Numbering& numbering = *numberings.begin();
    job.launcher = numbering.launcher;
    job.world_size = numbering.world_size;
    const Members members = enrol(report, numbering);
    call_the_roll(members, job);
    compare_ranks(members, job);
    merge_findings(members, job);
    std::ranges::stable_sort(job.differences, {}, &Difference::kind);
    for (const Numbering& other : numberings) {
      if (other.launcher != numbering.launcher || other == numbering) continue;
      job.notes.push_back(
          fmt::format("there is also a job of {}, whose processes are shown without ranks",
                      count_of(static_cast<std::uint64_t>(other.world_size), "rank")));
    }
  }
  compare_clocks(report, job);
  if (scope == Scope::whole_job && !job.missing.empty()) {
    report.losses.push_back(fmt::format("{} of {} {} missing", rank_list(job.missing, 32),
                                        job.world_size, job.missing.size() == 1 ? "is" : "are"));
  }
  if (job.world_size > 1 || job.hosts.size() > 1)
    report.job = std::make_shared<Job>(std::move(job));
}

std::string rank_list(std::span<const std::int32_t> ranks, std::size_t most_runs) {
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t at = 0, runs = 0; at < ranks.size(); ++runs) {
    if (runs == most_runs)
      return fmt::format("{} and {} more", text, format_count(ranks.size() - at));
    std::size_t last = at;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", runs == 0 ? "" : ", ", ranks[at]);
    if (last != at) text += fmt::format("-{}", ranks[last]);
    at = last + 1;
  }
  return text;
}

}  // namespace accelscope::report
