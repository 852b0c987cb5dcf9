// libFuzzer changes bytes, and so hardly ever makes a varint or a decimal number longer while all
// that follows keeps its meaning. Half the mutations here give whole numbers extreme values.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>

#include "trace/varint.h"

namespace {

constexpr std::uint64_t bit(unsigned place) { return std::uint64_t{1} << place; }

std::uint64_t extreme(std::minstd_rand& random) {
  constexpr std::uint64_t not_a_number = 0x7ff8'0000'0000'0000;
  constexpr std::array<std::uint64_t, 12> edges{0,       1,       4096,        1'000'000'000,
                                                bit(31), bit(32), bit(40),     bit(60),
                                                bit(62), bit(63), 0 - bit(12), not_a_number};
  return edges.at(random() % edges.size()) - random() % 2;
}

/// Replaces the first run of digits from `at` on, if it is near, or else the varint there.
void replace_number(std::string& input, std::size_t at, std::uint64_t number, bool prefers_digits) {
  constexpr const char* digits = "0123456789";
  if (const std::size_t first = input.find_first_of(digits, at);
      prefers_digits && first - at < 32) {
    input.replace(first, input.find_first_not_of(digits, first) - first, std::to_string(number));
    return;
  }
  const auto goes_on = [&](std::size_t index) {
    return static_cast<signed char>(input[index]) < 0;
  };
  std::size_t last = at;
  while (at != 0 && goes_on(at - 1)) --at;
  while (goes_on(last)) ++last;
  std::array<char, accelscope::trace::max_varint_bytes> bytes{};
  input.replace(at, last + 1 - at,
                std::string(bytes.data(), accelscope::trace::put_varint(bytes.data(), number)));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string input(data, size);
  const bool prefers_digits = random() % 2 == 0;
  for (auto left = 1 + random() % 4; left != 0; --left) {
    const std::size_t at = random() % input.size();
    replace_number(input, at, extreme(random), prefers_digits);
  }
  return input.copy(data, most);
}
// NOLINTEND(readability-identifier-naming)
