#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace accelscope::formats::timeline {

/// Thins a level that may change millions of times a second to the lowest, the highest and the last
/// value of each millisecond, at their own times. So every peak stays exact.
class Envelope {
 public:
  /// `emit` takes a time and a value.
  template <class Emit>
  void add(std::uint64_t time, std::uint64_t value, Emit emit) {
    constexpr std::uint64_t window_ns = 1'000'000;
    if (value == last_.value) return;
    if (window_ != time / window_ns) flush(emit);
    last_ = {last_.number + 1, time, value};
    if (!window_ || value < low_.value) low_ = last_;
    if (!window_ || value > high_.value) high_ = last_;
    window_ = time / window_ns;
  }

  template <class Emit>
  void flush(Emit emit) {
    if (!window_) return;
    window_.reset();
    const auto [first, second] = std::ranges::minmax(low_, high_, {}, &Change::number);
    emit(first.time, first.value);
    if (second.number != first.number) emit(second.time, second.value);
    if (last_.number != second.number) emit(last_.time, last_.value);
  }

 private:
  struct Change {
    std::uint64_t number = 0;
    std::uint64_t time = 0;
    std::uint64_t value = 0;
  };

  std::optional<std::uint64_t> window_;
  Change low_;
  Change high_;
  Change last_;
};

}  // namespace accelscope::formats::timeline
