#include "memory/history_names.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "memory/make_up.h"

namespace accelscope::memory {
namespace {

using trace::FrameKind;

constexpr std::uint32_t remainder = 1;  ///< The place that stands for stacks that were left out.
constexpr std::size_t most_stacks = 4000;
constexpr std::size_t most_lines = 2000;
constexpr std::size_t most_nodes = 40'000;
constexpr std::size_t most_changes = 200'000;

/// By the most that each ever held.
std::vector<std::uint32_t> largest_first(const PoolTrack::Record& record) {
  std::vector<std::uint64_t> bytes(record.sites.size());
  std::vector<std::uint64_t> most(record.sites.size());
  for (const Instant& instant : record.instants) {
    for (const Instant::Change& change : instant.changes) {
      bytes[change.site] += static_cast<std::uint64_t>(change.bytes);
      most[change.site] = std::max(most[change.site], bytes[change.site]);
    }
  }
  std::vector<std::uint32_t> order(most.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::uint32_t row) {
    const Portion& site = record.sites[row];
    return std::tuple(~most[row], site.stack, site.tag.role, site.freed_in);
  });
  return order;
}

/// Gradients are new in each step, and a search sees only one step's.
void spread_gradients(std::vector<Portion>& sites) {
  std::set<StackId> stacks;
  for (const Portion& site : sites) {
    if (site.tag.role == Role::gradients) stacks.insert(site.stack);
  }
  for (Portion& site : sites) {
    if (site.tag.role == Role::other && site.freed_in == trace::Phase::other &&
        stacks.contains(site.stack)) {
      site.tag.role = Role::gradients;
    }
  }
}

}  // namespace

HistoryNames::HistoryNames(History& history, const symbols::Origins& origins,
                           const ModuleNames& modules)
    : history_(history), origins_(origins), modules_(modules) {
  history_.places = {{Kind::unknown}, {Kind::remainder}};
  history_.nodes = {{}};
}

PoolHistory HistoryNames::describe(PoolTrack::Record record, const Pool& pool) {
  PoolHistory described{.name = pool.info.name, .device = pool.info.device};
  for (Instant& instant : record.instants) instant.sum_changes();
  spread_gradients(record.sites);

  std::vector<std::uint32_t> new_rows(record.sites.size());
  std::map<std::tuple<std::uint32_t, std::uint32_t, Role>, std::uint32_t> rows;
  std::set<symbols::Origins::LineKey> lines;
  const std::size_t nodes_before = history_.nodes.size();
  for (const std::uint32_t old_row : largest_first(record)) {
    const Portion& portion = record.sites[old_row];
    const auto line = origins_.key(portion.stack);
    if (lines.size() < most_lines) lines.insert(line);
    PoolHistory::Site site{.line = lines.contains(line) ? line_of(portion.stack) : remainder,
                           .role = role_of(portion, pool, origins_)};
    if (rows.size() < most_stacks && history_.nodes.size() - nodes_before < most_nodes) {
      site.node = node_of(portion.stack);
    } else {
      site.node = child_of(child_of(0, remainder), site.line);
    }
    const auto [found, added] = rows.try_emplace({site.node, site.line, site.role},
                                                 static_cast<std::uint32_t>(rows.size()));
    if (added) described.sites.push_back(site);
    new_rows[old_row] = found->second;
  }

  described.instants = std::move(record.instants);
  for (Instant& instant : described.instants) {
    for (Instant::Change& change : instant.changes) change.site = new_rows[change.site];
    instant.sum_changes();
    instant.changes.shrink_to_fit();
  }
  thin_out(described.instants, SIZE_MAX, most_changes);
  for (Layout& layout : record.layouts) {
    described.maps.push_back(
        draw_map(std::move(layout), [this](StackId stack) { return line_of(stack); }));
  }
  return described;
}

/// 0 for a frame that is only there to say something about the block.
std::uint32_t HistoryNames::place_of(FrameId id, bool is_own) {
  const trace::Catalog& catalog = origins_.catalog();
  const trace::FrameRow& row = catalog.frame(id);
  const bool is_code = row.kind == FrameKind::native || row.kind == FrameKind::python;
  if (id == FrameId::none || row.kind == FrameKind::label || row.kind == FrameKind::optimizer) {
    return 0;
  }
  Kind kind = is_own ? Kind::own : Kind::library;
  StringId name = row.function;
  if (row.kind == FrameKind::module || row.kind == FrameKind::owner) {
    kind = Kind::module;
    const auto path = row.kind == FrameKind::module ? modules_.find(row.offset) : modules_.end();
    if (path != modules_.end() && !catalog.text(path->second).empty()) name = path->second;
  } else if (!is_code) {
    kind = Kind::operation;
  }
  const auto key = is_code ? origins_.key(id) : symbols::Origins::LineKey{{}, 0, name, 0, 0};
  const auto [found, added] =
      places_.try_emplace({kind, key}, static_cast<std::uint32_t>(history_.places.size()));
  if (!added) return found->second;
  Frame frame{.python = row.kind == FrameKind::python, .function = catalog.text(name)};
  if (is_code) {
    frame.file = catalog.text(row.file);
    frame.line = row.line;
    frame.source = catalog.text(row.source);
    frame.module = catalog.modules[row.module].path;
    frame.module_offset = row.offset;
  }
  history_.places.push_back({kind, std::move(frame)});
  return found->second;
}

std::uint32_t HistoryNames::line_of(StackId stack) {
  const symbols::Origins::Outline& outline = origins_.outline(stack);
  const bool is_own = outline.own != FrameId::none;
  return place_of(is_own ? outline.own : outline.library, is_own);
}

std::uint32_t HistoryNames::node_of(StackId stack) {
  const trace::Catalog& catalog = origins_.catalog();
  std::vector<StackId> unknown;
  for (; stack != StackId::none && !nodes_.contains(stack); stack = catalog.stack(stack).parent) {
    unknown.push_back(stack);
  }
  std::ranges::reverse(unknown);
  std::uint32_t node = nodes_[stack];
  for (const StackId each : unknown) {
    std::vector<FrameId> inlined;
    for (FrameId id = catalog.stack(each).frame; id != FrameId::none;
         id = catalog.frame(id).inlined_into) {
      inlined.insert(inlined.begin(), id);
    }
    const symbols::Origins::Outline& outline = origins_.outline(each);
    for (const FrameId id : inlined) {
      const std::uint32_t place = place_of(id, id == outline.own || id == outline.caller);
      if (place != 0) node = child_of(node, place);
    }
    nodes_[each] = node;
  }
  return node;
}

std::uint32_t HistoryNames::child_of(std::uint32_t parent, std::uint32_t place) {
  const auto [found, added] =
      children_.try_emplace({parent, place}, static_cast<std::uint32_t>(history_.nodes.size()));
  if (added) history_.nodes.push_back({parent, place});
  return found->second;
}

}  // namespace accelscope::memory
