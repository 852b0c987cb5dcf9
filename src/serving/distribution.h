#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace accelscope::serving {

/// Percentiles lie between the two nearest values, as NumPy's do by default.
struct Distribution {
  std::uint64_t count = 0;
  double mean = 0;
  double min = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

/// Nothing if there are no values.
std::optional<Distribution> distribution_of(std::vector<double> values);

/// 0 if there are no values.
double median_of(std::vector<double> values);

/// An even sample of a sequence of any length, in order: every `stride`th value.
struct Sample {
  static constexpr std::size_t capacity = 4096;

  std::vector<double> values;
  std::uint64_t stride = 1;
  std::uint64_t seen = 0;

  void add(double value);
};

/// Any number of values in a few kilobytes. Its percentiles are within 0.4%, the rest is exact.
struct Histogram {
  std::vector<std::uint64_t> buckets;
  std::uint64_t count = 0;
  double sum = 0;
  std::uint64_t min = UINT64_MAX;
  std::uint64_t max = 0;

  void add(std::uint64_t value, std::uint64_t times = 1);
  void merge(const Histogram& other);
  [[nodiscard]] std::optional<Distribution> distribution() const;
};

}  // namespace accelscope::serving
