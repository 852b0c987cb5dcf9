#pragma once

#include <cstdint>
#include <string_view>

#include "record/call_site.h"
#include "trace/event.h"

namespace accelscope::check {

/// What the checkers need of the recorder. The two are separate libraries, and the recorder has no
/// C++ library, so this is a plain table.
struct Journal {
  /// False if recording is paused or has failed.
  bool (*write)(const trace::Event& event);
  StringId (*string)(std::string_view text);
  /// Of the program's call that is being handled.
  StackId (*stack)();
  StackId (*with_line)(StackId stack, std::string_view file, std::uint32_t line,
                       std::string_view function);
  void (*note)(std::string_view text);

  // For the CPU executor, whose calls pass no hook.
  StackId (*stack_at)(const record::CallSite& site);
  /// Of the first device: `cuda`, `ascend`, or the pinned memory of either.
  PoolId (*pool)(std::string_view name);
};

}  // namespace accelscope::check
