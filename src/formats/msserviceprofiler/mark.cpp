#include "formats/msserviceprofiler/mark.h"

#include <algorithm>

namespace accelscope::formats::msserviceprofiler {

const Value* Mark::find(std::string_view key) const {
  const auto found = std::ranges::find(details, key, &Detail::key);
  return found == details.end() ? nullptr : &found->value;
}

std::optional<std::int64_t> Mark::integer(std::string_view key) const {
  const auto* number = std::get_if<std::int64_t>(find(key));
  // No count is this large, and callers add to it.
  constexpr std::int64_t limit = std::int64_t{1} << 60U;
  if (number == nullptr || *number > limit || *number < -limit) return std::nullopt;
  return *number;
}

std::string_view Mark::text(std::string_view key) const {
  const auto* found = std::get_if<std::string>(find(key));
  return found == nullptr ? std::string_view() : *found;
}

void Mark::set(std::string_view key, Value value) {
  std::erase_if(details, [&](const Detail& detail) { return detail.key == key; });
  details.push_back({std::string(key), std::move(value)});
}

void Mark::rename(std::string_view key, std::string_view to) {
  for (Detail& detail : details) {
    if (detail.key == key) detail.key = to;
  }
}

Mark Mark::instant(std::string in_domain, std::string called) const {
  return {Kind::instant, std::move(in_domain), std::move(called), end, end, thread};
}

}  // namespace accelscope::formats::msserviceprofiler
