#include "serving/distribution.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace accelscope::serving {
namespace {

/// A bucket holds the values that share their highest 8 bits.
constexpr unsigned precision = 7;

std::size_t bucket_of(std::uint64_t value) {
  const auto shift =
      std::max(static_cast<unsigned>(std::bit_width(value)), precision + 1) - precision - 1;
  return (std::size_t{shift} << precision) + (value >> shift);
}

double middle_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> precision, 1) - 1;
  const double width = std::ldexp(1.0, static_cast<int>(shift));
  return static_cast<double>(bucket - (shift << precision)) * width + (width - 1) / 2;
}

/// `value_at` gives the values by rank, from 0.
template <class ValueAt>
Distribution describe(std::uint64_t count, double sum, ValueAt value_at) {
  const auto percentile = [&](double fraction) {
    const double rank = fraction * static_cast<double>(count - 1);
    const auto below = static_cast<std::uint64_t>(rank);
    return std::lerp(value_at(below), value_at(std::min(below + 1, count - 1)),
                     rank - static_cast<double>(below));
  };
  return {count,
          sum / static_cast<double>(count),
          value_at(0),
          percentile(0.5),
          percentile(0.9),
          percentile(0.99),
          value_at(count - 1)};
}

}  // namespace

std::optional<Distribution> distribution_of(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return describe(values.size(), std::accumulate(values.begin(), values.end(), 0.0),
                  [&](std::uint64_t rank) { return values[rank]; });
}

double median_of(std::vector<double> values) {
  return distribution_of(std::move(values)).value_or(Distribution{}).p50;
}

void Sample::add(double value) {
  if (seen++ % stride != 0) return;
  values.push_back(value);
  if (values.size() < capacity) return;
  for (std::size_t index = 0; index < capacity / 2; ++index) values[index] = values[2 * index];
  values.resize(capacity / 2);
  stride *= 2;
}

void Histogram::add(std::uint64_t value, std::uint64_t times) {
  const std::size_t bucket = bucket_of(value);
  if (bucket >= buckets.size()) buckets.resize(bucket + 1);
  buckets[bucket] += times;
  count += times;
  sum += static_cast<double>(value) * static_cast<double>(times);
  min = std::min(min, value);
  max = std::max(max, value);
}

void Histogram::merge(const Histogram& other) {
  buckets.resize(std::max(buckets.size(), other.buckets.size()));
  for (std::size_t index = 0; index < other.buckets.size(); ++index)
    buckets[index] += other.buckets[index];
  count += other.count;
  sum += other.sum;
  min = std::min(min, other.min);
  max = std::max(max, other.max);
}

std::optional<Distribution> Histogram::distribution() const {
  if (count == 0) return std::nullopt;
  const auto lowest = static_cast<double>(min);
  const auto highest = static_cast<double>(max);
  return describe(count, sum, [&](std::uint64_t rank) {
    if (rank == 0 || rank == count - 1) return rank == 0 ? lowest : highest;
    std::size_t bucket = 0;
    for (std::uint64_t passed = buckets[0]; passed <= rank;) passed += buckets[++bucket];
    return std::clamp(middle_of(bucket), lowest, highest);
  });
}

}  // namespace accelscope::serving
