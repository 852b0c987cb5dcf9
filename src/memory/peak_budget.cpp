#include "memory/peak_budget.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/sizes.h"
#include "base/text.h"

namespace accelscope::memory {
namespace {

double limit_of(const PeakBudget& budget, std::uint64_t baseline) {
  const auto base = static_cast<double>(baseline);
  if (budget.kind == PeakBudget::Kind::bytes) return budget.amount;
  return base +
         (budget.kind == PeakBudget::Kind::more_bytes ? budget.amount : base * budget.amount / 100);
}

}  // namespace

Result<PeakBudget> PeakBudget::parse(std::string_view text) {
  PeakBudget budget;
  std::string_view size = text;
  if (const std::size_t equals = text.rfind('='); equals != std::string_view::npos) {
    budget.pool = text.substr(0, equals);
    size.remove_prefix(equals + 1);
  }
  const bool relative = size.starts_with('+');
  if (relative) size.remove_prefix(1);
  const auto [end, error] =
      std::from_chars(size.begin(), size.end(), budget.amount, std::chars_format::fixed);
  const std::string_view unit(end, size.end());
  const bool percent = relative && unit == "%";
  const double scale = percent ? 1 : bytes_in(unit);
  if (error != std::errc() || scale == 0 || !std::isfinite(budget.amount) || budget.amount < 0 ||
      text.starts_with('=')) {
    return fail("'{}' is no budget like 2G, torch.cuda=512M or, for diff, +10%", text);
  }
  budget.amount *= scale;
  if (relative) budget.kind = percent ? Kind::more_percent : Kind::more_bytes;
  return budget;
}

std::optional<Finding> check_peak(std::span<const PeakBudget> budgets, const PoolSummary& pool,
                                  std::uint64_t baseline) {
  const bool named = std::ranges::count(budgets, pool.name, &PeakBudget::pool) != 0;
  double tightest = HUGE_VAL;
  for (const PeakBudget& budget : budgets) {
    if (named ? budget.pool == pool.name : budget.pool.empty())
      tightest = std::min(tightest, limit_of(budget, baseline));
  }
  if (static_cast<double>(pool.peak.bytes) <= tightest) return std::nullopt;
  const auto limit = static_cast<std::uint64_t>(tightest);
  const Line largest = pool.peak_lines.empty() ? Line{} : pool.peak_lines.front();
  return Finding{.kind = FindingKind::over_budget,
                 .severity = Severity::error,
                 .message = fmt::format("the peak of {} is {} over its budget of {}",
                                        format_bytes(pool.peak.bytes),
                                        format_bytes(pool.peak.bytes - limit), format_bytes(limit)),
                 .help = fmt::format("this site holds the most at the peak, {}",
                                     format_bytes(largest.usage.bytes)),
                 .count = 1,
                 .bytes = pool.peak.bytes - limit,
                 .pool = pool.name,
                 .device = pool.device,
                 .origin = largest.origin};
}

}  // namespace accelscope::memory
