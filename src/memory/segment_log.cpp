#include "memory/segment_log.h"

#include <algorithm>
#include <span>
#include <utility>

namespace accelscope::memory {
namespace {

constexpr std::size_t most_segments = 256;
constexpr std::size_t cells_in_all = 8192;
constexpr std::size_t most_cells = 512;

using Blocks = std::span<const Extent>;

Blocks blocks_in(Address start, std::uint64_t size, Blocks sorted) {
  const auto from = [&](Address address) {
    return std::ranges::lower_bound(sorted, address, {}, &Extent::address);
  };
  return {from(start), from(start + std::min(size, ~start))};
}

SegmentMap::Segment measure(const Extent& extent, Blocks inside) {
  SegmentMap::Segment segment{.address = extent.address, .bytes = extent.size};
  std::uint64_t reached = 0;
  const auto pass_to = [&](std::uint64_t offset) {
    const std::uint64_t gap = offset - std::min(offset, reached);
    segment.free_bytes += gap;
    segment.largest_gap = std::max(segment.largest_gap, gap);
  };
  for (const Extent& block : inside) {
    pass_to(block.address - extent.address);
    reached = block.address - extent.address + block.size;
  }
  pass_to(extent.size);
  return segment;
}

/// A block joins the piece before it while the two fit in one cell.
void add_pieces(SegmentMap::Segment& segment, Blocks inside, std::uint64_t cell,
                const std::function<std::uint32_t(StackId)>& line_of) {
  while (!inside.empty()) {
    const Address start = inside.front().address;
    const Blocks joined(inside.begin(),
                        std::ranges::find_if(inside.subspan(1), [&](const Extent& block) {
                          return block.address + block.size - start > cell;
                        }));
    SegmentMap::Piece piece{.offset = start - segment.address,
                            .extent = joined.back().address + joined.back().size - start,
                            .blocks = joined.size(),
                            .line = line_of(std::ranges::max(joined, {}, &Extent::size).stack)};
    for (const Extent& block : joined) piece.bytes += block.size;
    segment.pieces.push_back(piece);
    inside = inside.subspan(joined.size());
  }
}

}  // namespace

void SegmentLog::add_heap(const Extent& heap) {
  if (!std::exchange(has_heaps_, true)) segments_.clear();
  segments_[heap.address] = {heap, true};
}

void SegmentLog::add_parent_block(const Extent& block) { segments_[block.address] = {block}; }

void SegmentLog::note_use(Address address) {
  const auto after = segments_.upper_bound(address);
  if (after == segments_.begin()) return;
  Segment& segment = std::prev(after)->second;
  if (address - segment.extent.address < segment.extent.size) segment.is_used = true;
}

void SegmentLog::remove(Address address, std::uint64_t born_by, std::vector<Extent>& ended) {
  const auto entry = segments_.extract(address);
  if (entry && entry.mapped().is_used && entry.mapped().extent.birth <= born_by) {
    ended.push_back(entry.mapped().extent);
  }
}

std::vector<Extent> SegmentLog::live(std::uint64_t born_by) const {
  std::vector<Extent> extents;
  for (const auto& [address, segment] : segments_) {
    if (segment.is_used && segment.extent.birth <= born_by) extents.push_back(segment.extent);
  }
  return extents;
}

SegmentMap draw_map(Layout layout, const std::function<std::uint32_t(StackId)>& line_of) {
  std::ranges::sort(layout.segments, {}, &Extent::address);
  std::ranges::sort(layout.blocks, {}, &Extent::address);
  SegmentMap map{layout.moment, layout.time, layout.reserved, layout.segments.size()};
  for (const Extent& extent : layout.segments) {
    const SegmentMap::Segment& segment = map.segments.emplace_back(
        measure(extent, blocks_in(extent.address, extent.size, layout.blocks)));
    map.bytes += segment.bytes;
    map.free_bytes += segment.free_bytes;
    map.largest_gap = std::max(map.largest_gap, segment.largest_gap);
  }
  std::ranges::stable_sort(map.segments, std::greater(), &SegmentMap::Segment::free_bytes);
  map.segments.resize(std::min(most_segments, map.segments.size()));
  for (SegmentMap::Segment& segment : map.segments) {
    const std::size_t cells = std::min(most_cells, cells_in_all / map.segments.size());
    add_pieces(segment, blocks_in(segment.address, segment.bytes, layout.blocks),
               segment.bytes / cells, line_of);
  }
  return map;
}

}  // namespace accelscope::memory
