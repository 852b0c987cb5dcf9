#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "memory/pool.h"

namespace accelscope::memory {

/// Follows failed allocations. A caching allocator fails as a matter of course: it then empties its
/// cache and asks again, and only if that fails too does it report a failure of its own.
class Shortages {
 public:
  void add(Pool& pool, const trace::Event& failure, std::span<const Pool* const> pools,
           const std::optional<ResidentAccount>& resident);

  void note_success(const Pool& pool, const trace::Event& acquisition) {
    if (!open_.empty()) [[unlikely]] {
      follow(pool, acquisition);
    }
  }

  /// A device is sampled, and the heap searched, just after a failure. Both complete its scene.
  void note_usage(const Pool& pool, const trace::Event& sample);
  void note_search(const trace::Event& event);

  /// After the last event.
  void finish();

 private:
  friend struct Carrier;

  /// Like failures of one thread, of which it is not yet known what came.
  struct Open {
    Pool* pool;
    std::uint32_t thread;
    StackId stack;
    std::uint64_t bytes;
    std::uint64_t count = 0;
    /// A pool that maps a block page by page gets some, and may still fail. So these stay open.
    std::uint64_t retried_by_handle = 0;
    // Of the last one.
    std::uint64_t time = 0;
    std::uint64_t bytes_since = 0;
    bool followed = false;
    bool awaits_usage = false;
    std::shared_ptr<Scene> scene;
  };

  void follow(const Pool& pool, const trace::Event& acquisition);
  static bool ends_with(Open& open, const trace::Event& acquisition);
  static void close(const Open& open);
  bool can_afford_scene(const Pool& failed, const Pool& shown, bool is_first);
  [[nodiscard]] std::optional<DeviceAccount> usage_of(const Pool& device) const;

  std::vector<Open> open_;  ///< Oldest first.
  std::map<const Pool*, DeviceAccount> usage_;
  std::map<const Pool*, std::uint64_t> rows_visited_;
  bool in_snapshot_ = false;
};

}  // namespace accelscope::memory
