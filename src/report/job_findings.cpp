#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "report/job_members.h"
#include "report/places.h"

namespace accelscope::report {
namespace {

/// A rank stands out if it has more than this many times the median of a finding's bytes.
constexpr std::uint64_t outstanding_factor = 2;

/// Leaves out the device, which each rank has its own of, and the message, which has its sizes.
std::string cause_of(const Finding& finding) {
  const Places places("");
  std::string cause = fmt::format("{}\n{}\n{}\n{}", name_of(finding.kind),
                                  name_of(finding.severity), finding.pool, finding.kernel);
  const auto add = [&](const Origin& origin) {
    cause += fmt::format("\n{}\n{}", places.position(origin),
                         origin.caller ? places.position(*origin.caller) : "");
  };
  add(finding.origin);
  for (const Related& related : finding.related) add(related.origin);
  return cause;
}

std::uint64_t bytes_in(const Finding& finding) {
  return finding.growth ? finding.growth->total_bytes : finding.bytes.value_or(0);
}

struct Occurrence {
  std::int32_t rank;
  Finding* finding;
};

/// One rank may have a cause more than once, as on two devices. Its second goes with the others'
/// second, so that none is lost.
std::vector<std::vector<Occurrence>> group_by_cause(const Members& members) {
  std::vector<std::vector<Occurrence>> groups;
  std::map<std::pair<std::string, std::size_t>, std::size_t> rows;
  for (const auto& [rank, processes] : members) {
    std::map<std::string, std::size_t> seen;
    for (const Member& member : processes) {
      for (Finding& finding : member.process->findings) {
        // A server's findings are about its own requests and windows of time.
        if (is_about_serving(finding.kind)) continue;
        const std::string cause = cause_of(finding);
        const auto [row, added] = rows.try_emplace({cause, seen[cause]++}, groups.size());
        if (added) groups.emplace_back();
        groups[row->second].push_back({rank, &finding});
      }
    }
  }
  return groups;
}

/// `group` is in order of size.
void note_outstanding(const std::vector<Occurrence>& group, Job& job) {
  const std::uint64_t median = bytes_in(*group[group.size() / 2].finding);
  std::vector<std::int32_t> ranks;
  for (const auto& [rank, finding] : group) {
    if (median != 0 && bytes_in(*finding) / outstanding_factor > median) ranks.push_back(rank);
  }
  if (ranks.empty()) return;
  std::ranges::sort(ranks);
  const Finding& largest = *group.front().finding;
  job.differences.push_back(
      {.kind = Difference::Kind::finding,
       .ranks = std::move(ranks),
       .furthest_rank = group.front().rank,
       .message = fmt::format("{} of {}, against a median of {}", name_of(largest.kind),
                              format_bytes(bytes_in(largest)), format_bytes(median)),
       .pool = largest.pool,
       .bytes = bytes_in(largest),
       .median_bytes = median,
       .where = largest.origin.where});
}

}  // namespace

void merge_findings(const Members& members, Job& job) {
  std::set<const Finding*> repeats;
  for (std::vector<Occurrence>& group : group_by_cause(members)) {
    std::vector<std::int32_t> ranks;
    ranks.reserve(group.size());
    for (const Occurrence& occurrence : group) ranks.push_back(occurrence.rank);
    std::ranges::stable_sort(group, std::greater(), [](const Occurrence& occurrence) {
      return std::pair(bytes_in(*occurrence.finding), occurrence.finding->count);
    });
    group.front().finding->ranks = std::move(ranks);
    note_outstanding(group, job);
    for (const Occurrence& other : std::span(group).subspan(1)) repeats.insert(other.finding);
  }
  for (const auto& [rank, processes] : members) {
    for (const Member& member : processes) {
      std::vector<Finding> kept;
      for (Finding& finding : member.process->findings) {
        if (!repeats.contains(&finding)) kept.push_back(std::move(finding));
      }
      member.process->findings = std::move(kept);
    }
  }
}

}  // namespace accelscope::report
