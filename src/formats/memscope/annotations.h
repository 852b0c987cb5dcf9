#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "formats/memscope/record.h"

namespace accelscope::formats::memscope {

/// Pairs the ends of ranges with their starts. Only an end has the range's number, which counts
/// every start from 1, including those that are not in the dump.
class RangeNumbers {
 public:
  std::uint64_t begin(std::uint32_t thread);

  /// The number that `begin` gave, unless the start is missing.
  std::optional<std::uint64_t> end(std::uint64_t dumped_number, std::uint32_t thread);

  [[nodiscard]] bool any_open() const { return !thread_by_number_.empty(); }

 private:
  std::uint64_t begun_ = 0;
  std::uint64_t missed_ = 0;
  std::map<std::uint64_t, std::uint32_t> thread_by_number_;
};

/// Which operator each thread is in.
class OpenOperators {
 public:
  void begin(const Record& record);
  void end(const Record& record);
  void clear() { by_thread_.clear(); }

  [[nodiscard]] StringId innermost(std::uint32_t thread) const;

 private:
  std::unordered_map<std::uint32_t, std::vector<StringId>> by_thread_;
};

}  // namespace accelscope::formats::memscope
