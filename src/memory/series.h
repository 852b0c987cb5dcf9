#pragma once

#include <span>
#include <vector>

#include "memory/pool_ledger.h"

namespace accelscope::memory {

/// What each site held, over a bounded number of samples. When it is full, neighbours merge and
/// each later sample must cover twice as much.
class Series {
 public:
  struct Sample {
    std::vector<Level> levels;  ///< A site that is absent ended as it started, and was never lower.
    std::uint64_t position = 0;  ///< Of its end, in the unit of whoever fills the series.
    std::uint64_t time = 0;
  };

  /// Extends the open sample.
  void add(std::span<const Level> levels);
  void close(std::uint64_t position, std::uint64_t time);
  void clear();

  /// How many times as much as the first a sample has to cover now.
  [[nodiscard]] std::uint64_t stride() const { return stride_; }
  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }

 private:
  friend struct Carrier;

  std::vector<Level> take_open();

  std::vector<Sample> samples_;
  std::vector<Level> open_;
  std::vector<std::uint32_t> places_;  ///< By site: its place in `open_`, plus 1; or 0.
  std::uint64_t stride_ = 1;
};

}  // namespace accelscope::memory
