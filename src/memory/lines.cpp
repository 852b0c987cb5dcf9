#include "memory/lines.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <map>

namespace accelscope::memory {
namespace {

template <class Item>
void sort_largest_first(std::vector<Item>& items) {
  std::ranges::stable_sort(items, std::greater(),
                           [](const Item& item) { return item.usage.bytes; });
}

/// Hundreds of thousands of stacks have a few thousand outlines. The largest stands for each.
std::vector<SiteUsage> merge_alike(std::span<const SiteUsage> sites,
                                   const symbols::Origins& origins) {
  struct Group {
    std::size_t row;
    std::uint64_t largest;
  };
  std::vector<SiteUsage> merged;
  boost::unordered_flat_map<std::tuple<FrameId, FrameId, StringId, FrameId>, Group> groups;
  for (const SiteUsage& site : sites) {
    const auto& outline = origins.outline(site.stack);
    const auto [entry, added] =
        groups.try_emplace({outline.own, outline.library, outline.operator_name, outline.forward},
                           Group{merged.size(), 0});
    if (added) merged.push_back({site.stack, {}});
    Group& group = entry->second;
    merged[group.row].usage += site.usage;
    if (site.usage.bytes > group.largest) merged[group.row].stack = site.stack;
    group.largest = std::max(group.largest, site.usage.bytes);
  }
  sort_largest_first(merged);
  return merged;
}

}  // namespace

std::vector<Line> group_by_line(std::span<const SiteUsage> sites, const symbols::Origins& origins) {
  using LineKey = symbols::Origins::LineKey;
  const std::vector<SiteUsage> merged = merge_alike(sites, origins);
  std::vector<Line> lines;
  std::map<LineKey, std::size_t> line_rows;
  std::map<std::tuple<std::size_t, LineKey, StringId, LineKey>, std::size_t> part_rows;
  for (const auto& [stack, usage] : merged) {
    const auto [line_row, new_line] = line_rows.try_emplace(origins.key(stack), lines.size());
    if (new_line) lines.push_back({.origin = origins.describe(stack)});
    Line& line = lines[line_row->second];
    line.usage += usage;

    const auto& outline = origins.outline(stack);
    const auto [part_row, new_part] =
        part_rows.try_emplace({line_row->second, origins.key(outline.library),
                               outline.operator_name, origins.key(outline.forward)},
                              line.parts.size());
    if (new_part) {
      Origin origin = origins.describe(stack, false);
      line.parts.push_back({{},
                            std::move(origin.library),
                            std::move(origin.operator_name),
                            std::move(origin.forward)});
    }
    line.parts[part_row->second].usage += usage;
  }
  boost::unordered_flat_map<FrameId, std::size_t> rows_by_frame;
  for (const SiteUsage& site : sites) {
    const auto& outline = origins.outline(site.stack);
    const auto [entry, added] =
        rows_by_frame.try_emplace(outline.own != FrameId::none ? outline.own : outline.library);
    if (added) entry->second = line_rows[origins.key(site.stack)];
    lines[entry->second].stacks.push_back(site.stack);
  }
  for (Line& line : lines) sort_largest_first(line.parts);
  sort_largest_first(lines);
  return lines;
}

}  // namespace accelscope::memory
