#pragma once

#include <vector>

#include "memory/pool.h"

namespace accelscope::memory {

/// Follows failed allocations. A caching allocator fails as a matter of course: it then empties its
/// cache and asks again, and only if that fails too does it report a failure of its own.
class Shortages {
 public:
  void add(Pool& pool, const trace::Event& failure);

  void note_success(const Pool& pool, const trace::Event& acquisition) {
    if (!open_.empty()) [[unlikely]] {
      close(pool, acquisition);
    }
  }

 private:
  /// Failures of one thread, after which it has had nothing as large from the pool.
  struct Open {
    Pool* pool;
    std::uint32_t thread;
    StackId stack;
    std::uint64_t bytes;
    std::uint64_t count;
  };

  void close(const Pool& pool, const trace::Event& acquisition);

  std::vector<Open> open_;
};

}  // namespace accelscope::memory
