#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "kernel/ascendc/chip_memory.h"
#include "kernel/ascendc/pipes.h"

namespace accelscope::kernel::ascendc {

/// A core's `TQue`s. `EnQue` sets an event that `DeQue` waits for, and `FreeTensor` one that the
/// next `AllocTensor` of that buffer waits for. As on the chip, each orders all that its pipe has
/// done, and not just the tensor.
class Queues {
 public:
  Queues(Worker& worker, Pipes& pipes, ChipMemory& memory)
      : worker_(worker), pipes_(pipes), memory_(memory) {}

  std::uint32_t add(Site& site, std::uint32_t pool, std::uint32_t buffers, std::uint64_t bytes,
                    std::uint32_t depth);

  std::uint32_t allocate(Actor producer, std::uint32_t queue);
  void enqueue(Actor producer, std::uint32_t queue, std::uint32_t buffer);
  /// The oldest, unless a queue of depth 0 is told which buffer is `wanted`.
  std::uint32_t dequeue(Actor consumer, std::uint32_t queue, std::uint32_t wanted);
  void release(Actor consumer, std::uint32_t queue, std::uint32_t buffer);
  std::uint32_t ask(Site& site, std::uint32_t queue, QueueQuestion question);

  void report_unpaired();

 private:
  struct Slot {
    Site* allocated_at = nullptr;  ///< Null while it is idle.
    std::shared_ptr<Event> emptied;
  };

  struct Entry {
    std::uint32_t buffer;
    std::shared_ptr<Event> filled;
  };

  struct Queue {
    Site* made_at;
    std::uint32_t depth;
    std::vector<std::uint32_t> buffers;
    std::size_t next = 0;
    std::deque<Entry> entries;
  };

  Queue& at(Site& site, std::uint32_t number);
  std::shared_ptr<Event> set_event(Actor actor);

  Worker& worker_;
  Pipes& pipes_;
  ChipMemory& memory_;
  std::deque<Queue> queues_;
  std::map<std::uint32_t, Slot> slots_;  ///< By buffer.
};

}  // namespace accelscope::kernel::ascendc
