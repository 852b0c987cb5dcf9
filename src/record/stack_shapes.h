#pragma once

#include <array>
#include <cstdint>

#include "record/fingerprint.h"
#include "record/native_stack.h"
#include "record/own_stack.h"

namespace accelscope::record {

/// Knows a native stack again without unwinding it.
///
/// A walk is a function of where it starts and of the words that it reads. Its *shape* is where
/// those words lie, and stacks that part only in their call sites share one. So a hash of the
/// shape and of the words that are there now stands for the stack: if it is that of an earlier
/// walk, a walk would read the same again. No load depends on another, and none leads to a branch.
///
/// A wrong shape reads words that are no return addresses, so it is only tried on the thread's own
/// stack, which cannot go away. All zeros is a thread that has learned no shape.
class StackShapes {
 public:
  static constexpr std::size_t max_words = 76;

  /// Offers `is_known` the fingerprint of each shape that fits, until it returns true. `limit` is
  /// where the walk would stop, or 0.
  template <class IsKnown>
  [[nodiscard, gnu::always_inline]] bool recognize(const CallSite& site, std::uintptr_t limit,
                                                   IsKnown is_known) const {
    const std::uint64_t start = start_of(site, limit);
    for (const Shape& shape : buckets_[start >> (64 - bucket_bits)]) {
      if (shape.start != start || shape.sp != site.sp) continue;
      if (is_known(shape.fingerprint(site.fp))) return true;
    }
    return false;
  }

  /// The fingerprint of the walk just made, or 0 if its shape cannot be kept.
  std::uint64_t learn(const CallSite& site, std::uintptr_t limit, const NativeStack& walk);

  /// For when another thread takes this over.
  void forget() {
    ++tenant_;
    own_ = {};
  }

 private:
  static constexpr std::size_t lanes = 4;
  static constexpr auto weights = odd_weights<max_words + 1>();
  static_assert(max_words % lanes == 0);

  struct alignas(64) Shape {
    std::uint64_t start;
    std::uintptr_t sp;
    std::uint64_t seed;       ///< A hash of all the rest.
    std::uint64_t fp_weight;  ///< 0 if the walk does not depend on that register.
    std::uint32_t count;      ///< A multiple of `lanes`.
    std::array<std::uint16_t, max_words> slots;  ///< In words from `sp`.

    [[nodiscard, gnu::no_sanitize_address]] std::uint64_t fingerprint(std::uintptr_t fp) const {
      const auto* words = reinterpret_cast<const std::uintptr_t*>(sp);
      std::uint64_t sum = seed + fp * fp_weight;
      for (std::size_t at = 0; at != count; at += lanes) {
        sum += words[slots[at]] * weights[at] + words[slots[at + 1]] * weights[at + 1] +
               words[slots[at + 2]] * weights[at + 2] + words[slots[at + 3]] * weights[at + 3];
      }
      return sum | 1U;
    }
  };

  using Bucket = std::array<Shape, 2>;  ///< The newer first.
  static constexpr unsigned bucket_bits = 7;

  [[nodiscard]] std::uint64_t start_of(const CallSite& site, std::uintptr_t limit) const {
    return site.pc * weights[0] + site.sp * weights[1] + limit * weights[2] + tenant_ * weights[3];
  }

  std::uint64_t tenant_;
  OwnStack own_;
  std::array<Bucket, std::size_t{1} << bucket_bits> buckets_;
};

}  // namespace accelscope::record
