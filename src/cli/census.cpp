#include "cli/census.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/text.h"
#include "check/summary.h"
#include "cli/oom_kills.h"
#include "memory/unjudged.h"
#include "report/asides.h"

namespace accelscope::cli {
namespace {

using memory::ProcessSummary;
using trace::Ending;

bool is_running(const ProcessSummary& process) { return process.info.ending == Ending::running; }

void settle_command(report::TraceSummary& trace) {
  const trace::Session& session = trace.session;
  const auto first = std::ranges::find_if(trace.processes, [&](const ProcessSummary& process) {
    return process.info.parent_pid == session.run_pid && !process.info.forked;
  });
  const bool absent = first == trace.processes.end();
  const bool unexplained = absent && trace.losses.empty() && !trace.still_recording;
  if (session.obstacle != Obstacle::none || unexplained) {
    trace.losses.push_back(
        fmt::format("{} was not traced: {}", session.program, explain(session.obstacle)));
  }
  if (absent || session.obstacle != Obstacle::none) return;

  ProcessSummary* last = &*first;
  for (ProcessSummary& later : std::span(first + 1, trace.processes.end())) {
    if (last->info.ending == Ending::exec && later.info.pid == last->info.pid) last = &later;
  }
  last->is_command = true;
  if (last->info.ending == Ending::exec) return;
  // What `run` saw is better than what the process said: it may leave by a raw system call.
  last->signal = session.signal;
  if (session.signal || session.exit_status) {
    last->info.ending = session.signal ? Ending::killed : Ending::exit;
    last->info.exit_status = session.exit_status;
  }
}

/// Covers an exec that went around libc. No image can follow one that was killed.
void settle_unseen_execs(std::vector<ProcessSummary>& processes) {
  std::map<std::int32_t, trace::ProcessInfo*> latest;
  for (ProcessSummary& process : processes) {
    trace::ProcessInfo* before = std::exchange(latest[process.info.pid], &process.info);
    if (before != nullptr && !process.info.forked && before->ending == Ending::killed) {
      before->ending = Ending::exec;
    }
  }
}

/// Python's `ctypes.util.find_library` runs it, and so does `import torch`. It starts no other
/// program. On Ubuntu, the first is a script that runs the second.
bool is_harmless_helper(std::string_view path) {
  if (path.starts_with("/usr/")) path.remove_prefix(4);
  return path == "/sbin/ldconfig" || path == "/sbin/ldconfig.real";
}

void note_untraced(report::TraceSummary& trace) {
  std::map<std::int32_t, std::uint64_t> last_start;
  for (const ProcessSummary& process : trace.processes) {
    if (!process.info.forked) last_start[process.info.pid] = process.info.start_time;
  }
  // Under a bound, images are packed at different times, by different measures of the clock.
  const trace::Session& session = trace.session;
  const std::uint64_t skew = session.max_size ? 1'000'000'000 : 0;
  // While programs still start, or when files are lost, an absent image proves nothing.
  const bool settled = !trace.still_recording && trace.losses.empty() &&
                       std::ranges::none_of(trace.processes, is_running);
  std::map<std::pair<std::string, Obstacle>, std::vector<std::int32_t>> untraced;
  for (const ProcessSummary& process : trace.processes) {
    for (const trace::Launch& launch : process.info.launches) {
      // A program that reports on itself keeps the command out of the trace on purpose.
      if (base_name(launch.path) == "accelscope") continue;
      const auto image = last_start.find(launch.pid);
      const bool started =
          (image != last_start.end() && image->second + skew >= launch.time) ||
          (session.dropped_images != 0 && launch.time <= session.dropped_images_until + skew);
      if (launch.obstacle != Obstacle::none || (settled && !started)) {
        untraced[{launch.path, launch.obstacle}].push_back(launch.pid);
      }
    }
  }
  for (const auto& [program, pids] : untraced) {
    std::string which = pids.size() == 1 ? fmt::format(" (pid {})", pids[0])
                                         : fmt::format(" ({})", count_of(pids.size(), "run"));
    if (pids.size() == 1 && pids[0] == 0) which.clear();
    trace.notes.push_back(
        fmt::format("{}{} was not traced: {}{}", program.first, which, explain(program.second),
                    is_harmless_helper(program.first) ? report::harmless_helper_words : ""));
  }
}

/// The recorder explains the cases that it knows of. This leaves none unsaid.
void note_unsearched(ProcessSummary& process) {
  const auto host = std::ranges::find(process.pools, "host", &memory::PoolSummary::name);
  const bool explained = std::ranges::any_of(process.info.notes, [](const std::string& note) {
    return note.starts_with(memory::leaks_unjudged);
  });
  if (process.info.ending == Ending::exit && host != process.pools.end() &&
      !host->left_by_libraries && !explained) {
    process.info.notes.push_back(fmt::format(
        "{}: it did not leave by an ordinary exit, or events are missing", memory::leaks_unjudged));
  }
}

void note_trimming(report::TraceSummary& trace) {
  const trace::Session& session = trace.session;
  const std::string bound = "--max-size " + format_bytes(session.max_size.value_or(0));
  const auto seconds = [](std::uint64_t time) { return static_cast<double>(time) / 1e9; };
  if (const auto until = session.trimmed_until) {
    trace.notes.push_back(fmt::format(
        "for {}, the events up to {:.1f} s were trimmed off: timelines start there, but blocks, "
        "totals, peaks and their findings are of the whole run",
        bound, seconds(*until)));
    if (trace.serving)
      trace.notes.emplace_back(
          "requests, spans and the KV cache count only from where the trace was trimmed");
    if (trace.checks && trace.checks->launches)
      trace.notes.emplace_back("launches are listed only from where the trace was trimmed");
  }
  if (session.dropped_images != 0) {
    trace.notes.push_back(fmt::format(
        "for {}, the report leaves out {} that had ended by {:.1f} s, with no finding that "
        "another does not show",
        bound, count_of(session.dropped_images, "process"), seconds(session.dropped_images_until)));
  }
  if (session.needed_size) {
    trace.notes.push_back(fmt::format(
        "{} was too small for the live blocks, stacks and processes alone, and may have been "
        "exceeded: it took up to {}",
        bound, format_bytes(*session.needed_size)));
  }
}

}  // namespace

void take_census(report::TraceSummary& trace) {
  settle_unseen_execs(trace.processes);
  settle_command(trace);
  settle_kills(trace.session, trace.processes);
  note_untraced(trace);
  note_trimming(trace);
  if (trace.session.host == trace::HostMode::all)
    std::ranges::for_each(trace.processes, note_unsearched);
  if (const auto running = std::ranges::count_if(trace.processes, is_running);
      running != 0 || trace.still_recording) {
    trace.notes.push_back(fmt::format("the trace is still being written, by {}",
                                      count_of(static_cast<std::uint64_t>(running), "process")));
  }
  std::erase_if(trace.processes, [](const ProcessSummary& process) {
    return process.info.forked && process.info.ending == Ending::exec && process.pools.empty();
  });
}

}  // namespace accelscope::cli
