#include "memory/alignment.h"

#include <algorithm>

namespace accelscope::memory {
namespace {

using Items = std::span<const std::uint64_t>;

/// One round of Myers's greedy search. Row `d` has a walk for each way to make `d` one-sided moves:
/// its cell `i` has made `i` of them in the first sequence, and holds how many pairs it has taken.
class Round {
 public:
  Round(Items first, Items second, std::size_t reach) : first_(first), second_(second) {
    rows_.push_back({slide(0, 0, 0)});
    while (rows_.size() <= reach && !has_exhausted_both()) extend();
  }

  /// Appends the moves of the walk that came furthest.
  void trace_back(std::vector<Move>& moves) const {
    const auto start = static_cast<std::ptrdiff_t>(moves.size());
    std::size_t i = best_cell();
    for (std::size_t d = rows_.size() - 1; d != 0; --d) {
      const auto [by_first, by_second] = arrivals(d, i);
      moves.insert(moves.end(), rows_[d][i] - std::max(by_first, by_second), Move::both);
      moves.push_back(by_first > by_second ? Move::first_only : Move::second_only);
      if (by_first > by_second) --i;
    }
    moves.insert(moves.end(), rows_[0][0], Move::both);
    std::reverse(moves.begin() + start, moves.end());
  }

 private:
  using Pairs = std::int64_t;
  static constexpr Pairs impossible = -1;

  [[nodiscard]] Pairs slide(std::size_t d, std::size_t i, Pairs pairs) const {
    if (pairs == impossible) return impossible;
    std::size_t x = pairs + i;
    std::size_t y = pairs + d - i;
    for (; x < first_.size() && y < second_.size() && first_[x] == second_[y]; ++x, ++y) ++pairs;
    return pairs;
  }

  /// The pairs with which a cell is reached by a move in the first sequence, and in the second.
  [[nodiscard]] std::pair<Pairs, Pairs> arrivals(std::size_t d, std::size_t i) const {
    const auto within = [&](Pairs pairs) {
      const bool fits = pairs + i <= first_.size() && pairs + d - i <= second_.size();
      return fits ? pairs : impossible;
    };
    return {i == 0 ? impossible : within(rows_[d - 1][i - 1]),
            i == d ? impossible : within(rows_[d - 1][i])};
  }

  void extend() {
    const std::size_t d = rows_.size();
    std::vector<Pairs> row(d + 1);
    for (std::size_t i = 0; i <= d; ++i) {
      const auto [by_first, by_second] = arrivals(d, i);
      row[i] = slide(d, i, std::max(by_first, by_second));
    }
    rows_.push_back(std::move(row));
  }

  /// Of those with the most pairs, the one that leaves the most even remainders.
  [[nodiscard]] std::size_t best_cell() const {
    const std::vector<Pairs>& row = rows_.back();
    const auto merit = [&](std::size_t i) {
      const std::size_t left = first_.size() + (row.size() - 1 - i);
      const std::size_t right = second_.size() + i;
      return std::pair(row[i], ~(std::max(left, right) - std::min(left, right)));
    };
    std::size_t best = 0;
    for (std::size_t i = 1; i < row.size(); ++i) {
      if (merit(i) > merit(best)) best = i;
    }
    return best;
  }

  [[nodiscard]] bool has_exhausted_both() const {
    const std::size_t pairs = std::ranges::max(rows_.back());
    return 2 * pairs + rows_.size() - 1 == first_.size() + second_.size();
  }

  Items first_;
  Items second_;
  std::vector<std::vector<Pairs>> rows_;
};

}  // namespace

std::vector<Move> align(Items first, Items second, std::size_t reach) {
  std::vector<Move> moves;
  while (!first.empty() && !second.empty()) {
    const std::size_t done = moves.size();
    Round(first, second, std::max<std::size_t>(reach, 1)).trace_back(moves);
    for (const Move move : std::span(moves).subspan(done)) {
      if (move != Move::second_only) first = first.subspan(1);
      if (move != Move::first_only) second = second.subspan(1);
    }
  }
  moves.insert(moves.end(), first.size(), Move::first_only);
  moves.insert(moves.end(), second.size(), Move::second_only);
  return moves;
}

}  // namespace accelscope::memory
