#pragma once

#include <mutex>

#include "record/shared_map.h"

namespace accelscope::device {

/// Remembers answers for all threads. It starts empty again in a forked child, with its lock.
template <class Value>
class ProcessCache {
 public:
  /// `key` is never 0. `work_out` runs without the lock, and may run again for the same key.
  template <class WorkOut>
  [[gnu::always_inline]] Value get(std::uint64_t key, std::uint32_t tag, WorkOut work_out) {
    const State* state = state_.load(std::memory_order_acquire);
    Value value{};
    if (state != nullptr && state->map.find(key, tag, value)) [[likely]] {
      return value;
    }
    value = work_out();
    remember(key, tag, value);
    return value;
  }

 private:
  struct State {
    record::SharedMap<Value, 16> map;
    record::SpinLock lock;
  };

  [[gnu::noinline]] void remember(std::uint64_t key, std::uint32_t tag, const Value& value) {
    State* state = record::map_once(state_, record::map_process_pages);
    if (state == nullptr) return;
    const std::lock_guard guard(state->lock);
    state->map.insert(key, tag, value);
  }

  std::atomic<State*> state_{nullptr};
};

}  // namespace accelscope::device
