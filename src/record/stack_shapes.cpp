#include "record/stack_shapes.h"

#include <algorithm>

namespace accelscope::record {

std::uint64_t StackShapes::learn(const CallSite& site, std::uintptr_t limit,
                                 const NativeStack& walk) {
  constexpr std::uintptr_t word = sizeof(std::uintptr_t);
  const auto reads = walk.reads();
  if (reads.size() > max_words || reads.empty() || !own_.contains(site.sp)) return 0;
  Shape shape{.start = start_of(site, limit),
              .sp = site.sp,
              .fp_weight = walk.frames().back().needs_fp ? weights.back() : 0};
  // Without the tenant, so that threads which follow each other on one stack share fingerprints.
  shape.seed = mix(mix(mix(shape.fp_weight, site.pc), site.sp), limit);
  for (const NativeStack::Read& read : reads) {
    const std::uintptr_t offset = address_of(read.slot) - site.sp;
    if (offset >= std::min(own_.end() - site.sp, UINT16_MAX * word) || offset % word != 0) return 0;
    shape.slots[shape.count++] = static_cast<std::uint16_t>(offset / word);
    shape.seed = mix(shape.seed, offset);
  }
  for (; shape.count % lanes != 0; ++shape.count) shape.slots[shape.count] = shape.slots[0];

  Bucket& bucket = buckets_[shape.start >> (64 - bucket_bits)];
  const auto is_same = [&](const Shape& old) {
    return old.seed == shape.seed && old.start == shape.start;
  };
  if (std::ranges::none_of(bucket, is_same)) {
    bucket[1] = bucket[0];
    bucket[0] = shape;
  }
  return shape.fingerprint(site.fp);
}

}  // namespace accelscope::record
