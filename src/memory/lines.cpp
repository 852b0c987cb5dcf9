#include "memory/lines.h"

#include <algorithm>
#include <map>

namespace accelscope::memory {
namespace {

template <class Item>
void sort_largest_first(std::vector<Item>& items) {
  std::ranges::stable_sort(items, std::greater(),
                           [](const Item& item) { return item.usage.bytes; });
}

}  // namespace

std::vector<Line> group_by_line(std::vector<SiteUsage> sites, const symbols::Origins& origins) {
  using LineKey = symbols::Origins::LineKey;
  sort_largest_first(sites);
  std::vector<Line> lines;
  std::map<LineKey, std::size_t> line_rows;
  std::map<std::tuple<std::size_t, LineKey, StringId>, std::size_t> part_rows;
  for (const auto& [stack, usage] : sites) {
    const auto [line_row, new_line] = line_rows.try_emplace(origins.key(stack), lines.size());
    if (new_line) lines.push_back({.origin = origins.describe(stack)});
    Line& line = lines[line_row->second];
    line.usage += usage;

    const auto& outline = origins.outline(stack);
    const auto [part_row, new_part] = part_rows.try_emplace(
        {line_row->second, origins.key(outline.innermost), outline.operator_name},
        line.parts.size());
    if (new_part) {
      Origin origin = origins.describe(stack, false);
      line.parts.push_back({{}, std::move(origin.library), std::move(origin.operator_name)});
    }
    line.parts[part_row->second].usage += usage;
  }
  for (Line& line : lines) sort_largest_first(line.parts);
  sort_largest_first(lines);
  return lines;
}

}  // namespace accelscope::memory
