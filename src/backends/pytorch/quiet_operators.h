#pragma once

// PyTorch's announcing an operator costs a tenth of a small one. But most have a function of their
// own, `at::_ops::NAME::call`, which asks for the callbacks first. Once such a function has been
// announced often, it is told that there are none. Its asking is then all that is heard of it, and
// whether it is still running when a tensor is made is read from the native stack.

#include <array>
#include <atomic>

#include "record/own_stack.h"
#include "record/recording.h"

namespace accelscope::pytorch {

/// Such as `aten::empty`, which gives way to the operator that called it.
bool only_allocates(std::string_view name);

/// A place that asks for an operator's callbacks.
struct Dispatcher {
  std::atomic<std::uintptr_t> site;
  std::atomic<std::uint32_t> announcements;
  std::atomic<bool> is_quiet;  ///< The rest is set before this.
  bool only_allocates;
  bool from_fp;
  std::int32_t return_offset;  ///< To its return address, from the stack or the frame pointer.
  std::atomic<FrameId> frame;
  const char* name;
};

/// One thread's operators that may be running unannounced.
class QuietOperators {
 public:
  /// Notes the operator that asks from `site`. False if it has to be announced.
  bool enter(const record::CallSite& site);

  /// For each operator that is announced. `place` is an address in its frame.
  void hear(const char* name, std::uintptr_t place) {
    while (depth_ != 0 && record::address_of(calls_[depth_ - 1].slot) < place) --depth_;
    if (asking_ != nullptr) count_announcement(name);
  }

  /// Of those that `site` is inside of, the innermost below `end` that does more than allocate.
  FrameId innermost(record::Recording& recording, const record::CallSite& site, std::uintptr_t end);

  /// Likewise, the outermost above `begin`.
  FrameId outermost(record::Recording& recording, const record::CallSite& site,
                    std::uintptr_t begin);

 private:
  struct Call {
    const std::uintptr_t* slot;
    std::uintptr_t return_address;
    Dispatcher* dispatcher;
  };

  void count_announcement(const char* name);

  /// Forgets one that has returned.
  FrameId name_if_running(std::size_t index, record::Recording& recording,
                          const record::CallSite& site);

  std::size_t depth_ = 0;
  Dispatcher* asking_ = nullptr;
  record::OwnStack stack_;
  std::array<Call, 24> calls_{};  ///< Outermost first.
};

}  // namespace accelscope::pytorch
