#include "kernel/ascendc/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace accelscope::kernel::ascendc {
namespace {

struct Format {
  int fraction_bits;
  int exponent_bits;

  [[nodiscard]] std::uint64_t infinity() const {
    return ((std::uint64_t{1} << exponent_bits) - 1) << fraction_bits;
  }
  [[nodiscard]] std::uint64_t sign(bool is_negative) const {
    return std::uint64_t{is_negative} << (fraction_bits + exponent_bits);
  }
};

Format format_of(Type type) {
  if (type == Type::f16) return {10, 5};
  if (type == Type::bf16) return {7, 8};
  return type == Type::f32 ? Format{23, 8} : Format{52, 11};
}

/// `magnitude` divided by 2 to the `shift`, and rounded.
std::uint64_t shifted(std::uint64_t magnitude, int shift, bool is_negative, Rounding rounding) {
  if (shift <= 0) return magnitude << -shift;
  const std::uint64_t kept = shift < 64 ? magnitude >> shift : 0;
  // What is lost, as a fraction of 2 to the 64.
  const std::uint64_t lost = shift <= 64 ? magnitude << (64 - shift) : 1;
  constexpr std::uint64_t half = std::uint64_t{1} << 63U;
  switch (rounding) {
    case Rounding::floor:
      return kept + (lost != 0 && is_negative ? 1 : 0);
    case Rounding::ceil:
      return kept + (lost != 0 && !is_negative ? 1 : 0);
    case Rounding::away:
      return kept + (lost >= half ? 1 : 0);
    case Rounding::trunc:
      return kept;
    case Rounding::odd:
      return kept | (lost != 0 ? 1 : 0);
    default:
      return kept + (lost > half || (lost == half && kept % 2 != 0) ? 1 : 0);
  }
}

/// The bits of `magnitude` times 2 to the `exponent`.
std::uint64_t pack(Format format, bool is_negative, std::uint64_t magnitude, int exponent,
                   Rounding rounding) {
  if (magnitude == 0) return format.sign(is_negative);
  const int least = 2 - (1 << (format.exponent_bits - 1));
  const int leading = std::max(least, 63 - std::countl_zero(magnitude) + exponent);
  // A normal number's hidden bit adds the last 1 to the exponent's field.
  const std::uint64_t bits =
      (static_cast<std::uint64_t>(leading - least) << format.fraction_bits) +
      shifted(magnitude, leading - format.fraction_bits - exponent, is_negative, rounding);
  const bool stays_finite = rounding == Rounding::trunc || rounding == Rounding::odd ||
                            rounding == (is_negative ? Rounding::ceil : Rounding::floor);
  return format.sign(is_negative) | std::min(bits, format.infinity() - (stays_finite ? 1 : 0));
}

std::uint64_t pack(Format format, double value, Rounding rounding) {
  const bool is_negative = std::signbit(value);
  if (std::isnan(value)) return format.infinity() | (format.infinity() >> 1U);
  if (std::isinf(value)) return format.sign(is_negative) | format.infinity();
  constexpr std::uint64_t hidden = std::uint64_t{1} << 52U;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
  const auto field = static_cast<int>(bits / hidden);
  return pack(format, is_negative, (bits % hidden) + (field != 0 ? hidden : 0),
              std::max(field, 1) - 1075, rounding);
}

double unpack(Type type, std::uint64_t bits) {
  const auto low = static_cast<std::uint32_t>(bits);
  if (type == Type::f64) return std::bit_cast<double>(bits);
  if (type != Type::f16) return std::bit_cast<float>(type == Type::bf16 ? low << 16U : low);
  const std::uint32_t wide = ((low & 0x8000U) << 16U) | ((low & 0x7fffU) << 13U);
  if ((low & 0x7c00U) == 0x7c00U) return std::bit_cast<float>(wide | 0x7f800000U);
  return double{std::bit_cast<float>(wide)} * 0x1p112;
}

bool is_signed(Type type) {
  return type != Type::u8 && type != Type::u16 && type != Type::u32 && type != Type::u64;
}

std::int64_t saturated(std::int64_t value, Type type) {
  const std::uint32_t bits = bits_in(type) - (is_signed(type) ? 1 : 0);
  const std::int64_t most = bits >= 63 ? INT64_MAX : (std::int64_t{1} << bits) - 1;
  return std::clamp(value, is_signed(type) ? -most - 1 : 0, most);
}

/// Calls `visit` with a value of the unsigned type that is as wide as `type`.
void with_word(Type type, auto visit) {
  switch (bytes_in(type)) {
    case 1:
      return visit(std::uint8_t{});
    case 2:
      return visit(std::uint16_t{});
    case 4:
      return visit(std::uint32_t{});
    default:
      return visit(std::uint64_t{});
  }
}

template <class Number>
std::vector<Number> load(Type type, std::span<const std::byte> bytes, auto number_of) {
  std::vector<Number> numbers(bytes.size() * 8 / bits_in(type));
  if (type == Type::i4) {
    for (std::size_t at = 0; at < numbers.size(); ++at)
      numbers[at] = number_of(std::to_integer<std::uint64_t>(bytes[at / 2]) >> (at % 2 * 4));
    return numbers;
  }
  with_word(type, [&](auto word) {
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      std::memcpy(&word, &bytes[at * sizeof word], sizeof word);
      numbers[at] = number_of(word);
    }
  });
  return numbers;
}

