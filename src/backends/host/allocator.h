#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "record/loaded_object.h"

namespace accelscope::host {

/// The library that really serves `malloc`: glibc, or one such as jemalloc.
class Allocator {
 public:
  /// Idempotent. The allocator may map memory before the recorder has started.
  void identify();

  [[nodiscard]] bool is_glibc() const { return is_glibc_; }
  [[nodiscard]] bool has_address(std::uintptr_t address) const {
    return object_ && object_->contains(address);
  }
  [[nodiscard]] record::PathText path() const {
    return object_ ? object_->path() : record::PathText();
  }

  /// Whether one of its own segments overlaps this range.
  [[nodiscard]] bool has_data_in(std::uintptr_t begin, std::uintptr_t end) const;

  /// The name of a non-standard entry point of the allocator that `object` calls, or null.
  [[nodiscard]] const char* private_entry_used_by(const record::LoadedObject& object) const;

  /// The program has taken some of the heap that `sbrk` extends, for data of its own.
  void share_brk_heap() { owns_brk_heap_ = false; }
  [[nodiscard]] bool owns_brk_heap() const { return owns_brk_heap_; }

  /// Keeps track of the memory that it maps for itself. Complements hide the addresses from the
  /// search for leaks.
  void add_mapping(std::uintptr_t begin, std::uintptr_t end);
  void remove_mapping(std::uintptr_t begin, std::uintptr_t end);

  struct Stretch {
    std::uintptr_t end;
    bool mapped;
  };
  /// Whether `address` is in such memory, and how far that answer holds.
  [[nodiscard]] Stretch stretch_from(std::uintptr_t address) const;

 private:
  struct Mapping {
    std::uintptr_t inverted_begin;
    std::uintptr_t inverted_end;
  };

  void append(std::uintptr_t begin, std::uintptr_t end);

  std::optional<record::LoadedObject> object_;
  bool is_glibc_ = false;
  std::atomic<bool> owns_brk_heap_{true};
  /// Tried, never waited for: memory that is left out only makes the search more cautious.
  std::atomic_flag busy_;
  std::atomic<bool> mappings_unreliable_{false};
  std::size_t mapping_count_ = 0;
  std::array<Mapping, 2048> mappings_{};
};

}  // namespace accelscope::host
