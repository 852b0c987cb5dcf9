#include "kernel/ascendc/auto_sync.h"

namespace accelscope::kernel::ascendc {

using check::access::Buffer;

AutoSync::Range& AutoSync::range_of(const Buffer& buffer) {
  for (Range& range : ranges_) {
    if (range.base == buffer.base && range.size == buffer.size) return range;
  }
  return ranges_.emplace_back(Range{buffer.base, buffer.size});
}

AutoSync::PipeSet AutoSync::settle(Unordered Range::* side, PipeSet candidates,
                                   const Buffer& buffer, bool writes) {
  PipeSet found;
  for (const Range& range : ranges_) {
    if (range.base < buffer.base + buffer.size && buffer.base < range.base + range.size)
      found |= (range.*side).against(writes) & candidates;
  }
  if (found.any()) {
    for (Range& range : ranges_) (range.*side).clear(found);
  }
  return found;
}

void AutoSync::before_instruction(Actor actor, const Buffer& buffer, bool writes) {
  const PipeSet own = PipeSet().set(index_of(actor.pipe));
  if (settle(&Range::of_scalar, own, buffer, writes).any()) pipes_.order(Pipe::scalar, actor);
  Unordered& unordered = range_of(buffer).of_pipes;
  (writes ? unordered.writes : unordered.reads) |= own;
}

void AutoSync::before_scalar(Site& site, const Buffer& buffer, bool writes) {
  const PipeSet found = settle(&Range::of_pipes, ~PipeSet(), buffer, writes);
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (found[index]) pipes_.order(static_cast<Pipe>(index), {site, Pipe::scalar});
  }
  Unordered& unordered = range_of(buffer).of_scalar;
  (writes ? unordered.writes : unordered.reads).set();
}

}  // namespace accelscope::kernel::ascendc
