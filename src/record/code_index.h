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
      entry = learn(return_address, epoch, Wanted::both);
    }
    return entry;
  }

  /// Leaves the unwind tables alone. Reading them makes megabytes of a large library resident.
  FrameId frame_at(std::uintptr_t return_address);

  /// Defines no frame. The report would read the symbols of its library.
  UnwindRule rule_at(std::uintptr_t return_address, std::uint32_t epoch);

  /// Changes when a library is unloaded, since its addresses may then mean other code.
  [[nodiscard]] std::uint32_t epoch() const {
    return own_epoch != 0 ? own_epoch : epoch_.load(std::memory_order_relaxed);
  }

  /// Another thread may load a library where this one's was before `close` has returned. So the
  /// epoch ends first, and what the library's destructors teach is kept under one of their own.
  /// `close` returns whether it unloaded anything. Most only drop a reference, and cost no epoch.
  template <class Close>
  void unload(Close close) {
    const bool is_nested = own_epoch != 0;
    own_epoch = new_epoch();
    std::uint32_t meanwhile = new_epoch();
    const std::uint32_t before = epoch_.exchange(meanwhile);
    if (close() || !epoch_.compare_exchange_strong(meanwhile, before)) epoch_ = new_epoch();
    own_epoch = is_nested ? new_epoch() : 0;
  }

 private:
  std::uint32_t new_epoch() { return ++epochs_; }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local std::uint32_t own_epoch =
      0;

  /// Goes into the high bits of an entry's key.
  enum class Wanted : std::uint8_t { both, frame, rule };

  static std::uintptr_t key_of(std::uintptr_t return_address, Wanted wanted) {
    return return_address ^ static_cast<std::uintptr_t>(wanted) << 62U;
  }

  Entry learn(std::uintptr_t return_address, std::uint32_t epoch, Wanted wanted);
  std::uint32_t module_of(const LoadedObject& object, std::uint32_t epoch);

  SharedMap<Entry, 17> entries_;
  SharedMap<std::uint32_t, 14> modules_;
  std::atomic<std::uint32_t> epoch_{0};
  std::atomic<std::uint32_t> epochs_{0};
  Definitions* definitions_ = nullptr;
  ObjectListener listener_ = nullptr;
  SpinLock lock_;
};

}  // namespace accelscope::record
