#include "kernel/ascendc/polls.h"

#include <cstring>

namespace accelscope::kernel::ascendc {

using check::access::RaceShadow;
using check::access::Signal;

Allocation* Polls::holder_of(const void* address, std::uint32_t bytes) const {
  Allocation* owner = worker_.wants(check::Tool::racecheck) ? worker_.owner_of(address) : nullptr;
  if (owner == nullptr || owner->space == Space::block || owner->space == Space::locals)
    return nullptr;
  const check::access::Buffer& buffer = owner->buffer;
  const auto at = reinterpret_cast<Address>(address);
  if (buffer.freed || !buffer.holds(at, bytes) || at % bytes != 0) return nullptr;
  const bool is_unwritten = worker_.wants(check::Tool::initcheck) &&
                            buffer.written.count_unwritten(at - buffer.base, bytes) != 0;
  return is_unwritten ? nullptr : owner;
}

RaceShadow& Polls::shadow_of(Allocation& allocation) {
  return *worker_.checker().target(worker_.target_of(allocation)).shadow;
}

void Polls::after_store(const void* address, std::uint32_t bytes) {
  Allocation* owner = holder_of(address, bytes);
  if (owner == nullptr) return;
  const Signal signal =
      worker_.ordering().release(static_cast<check::access::ThreadId>(Pipe::scalar));
  shadow_of(*owner).release(worker_.ordering(), {.lane_bytes = bytes},
                            {reinterpret_cast<Address>(address) - owner->buffer.base, 0, 1}, signal,
                            true);
}

const void* Polls::before_poll(const void* address, std::uint32_t bytes) {
  Allocation* owner = holder_of(address, bytes);
  if (owner == nullptr) return address;
  const std::uint64_t offset = reinterpret_cast<Address>(address) - owner->buffer.base;
  const RaceShadow::Page* page = shadow_of(*owner).page_at(offset);
  if (page != nullptr && !page->released.empty())
    pipes_.learn(page->released[offset % RaceShadow::page_bytes >> page->cell_shift]);

  if (copy_ == nullptr) copy_ = &worker_.block_memory("a polled flag", block_bytes, {});
  copy_->buffer.written.mark_all();
  return std::memcpy(copy_->data(), address, bytes);
}

}  // namespace accelscope::kernel::ascendc
