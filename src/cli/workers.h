#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace accelscope::cli {

/// Threads that share the turns of loops. A turn may run a loop of its own, and the newest loop is
/// served first, so few outer turns are open at once and none leaves a core idle.
class Workers {
 public:
  /// The caller is one of the `threads`. The others start when there is work for them.
  explicit Workers(std::size_t threads) : most_helpers_(threads - 1) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  Workers(Workers&&) = delete;
  Workers& operator=(Workers&&) = delete;
  ~Workers();

  /// Calls `turn` with each number below `count`, starting them in order. If one throws, no more
  /// are started, and the exception comes out here once the others have ended.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& turn);

 private:
  struct Loop {
    const std::function<void(std::size_t)>* turn;
    std::size_t count;
    std::size_t started = 0;
    std::size_t running = 0;
    std::exception_ptr failure;
  };

  void hire(std::size_t wanted);
  /// False if neither `oldest` nor a newer loop has a turn left. Null stands for the oldest of all.
  bool take_turn(std::unique_lock<std::mutex>& lock, const Loop* oldest);

  std::size_t most_helpers_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Loop*> loops_;
  std::vector<std::thread> helpers_;
  bool closing_ = false;
};

}  // namespace accelscope::cli
