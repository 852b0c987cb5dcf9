#include "memory/sequence_change.h"

#include <algorithm>
#include <map>

#include "memory/alignment.h"

namespace accelscope::memory {
namespace {

/// A number for each pair of sites and each operator.
using Alphabet = std::map<std::pair<std::size_t, std::string_view>, std::uint64_t>;

std::vector<std::uint64_t> spell(const PoolProfile& pool, std::span<const Counterparts> pairs,
                                 std::optional<std::size_t> Counterparts::* side,
                                 Alphabet& alphabet) {
  std::vector<std::vector<std::uint64_t>> letters(pool.sites.size());
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const std::optional<std::size_t> site = pairs[pair].*side;
    if (!site) continue;
    for (const SitePart& part : pool.sites[*site].parts) {
      letters[*site].push_back(
          alphabet.try_emplace({pair, part.origin.operator_name}, alphabet.size()).first->second);
    }
  }
  std::vector<std::uint64_t> word;
  word.reserve(pool.operations.size());
  for (const Operation& each : pool.operations) word.push_back(letters[each.site][each.part]);
  return word;
}

const Origin& origin_at(const PoolProfile& pool, std::size_t position) {
  const Operation& operation = pool.operations[position];
  return pool.sites[operation.site].parts[operation.part].origin;
}

Edit begin_edit(Edit::Kind kind, const PoolProfile& pool, std::size_t own_position,
                const Change& position) {
  const Origin& origin = origin_at(pool, own_position);
  return {.kind = kind,
          .operator_name = origin.operator_name,
          .where = origin.where,
          .position = position,
          .follows = own_position == 0 ? "" : origin_at(pool, own_position - 1).operator_name};
}

Edit::Kind kind_of(Move move) {
  if (move == Move::both) return Edit::Kind::resized;
  return move == Move::first_only ? Edit::Kind::removed : Edit::Kind::added;
}

}  // namespace

SequenceChange compare_sequences(const PoolProfile& before, const PoolProfile& after,
                                 std::span<const Counterparts> sites) {
  Alphabet alphabet;
  const auto first = spell(before, sites, &Counterparts::before, alphabet);
  const auto second = spell(after, sites, &Counterparts::after, alphabet);
  SequenceChange change{.length = {first.size(), second.size()},
                        .truncated = before.has_more_operations || after.has_more_operations};
  std::map<std::pair<Move, std::uint64_t>, std::size_t> rows;
  Change position;
  const auto count = [&](Move move, const Change& bytes) {
    const bool removed = move == Move::first_only;
    const std::size_t own = removed ? position.before : position.after;
    const auto [row, added] =
        rows.try_emplace({move, (removed ? first : second)[own]}, change.edits.size());
    if (added)
      change.edits.push_back(begin_edit(kind_of(move), removed ? before : after, own, position));
    Edit& edit = change.edits[row->second];
    ++edit.count;
    edit.bytes.before += bytes.before;
    edit.bytes.after += bytes.after;
  };
  for (const Move move : align(first, second)) {
    // Where a sequence was cut short, the rest of the other may well have had its match.
    if ((before.has_more_operations && position.before == first.size()) ||
        (after.has_more_operations && position.after == second.size())) {
      break;
    }
    const bool in_first = move != Move::second_only;
    const bool in_second = move != Move::first_only;
    const Change bytes{in_first ? before.operations[position.before].bytes : 0,
                       in_second ? after.operations[position.after].bytes : 0};
    if (move == Move::both) ++change.aligned;
    if (move != Move::both || bytes.size() != 0) count(move, bytes);
    if (in_first) ++position.before;
    if (in_second) ++position.after;
  }
  std::ranges::stable_sort(change.edits, std::greater(),
                           [](const Edit& edit) { return edit.bytes.size(); });
  return change;
}

}  // namespace accelscope::memory