Bytes store(Type type, auto numbers, auto bits_of) {
  Bytes bytes(((numbers.size() * bits_in(type)) + 7) / 8);
  if (type == Type::i4) {
    for (std::size_t at = 0; at < numbers.size(); ++at)
      bytes[at / 2] |= static_cast<std::byte>((bits_of(numbers[at]) & 15) << (at % 2 * 4));
    return bytes;
  }
  with_word(type, [&](auto word) {
    for (std::size_t at = 0; at < numbers.size(); ++at) {
      word = static_cast<decltype(word)>(bits_of(numbers[at]));
      std::memcpy(&bytes[at * sizeof word], &word, sizeof word);
    }
  });
  return bytes;
}

}  // namespace

std::vector<double> reals_of(Type type, std::span<const std::byte> bytes) {
  if (is_real(type))
    return load<double>(type, bytes, [=](std::uint64_t bits) { return unpack(type, bits); });
  const std::vector<std::int64_t> integers = integers_of(type, bytes);
  return {integers.begin(), integers.end()};
}

std::vector<std::int64_t> integers_of(Type type, std::span<const std::byte> bytes) {
  const std::uint32_t spare = is_signed(type) ? 64 - bits_in(type) : 0;
  return load<std::int64_t>(type, bytes, [=](std::uint64_t bits) {
    return static_cast<std::int64_t>(bits << spare) >> spare;
  });
}

Bytes convert(std::span<const double> values, Type type, Rounding rounding) {
  if (type == Type::f32 && rounding <= Rounding::even) {
    return store(type, values, [](double value) {
      return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    });
  }
  if (is_real(type)) {
    return store(type, values, [=, format = format_of(type)](double value) {
      return pack(format, value, rounding);
    });
  }
  return store(type, values, [=](double value) -> std::int64_t {
    if (std::isnan(value)) return 0;
    if (std::abs(value) >= 0x1p63) return saturated(value < 0 ? INT64_MIN : INT64_MAX, type);
    return saturated(static_cast<std::int64_t>(to_integral(value, rounding)), type);
  });
}

Bytes convert(std::span<const std::int64_t> values, Type type, Rounding rounding) {
  if (!is_real(type))
    return store(type, values, [=](std::int64_t value) { return saturated(value, type); });
  return store(type, values, [=, format = format_of(type)](std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    return pack(format, value < 0, value < 0 ? -bits : bits, 0, rounding);
  });
}

Bytes wrap(std::span<const std::int64_t> values, Type type) {
  return store(type, values, [](std::int64_t value) { return value; });
}

double nearest(Type type, double value) {
  if (type == Type::f32) return static_cast<float>(value);
  return unpack(type, pack(format_of(type), value, Rounding::even));
}

double to_integral(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::floor:
      return std::floor(value);
    case Rounding::ceil:
      return std::ceil(value);
    case Rounding::away:
      return std::round(value);
    case Rounding::trunc:
      return std::trunc(value);
    default:
      return std::nearbyint(value);
  }
}

double larger(double first, double second) {
  return std::isnan(first) || first > second ? first : second;
}

double smaller(double first, double second) {
  return std::isnan(first) || first < second ? first : second;
}

Bytes repeated(std::uint64_t bits, Type type, std::uint64_t bytes) {
  Bytes filled(bytes);
  const std::uint32_t last = bytes_in(type) - 1;
  for (std::uint64_t at = 0; at < bytes; ++at)
    filled[at] = static_cast<std::byte>(bits >> ((at & last) * 8));
  return filled;
}

}  // namespace accelscope::kernel::ascendc
