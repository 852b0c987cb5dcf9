#pragma once

// Elements of the chip's types, to and from numbers that can hold any of them.

#include <cstdint>
#include <span>
#include <vector>

#include "kernel/ascendc/vocabulary.h"

namespace accelscope::kernel::ascendc {

using Bytes = std::vector<std::byte>;

constexpr std::uint32_t bits_in(Type type) {
  constexpr std::array<std::uint32_t, 13> bits{4, 8, 8, 16, 16, 32, 32, 64, 64, 16, 16, 32, 64};
  return bits.at(static_cast<std::size_t>(type));
}
constexpr std::uint32_t bytes_in(Type type) { return (bits_in(type) + 7) / 8; }
constexpr bool is_real(Type type) { return type >= Type::f16; }

std::vector<double> reals_of(Type type, std::span<const std::byte> bytes);
std::vector<std::int64_t> integers_of(Type type, std::span<const std::byte> bytes);

/// An integer type saturates, and takes NaN for 0. A real one overflows as IEEE 754 says.
Bytes convert(std::span<const double> values, Type type, Rounding rounding = Rounding::even);
Bytes convert(std::span<const std::int64_t> values, Type type, Rounding rounding = Rounding::even);
/// Keeps the low bits.
Bytes wrap(std::span<const std::int64_t> values, Type type);

/// The value of a real type that is nearest to `value`.
double nearest(Type type, double value);
double to_integral(double value, Rounding rounding);

/// Either gives NaN if one of the two is.
double larger(double first, double second);
double smaller(double first, double second);

/// `bytes` of elements that all have those `bits`.
Bytes repeated(std::uint64_t bits, Type type, std::uint64_t bytes);

}  // namespace accelscope::kernel::ascendc
