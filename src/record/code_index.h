#pragma once

#include <atomic>
#include <cstdint>

#include "record/definitions.h"
#include "record/loaded_object.h"
#include "record/shared_map.h"
#include "record/unwind_rule.h"

namespace accelscope::record {

/// What the process has learned about return addresses, shared by all its threads.
class CodeIndex {
 public:
  struct Entry {
    UnwindRule rule;
    FrameId frame = FrameId::none;  ///< None for the recorder's own code.
  };

  using ObjectListener = void (*)(const LoadedObject&);

  /// `listener` hears of each object when its code is first found running.
  void open(Definitions& definitions, ObjectListener listener) {
    definitions_ = &definitions;
    listener_ = listener;
  }

  [[gnu::always_inline]] Entry at(std::uintptr_t return_address, std::uint32_t epoch) {
    Entry entry;
    if (!entries_.find(return_address, epoch, entry)) [[unlikely]] {
      entry = learn(return_address, epoch, true);
    }
    return entry;
  }

  /// Leaves the unwind tables alone. Reading them makes megabytes of a large library resident.
  FrameId frame_at(std::uintptr_t return_address);

  /// Changes when a library is unloaded, since its addresses may then mean other code.
  [[nodiscard]] std::uint32_t epoch() const { return epoch_.load(std::memory_order_relaxed); }
  void forget() { epoch_.fetch_add(1); }

 private:
  Entry learn(std::uintptr_t return_address, std::uint32_t epoch, bool with_rule);
  std::uint32_t module_of(const LoadedObject& object, std::uint32_t epoch);

  SharedMap<Entry, 17> entries_;
  SharedMap<std::uint32_t, 14> modules_;
  std::atomic<std::uint32_t> epoch_{0};
  Definitions* definitions_ = nullptr;
  ObjectListener listener_ = nullptr;
  SpinLock lock_;
};

}  // namespace accelscope::record
