#include "memory/options.h"

#include <algorithm>
#include <charconv>

namespace accelscope::memory {
namespace {

/// 0 if it is none.
std::uint64_t number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? number : 0;
}

}  // namespace

Result<StepSelection> StepSelection::parse(std::string_view text) {
  StepSelection selection;
  for (std::size_t at = 0; at <= text.size();) {
    const std::string_view part = text.substr(at, text.find(',', at) - at);
    at += part.size() + 1;
    const std::size_t dash = part.find('-');
    const std::uint64_t first = number_in(part.substr(0, dash));
    std::uint64_t last = first;
    if (dash != std::string_view::npos)
      last = dash + 1 == part.size() ? UINT64_MAX : number_in(part.substr(dash + 1));
    if (first == 0 || last < first) {
      return fail("'{}' selects no steps: they count from 1, as in 3, 3-7 or 3-", part);
    }
    selection.spans.emplace_back(first, last);
  }
  return selection;
}

bool StepSelection::includes(std::uint64_t step) const {
  return is_all() || std::ranges::any_of(spans, [&](const auto& span) {
           return span.first <= step && step <= span.second;
         });
}

std::uint64_t StepSelection::first() const { return is_all() ? 1 : std::ranges::min(spans).first; }

std::uint64_t StepSelection::last() const {
  const auto end_of = [](const auto& span) { return span.second; };
  return is_all() ? UINT64_MAX : std::ranges::max(spans, {}, end_of).second;
}

}  // namespace accelscope::memory
