#include "record/stack_shapes.h"

#include <sys/auxv.h>

#include <algorithm>

namespace accelscope::record {
namespace {

constexpr std::uintptr_t word = sizeof(std::uintptr_t);
constexpr std::uintptr_t reach = UINT16_MAX * word;

/// In a child that another than the first thread forked, this is far off, and no shape is kept.
std::uintptr_t top_of_own_stack() {
  // glibc puts a new thread's static TLS there, and the kernel the first thread's random bytes.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local char in_static_tls = 0;
  return thread_id() == process_id() ? getauxval(AT_RANDOM) : address_of(&in_static_tls);
}

}  // namespace

/// A guard page or a gap parts any other stack from the thread's own.
bool StackShapes::is_own(std::uintptr_t sp) {
  if (own_end_ == 0) own_begin_ = own_end_ = top_of_own_stack();
  if (own_end_ - sp >= reach) return false;
  while (own_begin_ > sp) {
    const std::uintptr_t page = (own_begin_ - 1) & ~(smallest_page - 1);
    if (!kernel_can_read(page)) return false;
    own_begin_ = page;
  }
  return true;
}

std::uint64_t StackShapes::learn(const CallSite& site, const NativeStack& walk) {
  const auto reads = walk.reads();
  if (reads.size() > max_words || reads.empty() || !is_own(site.sp)) return 0;
  Shape shape{.pc = site.pc,
              .sp = site.sp,
              .fp_weight = walk.frames().back().needs_fp ? weights.back() : 0,
              .tenant = tenant_};
  shape.seed = mix(mix(mix(0, site.pc), site.sp), shape.fp_weight);
  for (const NativeStack::Read& read : reads) {
    const std::uintptr_t offset = address_of(read.slot) - site.sp;
    if (offset >= own_end_ - site.sp || offset % word != 0) return 0;
    shape.slots[shape.count++] = static_cast<std::uint16_t>(offset / word);
    shape.seed = mix(shape.seed, offset);
  }
  for (; shape.count % lanes != 0; ++shape.count) shape.slots[shape.count] = shape.slots[0];

  Bucket& bucket = buckets_[bucket_of(site)];
  const auto is_same = [&](const Shape& old) {
    return old.seed == shape.seed && old.tenant == tenant_;
  };
  if (std::ranges::none_of(bucket, is_same)) {
    bucket[1] = bucket[0];
    bucket[0] = shape;
  }
  return shape.fingerprint(site.fp);
}

}  // namespace accelscope::record
