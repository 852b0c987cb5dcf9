#pragma once

#include <cstdint>
#include <span>

namespace accelscope::host {

/// The process's writable mappings at one moment, in address order.
class MemoryMap {
 public:
  struct Region {
    std::uintptr_t begin;
    std::uintptr_t end;
    bool brk_heap;
    bool stack;  ///< The main thread's, or any mapping that lies right above a guard.
  };

  /// Leaves out devices, the files under `skipped_directory`, and its own storage.
  explicit MemoryMap(const char* skipped_directory);
  MemoryMap(const MemoryMap&) = delete;
  MemoryMap& operator=(const MemoryMap&) = delete;
  MemoryMap(MemoryMap&&) = delete;
  MemoryMap& operator=(MemoryMap&&) = delete;
  ~MemoryMap();

  /// Empty if the map could not be read whole.
  [[nodiscard]] std::span<const Region> regions() const;
  [[nodiscard]] bool contains(std::uintptr_t address) const;

 private:
  Region* regions_ = nullptr;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  mutable std::size_t last_found_ = 0;  ///< Most pointers lead into one heap.
};

}  // namespace accelscope::host
