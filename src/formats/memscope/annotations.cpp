#include "formats/memscope/annotations.h"

#include <algorithm>

namespace accelscope::formats::memscope {

std::uint64_t RangeNumbers::begin(std::uint32_t thread) {
  thread_by_number_[++begun_] = thread;
  return begun_;
}

std::optional<std::uint64_t> RangeNumbers::end(std::uint64_t dumped_number, std::uint32_t thread) {
  if (dumped_number > begun_ + missed_) {
    // More ranges have begun than the dump shows. They usually nest.
    const auto innermost = std::find_if(thread_by_number_.rbegin(), thread_by_number_.rend(),
                                        [&](const auto& open) { return open.second == thread; });
    missed_ = dumped_number - (innermost == thread_by_number_.rend() ? begun_ : innermost->first);
  }
  const std::uint64_t number = dumped_number - missed_;
  return thread_by_number_.erase(number) != 0 ? std::optional(number) : std::nullopt;
}

void OpenOperators::begin(const Record& record) {
  std::vector<StringId>& open = by_thread_[record.thread];
  // An operator that throws has no end.
  constexpr std::size_t max_depth = 64;
  if (open.size() == max_depth) open.erase(open.begin());
  open.push_back(record.name);
}

void OpenOperators::end(const Record& record) {
  std::vector<StringId>& open = by_thread_[record.thread];
  const auto begun = std::find(open.rbegin(), open.rend(), record.name);
  if (begun != open.rend()) open.erase(std::prev(begun.base()), open.end());
}

StringId OpenOperators::innermost(std::uint32_t thread) const {
  const auto open = by_thread_.find(thread);
  return open == by_thread_.end() || open->second.empty() ? StringId::none : open->second.back();
}

}  // namespace accelscope::formats::memscope
