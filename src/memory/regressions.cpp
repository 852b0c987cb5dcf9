#include "memory/regressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace accelscope::memory {
namespace {

/// Whether it is more than two runs of one program differ by.
bool is_telling(const SiteChange& site, const PoolChange& pool) {
  constexpr std::uint64_t library_noise = std::uint64_t{4} << 20U;
  // Names, paths and free lists are among the interpreter's small blocks.
  constexpr std::uint64_t interpreter_noise = std::uint64_t{64} << 10U;
  // The blocks inside the segments are judged in their own pool.
  if (site.kind == SiteKind::segments) return false;
  if (site.kind != SiteKind::line)
    return site.live.size() >= std::max(library_noise, site.live.before / 20);
  return site.live.size() >= (pool.python && pool.name == "host" ? interpreter_noise : 1);
}

std::string message_for(const SiteChange& site) {
  const std::string_view what = words_for(site.kind);
  return fmt::format("{} {} stays live{}{}: {} in {}, {} from {} in {}",
                     format_bytes(site.live.size()), site.live.rose() ? "more" : "less",
                     what.empty() ? "" : " in ", what, format_bytes(site.live.after),
                     count_of(site.blocks.after, "block"), site.live.rose() ? "up" : "down",
                     format_bytes(site.live.before), format_count(site.blocks.before));
}

const char* help_for(const SiteChange& site) {
  if (!site.live.rose()) return "if that is intended, make the second trace the baseline";
  if (site.kind != SiteKind::line)
    return "`accelscope report --all` on each trace lists these blocks by line";
  if (site.blocks.rose()) return "look for what keeps the additional blocks alive";
  return "the blocks are larger: compare their shapes and types";
}

}  // namespace

std::string_view words_for(SiteKind kind) {
  constexpr std::array words{"", "the segments of inner pools", "Python's small objects",
                             "imports and libraries"};
  return words.at(static_cast<std::size_t>(kind));
}

std::vector<Finding> find_regressions(const PoolChange& pool) {
  std::vector<Finding> findings;
  for (const SiteChange& site : pool.sites) {
    if (!is_telling(site, pool)) continue;
    const bool worse = site.live.rose();
    Finding finding{.kind = worse ? FindingKind::regression : FindingKind::improvement,
                    .severity = worse ? Severity::warning : Severity::note,
                    .message = message_for(site),
                    .help = help_for(site),
                    .count = std::max<std::uint64_t>(site.blocks.size(), 1),
                    .bytes = site.live.size(),
                    .pid = pool.pid,
                    .pool = pool.name,
                    .device = pool.device,
                    .origin = site.after ? *site.after : *site.before,
                    .holder = worse ? site.holder : Holder{}};
    if (site.after && site.before && site.before->where)
      finding.related.push_back({"baseline", *site.before});
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace accelscope::memory
