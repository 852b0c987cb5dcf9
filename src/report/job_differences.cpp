#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "report/job_members.h"
#include "report/places.h"
#include "report/text_sections.h"

namespace accelscope::report {
namespace {

using memory::PoolSummary;

// A peak differs if it is further from the median than all three of these.
constexpr std::uint64_t least_gap_bytes = std::uint64_t{1} << 20U;
constexpr std::uint64_t least_gap_divisor = 10;
constexpr std::uint64_t usual_gaps = 5;

/// A rank that lost events would look lighter than it was, and the others heavier.
bool is_whole(const std::vector<Member>& processes) {
  const Member& main = processes.front();
  const std::vector<std::string>& losses = main.trace->losses;
  // With its main file gone, a shell or a helper may be all that is left of it.
  if (!losses.empty() && (main.process->pools.empty() || main.process->info.forked)) return false;
  return std::ranges::none_of(processes, [](const Member& member) {
    const std::string name = label(member.process->info);
    return std::ranges::any_of(member.trace->losses,
                               [&](const std::string& loss) { return loss.starts_with(name); });
  });
}

std::uint64_t distance(std::uint64_t one, std::uint64_t other) {
  return std::max(one, other) - std::min(one, other);
}

struct Peak {
  std::int32_t rank = 0;
  std::uint64_t bytes = 0;
  const PoolSummary* pool = nullptr;  ///< Null if the rank never used it.
};

/// Lowest first. Devices are not told apart, since each rank has its own.
std::vector<Peak> peaks_of(const Members& members, const std::string& name) {
  std::vector<Peak> peaks;
  for (const auto& [rank, processes] : members) {
    Peak peak{rank};
    for (const Member& member : processes) {
      for (const PoolSummary& pool : member.process->pools) {
        if (pool.name == name && pool.peak.bytes > peak.bytes)
          peak = {rank, pool.peak.bytes, &pool};
      }
    }
    peaks.push_back(peak);
  }
  std::ranges::stable_sort(peaks, {}, &Peak::bytes);
  return peaks;
}

struct Blame {
  std::optional<Frame> where;
  std::uint64_t bytes = 0;
};

/// The line whose bytes at the peak are the furthest above those of the lower rank.
Blame blame(const Peak& higher, const Peak& lower) {
  const Places places("");
  std::map<std::string, std::uint64_t> below;
  if (lower.pool != nullptr) {
    for (const memory::Line& line : lower.pool->peak_lines)
      below[places.position(line.origin)] += line.usage.bytes;
  }
  Blame most;
  if (higher.pool == nullptr) return most;
  for (const auto& line : higher.pool->peak_lines) {
    const std::uint64_t usual = below[places.position(line.origin)];
    if (line.usage.bytes <= usual + most.bytes) continue;
    most = {line.origin.where ? line.origin.where : line.origin.library, line.usage.bytes - usual};
  }
  return most;
}

Difference peak_difference(const std::string& pool, const Peak& peak, const Peak& median) {
  const bool above = peak.bytes > median.bytes;
  Blame line = above ? blame(peak, median) : blame(median, peak);
  const auto line_bytes = line.where ? std::optional(line.bytes) : std::nullopt;
  return {.kind = Difference::Kind::peak,
          .furthest_rank = peak.rank,
          .message = fmt::format(
              "{} peaked at {}, {} {} the median", pool, format_bytes(peak.bytes),
              format_bytes(distance(peak.bytes, median.bytes)), above ? "above" : "below"),
          .pool = pool,
          .bytes = peak.bytes,
          .median_bytes = median.bytes,
          .where = std::move(line.where),
          .where_bytes = line_bytes};
}

/// Ranks that differ in the same direction for the same line share one entry.
void compare_peaks(const std::string& pool, std::vector<Peak> peaks, Job& job) {
  const std::size_t middle = (peaks.size() - 1) / 2;
  const Peak median = peaks[middle];
  const Peak most = *std::ranges::max_element(peaks, {}, &Peak::bytes);
  job.peaks.push_back(
      {pool, peaks.front().bytes, median.bytes, most.bytes, peaks.front().rank, most.rank});

  const auto gap_of = [&](const Peak& peak) { return distance(peak.bytes, median.bytes); };
  std::ranges::stable_sort(peaks, std::greater(), gap_of);
  const std::uint64_t usual_gap = gap_of(peaks[peaks.size() - 1 - middle]);
  const std::uint64_t tolerated =
      std::max({least_gap_bytes, median.bytes / least_gap_divisor, usual_gaps * usual_gap});
  std::map<std::pair<bool, std::string>, std::size_t> rows;
  for (const Peak& peak : peaks) {
    if (gap_of(peak) <= tolerated) break;
    Difference difference = peak_difference(pool, peak, median);
    const std::string line = difference.where ? Places("").position(*difference.where) : "";
    const auto [row, added] =
        rows.try_emplace({peak.bytes > median.bytes, line}, job.differences.size());
    if (added) job.differences.push_back(std::move(difference));
    job.differences[row->second].ranks.push_back(peak.rank);
  }
  for (const auto& [key, row] : rows) std::ranges::sort(job.differences[row].ranks);
}

/// Names the ranks that did otherwise than half or more of them. Of two halves, the one whose
/// value comes later is the norm.
template <class Value, class Describe>
void compare_with_most(Difference::Kind kind,
                       const std::map<Value, std::vector<std::int32_t>>& ranks_by_value,
                       Describe describe, Job& job) {
  std::size_t all = 0;
  auto usual = ranks_by_value.begin();
  for (auto each = usual; each != ranks_by_value.end(); ++each) {
    all += each->second.size();
    if (each->second.size() >= usual->second.size()) usual = each;
  }
  if (all == 0 || 2 * usual->second.size() < all) return;
  for (const auto& [value, ranks] : ranks_by_value) {
    if (value == usual->first) continue;
    job.differences.push_back(
        {.kind = kind,
         .ranks = ranks,
         .furthest_rank = ranks.front(),
         .message = fmt::format("{}; {} {}", describe(value), rank_list(usual->second, 2),
                                describe(usual->first))});
  }
}

void compare_endings(const Members& members, Job& job) {
  using Ending = std::pair<bool, std::string>;
  std::map<Ending, std::vector<std::int32_t>> ranks;
  for (const auto& [rank, processes] : members) {
    const memory::ProcessSummary& main = *processes.front().process;
    const bool well = main.info.ending == trace::Ending::running || main.info.exit_status == 0;
    // Words that fit one rank and many.
    std::string words = ending_words(main);
    for (const std::string_view verb : {"is ", "was "}) {
      if (words.starts_with(verb)) words.erase(0, verb.size());
    }
    ranks[{well, words}].push_back(rank);
  }
  compare_with_most(
      Difference::Kind::ending, ranks, [](const Ending& ending) { return ending.second; }, job);
}

void compare_steps(const Members& members, Job& job) {
  std::map<std::uint64_t, std::vector<std::int32_t>> ranks;
  for (const auto& [rank, processes] : members) {
    const memory::ProcessSummary& main = *processes.front().process;
    // Running ranks were read at different moments.
    if (main.info.ending == trace::Ending::running) return;
    ranks[main.steps].push_back(rank);
  }
  compare_with_most(
      Difference::Kind::steps, ranks,
      [](std::uint64_t steps) { return "began " + count_of(steps, "step"); }, job);
}

}  // namespace

void compare_ranks(const Members& members, Job& job) {
  Members whole = members;
  std::erase_if(whole, [](const auto& rank) { return !is_whole(rank.second); });
  if (whole.size() < 2) return;
  std::map<std::string, std::uint64_t> highest;
  for (const auto& [rank, processes] : whole) {
    for (const Member& member : processes) {
      for (const PoolSummary& pool : member.process->pools)
        highest[pool.name] = std::max(highest[pool.name], pool.peak_work_bytes);
    }
  }
  std::vector<std::pair<std::string, std::uint64_t>> pools(highest.begin(), highest.end());
  std::ranges::stable_sort(pools, std::greater(), [](const auto& pool) { return pool.second; });
  for (const auto& [name, bytes] : pools) compare_peaks(name, peaks_of(whole, name), job);
  compare_endings(whole, job);
  compare_steps(whole, job);
}

}  // namespace accelscope::report
