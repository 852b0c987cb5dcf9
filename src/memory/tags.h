#pragma once

#include <map>
#include <vector>

#include "base/ids.h"
#include "base/role.h"
#include "memory/usage.h"

namespace accelscope::memory {

/// What was learned of a block after its allocation. Its stack tells the rest.
struct Tag {
  Role role = Role::other;
  StringId module = StringId::none;
  StringId owner = StringId::none;

  auto operator<=>(const Tag&) const = default;
};

/// The usage of the tagged blocks, by site and tag. Row 0 is that of no tag, and is not kept.
class Tags {
 public:
  struct Row {
    std::uint32_t site = 0;
    Tag tag;
    Tally tally;
  };

  std::uint32_t row_of(std::uint32_t site, const Tag& tag) {
    const auto [entry, added] = numbers_.try_emplace({site, tag}, rows_.size());
    if (added) rows_.push_back({site, tag});
    return entry->second;
  }

  Row& operator[](std::uint32_t row) { return rows_[row]; }
  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

 private:
  std::vector<Row> rows_{1};
  std::map<std::pair<std::uint32_t, Tag>, std::uint32_t> numbers_;
};

}  // namespace accelscope::memory
