#include "cli/oom_kills.h"

#include <algorithm>
#include <charconv>
#include <csignal>

#include "cli/host.h"
#include "memory/out_of_memory.h"

namespace accelscope::cli {
namespace {

using namespace std::chrono_literals;
using memory::ProcessSummary;

std::optional<std::uint64_t> read_counter(const Path& path) {
  constexpr std::string_view key = "\noom_kill ";
  const std::string text = '\n' + read_file(path).value_or("");
  const std::size_t at = text.find(key);
  if (at == std::string::npos) return std::nullopt;
  std::uint64_t count = 0;
  std::from_chars(text.data() + at + key.size(), text.data() + text.size(), count);
  return count;
}

/// The narrowest first. A container sees its own cgroup at the root, whatever its path is said to
/// be.
std::vector<Path> counters() {
  std::vector<Path> paths;
  for (const auto& [unified, root, group] : memory_cgroups()) {
    const char* name = unified ? "memory.events" : "memory.oom_control";
    paths.push_back(root / group.relative_path() / name);
    if (unified) paths.push_back(root / name);
  }
  paths.emplace_back("/proc/vmstat");
  return paths;
}

std::uint64_t anonymous_bytes(const ProcessSummary* process) {
  const memory::ResidentAccount last = process->last_resident.value_or(memory::ResidentAccount{});
  return last.total - std::min(last.total, last.file_backed);
}

bool is_suspect(const ProcessSummary& process, const trace::Session& session) {
  if (session.oom_kills) return std::ranges::count(session.oom_suspects, process.info.pid) != 0;
  // There is no counter, or `run` was killed too. The last sample is a little short of the end.
  const auto limit = session.memory_limit ? session.memory_limit : session.machine_memory;
  return limit && anonymous_bytes(&process) >= *limit - *limit / 10;
}

}  // namespace

OomKills::OomKills() {
  for (const Path& path : counters()) {
    counter_ = path;
    first_ = read_counter(path);
    if (first_) break;
  }
}

void OomKills::poll() {
  if (Clock::now() - read_at_ >= 1s) read();
}

void OomKills::read() {
  read_at_ = Clock::now();
  if (!first_) return;
  const std::uint64_t count = read_counter(counter_).value_or(0);
  if (count <= *first_ + kills_) return;
  kills_ = count - *first_;
  rose_at_ = read_at_;
}

void OomKills::note_end(std::int32_t pid) {
  // The kernel counts before it kills, and a large process takes seconds to give its pages back.
  constexpr auto longest_death = 10s;
  constexpr std::size_t most_suspects = 4096;
  read();
  if (kills_ != 0 && read_at_ - rose_at_ <= longest_death && suspects_.size() < most_suspects)
    suspects_.push_back(pid);
}

void OomKills::add_to(trace::Session& session) const {
  if (first_) session.oom_kills = kills_;
  session.oom_suspects = suspects_;
}

void settle_kills(const trace::Session& session, std::span<ProcessSummary> processes) {
  std::vector<ProcessSummary*> victims;
  for (ProcessSummary& process : processes) {
    if (process.info.ending != trace::Ending::killed || process.signal.value_or(SIGKILL) != SIGKILL)
      process.kill.reset();
    if (process.kill && is_suspect(process, session)) victims.push_back(&process);
  }
  // The kernel picks the largest. Its launcher may then kill the others.
  std::ranges::stable_sort(victims, std::greater(), anonymous_bytes);
  victims.resize(std::min<std::uint64_t>(victims.size(), session.oom_kills.value_or(1)));
  for (ProcessSummary* victim : victims) {
    victim->kill->pid = victim->info.pid;
    memory::drop_forecasts(*victim->kill, victim->findings);
    victim->findings.insert(victim->findings.begin(), *victim->kill);
  }
}

}  // namespace accelscope::cli
