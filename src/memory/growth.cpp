#include "memory/growth.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "memory/trend.h"

namespace accelscope::memory {
namespace {

using symbols::Origins;
using trace::FrameKind;

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;

/// Sites that are judged together, with what they did in each sample.
struct Group {
  bool arenas = false;
  std::vector<std::pair<std::size_t, const Level*>> changes;
  Usage start;  ///< Of each site, before its first change.
};

/// One group's climb.
struct Pile {
  StackId stack = StackId::none;  ///< The one that gained most.
  bool arenas = false;
  std::uint64_t bytes = 0;
  std::uint64_t steps = 0;
  std::uint64_t nanoseconds = 0;
  Holder holder;
};

std::vector<Group> group_sites(const Pool& pool, const Series& series, bool by_steps,
                               const Origins& origins) {
  using Key = std::tuple<Origins::CallKey, Origins::LineKey, StringId, FrameId>;
  std::vector<Group> groups{{.arenas = true}};
  std::map<Key, std::size_t> rows;
  std::vector<std::optional<std::size_t>> row_by_site(pool.ledger.site_count());
  const auto row_for = [&](std::uint32_t site) -> std::size_t {
    // The line that needs a new arena is any of those that make objects.
    if (pool.ledger.makes_arenas(site) && origins.is_interpreted(pool.ledger.stack_of(site)))
      return 0;
    const StackId stack = pool.ledger.stack_of(site);
    const Origins::Outline& outline = origins.outline(stack);
    // Without steps, one pass through the layers of a model would look like a loop.
    const Key key{origins.call_key(stack), origins.key(outline.library), outline.operator_name,
                  by_steps ? FrameId::none : outline.module};
    const auto [entry, added] = rows.try_emplace(key, groups.size());
    if (added) groups.emplace_back();
    return entry->second;
  };
  for (std::size_t index = 0; index < series.samples().size(); ++index) {
    for (const Level& level : series.samples()[index].levels) {
      auto& row = row_by_site[level.site];
      if (!row) {
        row = row_for(level.site);
        groups[*row].start += level.start;
      }
      groups[*row].changes.emplace_back(index, &level);
    }
  }
  return groups;
}

/// The least that the group held in each sample, or without its dips what it held at the start.
/// Sites that never changed are left out.
std::vector<std::uint64_t> floors_of(const Group& group, std::size_t count,
                                     std::uint64_t Usage::* field, bool with_dips = true) {
  std::vector<std::uint64_t> dips(count);
  std::vector<std::uint64_t> gains(count);  // Losses wrap around, and cancel in the sum.
  for (const auto& [index, level] : group.changes) {
    dips[index] += level->start.*field - level->low.*field;
    gains[index] += level->end.*field - level->start.*field;
  }
  std::uint64_t held = group.start.*field;
  std::vector<std::uint64_t> floors(count);
  for (std::size_t index = 0; index < count; ++index) {
    floors[index] = held - (with_dips ? dips[index] : 0);
    held += gains[index];
  }
  return floors;
}

/// Those that gained before sample `end`, most first.
std::vector<StackId> gaining_stacks(const Group& group, std::size_t end, const Pool& pool) {
  std::map<StackId, std::uint64_t> gains;  // Losses wrap around, and cancel in the sum.
  for (const auto& [index, level] : group.changes) {
    if (index < end)
      gains[pool.ledger.stack_of(level->site)] += level->end.bytes - level->start.bytes;
  }
  std::vector<StackId> stacks;
  for (const auto& [stack, gain] : gains) {
    if (static_cast<std::int64_t>(gain) > 0) stacks.push_back(stack);
  }
  std::ranges::stable_sort(stacks, std::greater(), [&](StackId stack) { return gains[stack]; });
  return stacks;
}

/// Whether the user's line makes one block longer and longer. Any other block that does so is a
/// batch, or a library's cache of one sequence.
bool concatenates(StackId stack, const Origins& origins) {
  const Origin origin = origins.describe(stack, false);
  if (!origin.where) return false;
  if (!origin.operator_name.empty())
    return origin.operator_name == "aten::cat" && !(origin.library && origin.library->python);
  return std::ranges::any_of(
      std::array{"concat", "stack(", "append(", "extend(", "realloc(", "push_back(", "+="},
      [&](const char* word) { return origin.where->source.find(word) != std::string::npos; });
}

/// Whether a library was building or loading something, which takes a loop but is no step.
bool is_setting_up(StackId stack, const Origins& origins) {
  const trace::Catalog& catalog = origins.catalog();
  for (; stack != StackId::none; stack = catalog.stack(stack).parent) {
    const trace::FrameRow& frame = catalog.frame(catalog.stack(stack).frame);
    if (frame.kind == FrameKind::optimizer || frame.kind == FrameKind::backward) return true;
    if (frame.kind != FrameKind::python || !frame.library) continue;
    std::string_view name = catalog.text(frame.function);
    name.remove_prefix(name.rfind('.') + 1);
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    constexpr std::array verbs{"init", "load", "read", "from_", "apply", "deepcopy", "compile"};
    if (std::ranges::any_of(verbs, [&](const char* verb) { return name.starts_with(verb); }))
      return true;
  }
  return false;
}

/// Windows cannot tell whose loop they see, so they judge only what the user's code may be
/// repeating.
bool suits_windows(const Pile& pile, const Pool& pool, const Origins& origins) {
  const Origins::Outline& outline = origins.outline(pile.stack);
  if (outline.importing || is_setting_up(pile.stack, origins)) return false;
  if (pool.info.name != "host") return pile.bytes >= mebibyte / 4;
  if (outline.own == FrameId::none || pile.bytes < 4 * mebibyte) return false;
  const trace::Catalog& catalog = origins.catalog();
  const std::string_view library =
      base_name(catalog.modules[catalog.frame(outline.library).module].path);
  return origins.is_interpreted(pile.stack) || library.empty() ||
         library.starts_with("libstdc++") ||
         catalog.frame(outline.library).module == catalog.frame(outline.own).module;
}

std::optional<Pile> judge(const Group& group, const Pool& pool, const Series& series, bool by_steps,
                          const Origins& origins) {
  const auto& samples = series.samples();
  if (group.changes.size() < 3) return std::nullopt;
  const auto blocks = floors_of(group, samples.size(), &Usage::blocks);
  auto bytes = floors_of(group, samples.size(), &Usage::bytes);
  auto climb = find_climb(blocks, by_steps);
  const bool by_blocks = climb.has_value();
  if (!by_blocks) climb = find_climb(bytes, by_steps);
  if (!climb && pool.info.name == "host") {
    // A realloc is a free and then an allocation, so a buffer dips to nothing each time it grows.
    bytes = floors_of(group, samples.size(), &Usage::bytes, false);
    climb = find_climb(bytes, by_steps);
  }
  if (!climb || bytes[climb->last] <= bytes[climb->first - 1]) return std::nullopt;
  const std::vector<StackId> stacks = gaining_stacks(group, climb->last, pool);
  if (stacks.empty() || !(by_blocks || concatenates(stacks.front(), origins))) return std::nullopt;

  // From the first rise to the last is one gap less than there are rises.
  const auto stretched = [&](std::uint64_t Series::Sample::* field) {
    const std::uint64_t span = samples[climb->last].*field - samples[climb->first].*field;
    return span + span / (climb->rises - 1);
  };
  const std::uint64_t pieces =
      by_blocks ? blocks[climb->last] - blocks[climb->first - 1] : climb->rises;
  // A floor shows what the sample before it left, and a new loop's first sample has two steps.
  const std::uint64_t steps =
      by_steps ? std::max(stretched(&Series::Sample::position),
                          samples[climb->last - 1].position - samples[climb->first - 2].position)
               : pieces;
  Pile pile{stacks.front(),
            group.arenas,
            bytes[climb->last] - bytes[climb->first - 1],
            std::max<std::uint64_t>(steps, 1),
            stretched(&Series::Sample::time),
            pool.holders.of_most(stacks, by_blocks ? 2 : 1, origins.catalog())};
  // A list of losses grows by a scalar, which a device rounds up to this.
  constexpr std::uint64_t scalar_bytes = 512;
  const std::uint64_t least =
      group.arenas ? 8 * mebibyte
                   : std::min(mebibyte, std::max(pieces, pile.steps) * scalar_bytes + 1);
  if (pile.bytes < least || !(by_steps || suits_windows(pile, pool, origins))) return std::nullopt;
  return pile;
}

std::string advice(const Pile& pile) {
  const std::string& path = pile.holder.path;
  if (pile.holder.state == Holder::State::garbage)
    return "break the cycle, for instance with a weakref";
  if (pile.holder.state == Holder::State::unreferenced)
    return "native code holds it, or has lost it: look for a missing free";
  if (path.find("<saved tensors>") != std::string::npos) {
    return "a tensor keeps its whole autograd graph: store .item() or .detach(), or use no_grad";
  }
  return "drop each step's data once it is used, or bound whatever collects it";
}

/// `piles` have one cause, and the largest comes first.
Finding describe(std::span<const Pile> piles, bool by_steps, std::optional<std::uint64_t> room,
                 const Origins& origins) {
  const Pile& main = piles.front();
  Finding finding{.kind = FindingKind::growth,
                  .severity = by_steps ? Severity::error : Severity::warning,
                  .help = advice(main),
                  .count = main.steps,
                  .origin = origins.describe(main.stack),
                  .holder = main.holder};
  Growth growth{.by_steps = by_steps, .seconds = static_cast<double>(main.nanoseconds) / 1e9};
  std::uint64_t rate = 0;
  std::vector lines{origins.key(main.stack)};
  for (const Pile& pile : piles) {
    growth.total_bytes += pile.bytes;
    rate += pile.bytes / (by_steps ? pile.steps : main.steps);
    if (std::ranges::count(lines, origins.key(pile.stack)) != 0) continue;
    lines.push_back(origins.key(pile.stack));
    finding.related.push_back({"also allocated", origins.describe(pile.stack)});
  }
  if (room && rate != 0) growth.steps_left = *room / rate;
  const std::string amount = format_bytes(rate) + (main.arenas ? " of small Python objects" : "");
  finding.message = by_steps
                        ? fmt::format("{} per step for {}", amount, count_of(main.steps, "step"))
                        : fmt::format("{} at a time, {}", amount, count_of(main.steps, "time"));
  finding.bytes = rate;
  finding.growth = growth;
  return finding;
}

void find_in_series(const Pool& pool, bool by_steps, std::optional<std::uint64_t> room,
                    const Origins& origins, std::vector<Finding>& findings) {
  const Series& series = by_steps ? pool.course.steps() : pool.course.windows();
  if (series.samples().size() < least_steps) return;
  std::map<std::pair<std::string, Origins::LineKey>, std::vector<Pile>> causes;
  for (const Group& group : group_sites(pool, series, by_steps, origins)) {
    const auto pile = judge(group, pool, series, by_steps, origins);
    if (!pile) continue;
    // A tensor and the graph behind it are kept by the same reference.
    const std::string holder = pile->holder.path.substr(0, pile->holder.path.find(".grad_fn"));
    causes[{holder, holder.empty() ? origins.key(pile->stack) : Origins::LineKey{}}].push_back(
        *pile);
  }
  for (auto& [cause, piles] : causes) {
    std::ranges::stable_sort(piles, std::greater(), &Pile::bytes);
    findings.push_back(describe(piles, by_steps, room, origins));
  }
}

}  // namespace

std::vector<Finding> find_growth(const Pool& pool, bool with_windows,
                                 std::optional<std::uint64_t> room, const Origins& origins) {
  std::vector<Finding> findings;
  // Frees may be missing, which looks just the same.
  if (pool.ledger.coverage() == Coverage::patchy) return findings;
  find_in_series(pool, true, room, origins, findings);
  if (with_windows) find_in_series(pool, false, room, origins, findings);
  return findings;
}

}  // namespace accelscope::memory
