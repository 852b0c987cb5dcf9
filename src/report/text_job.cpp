#include "report/text_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace accelscope::report {
namespace {

std::string heading(const Job& job) {
  const std::string size = count_of(static_cast<std::uint64_t>(job.world_size), "rank");
  return fmt::format("{}{}{}, on {}",
                     job.missing.empty() ? "" : format_count(job.ranks.size()) + " of ", size,
                     job.launcher == "environment" ? "" : " of " + job.launcher,
                     job.hosts.size() == 1 ? job.hosts[0] : count_of(job.hosts.size(), "host"));
}

std::string describe(const PeakSpread& peaks) {
  if (peaks.least == peaks.most) return format_bytes(peaks.most) + " on each";
  return fmt::format("median {}, from {} (rank {}) to {} (rank {})", format_bytes(peaks.median),
                     format_bytes(peaks.least), peaks.least_rank, format_bytes(peaks.most),
                     peaks.most_rank);
}

/// "rank 3 on node1".
std::string subject(const Job& job, const Difference& difference) {
  const auto host_of = [&](std::int32_t number) -> const std::string& {
    return std::ranges::lower_bound(job.ranks, number, {}, &Rank::number)->host_name;
  };
  const std::string& host = host_of(difference.furthest_rank);
  const bool one_host = std::ranges::all_of(
      difference.ranks, [&](std::int32_t rank) { return host_of(rank) == host; });
  return rank_list(difference.ranks) + (one_host && job.hosts.size() > 1 ? " on " + host : "");
}

void write_difference(Page& page, const Places& places, const Job& job,
                      const Difference& difference) {
  const bool one = difference.ranks.size() == 1;
  page.whole(
      {{"  "},
       {subject(job, difference) + (one ? " differs: " : " differ: "), Style::warning},
       {one || !difference.bytes ? "" : fmt::format("on rank {}, ", difference.furthest_rank)},
       {difference.message}});
  if (!difference.where) return;
  const std::string amount =
      difference.where_bytes
          ? fmt::format("{} {} ", format_bytes(*difference.where_bytes),
                        difference.bytes > difference.median_bytes ? "more" : "less")
          : "";
  page.clipped({{"    " + amount + "at "},
                {places.position(*difference.where), Style::strong},
                {"  " + difference.where->source}});
}

}  // namespace

void write_job(Page& page, const Places& places, const Job& job, std::size_t most) {
  if (job.ranks.empty()) return;
  page.gap();
  page.clipped({{heading(job), Style::strong}});
  for (const PeakSpread& peaks : std::span(job.peaks).first(std::min(most, job.peaks.size()))) {
    page.clipped({{fmt::format("  {} peak: {}", peaks.pool, describe(peaks))}});
  }
  const std::size_t shown = std::min(most, job.differences.size());
  for (const Difference& difference : std::span(job.differences).first(shown)) {
    write_difference(page, places, job, difference);
  }
  if (shown < job.differences.size())
    page.clipped({{"  and " + count_of(job.differences.size() - shown, "more difference")}});
}

std::string rank_context(const Job& job, const Finding& finding, std::int32_t shown) {
  if (finding.ranks.empty()) return fmt::format(" on rank {}", shown);
  if (finding.ranks.size() == 1)
    return fmt::format(" on rank {}{}", shown, job.ranks.size() > 1 ? " alone" : "");
  return fmt::format(" on {} (rank {} is shown)", rank_list(finding.ranks, 3), shown);
}

}  // namespace accelscope::report
