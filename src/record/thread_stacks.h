#pragma once

#include "record/native_stack.h"
#include "record/script_stack.h"
#include "record/stack_builder.h"
#include "trace/raw_format.h"

namespace accelscope::record {

/// What all threads of a process share about stacks.
struct StackTables {
  Definitions definitions;
  CodeIndex code;
  ScriptIndex scripts;
};

struct StackRequest {
  CallSite site;
  FrameId top = FrameId::none;  ///< Goes on top of the stack: the operator that is running.
  bool freeing = false;
  /// Also keep the one native frame that made the call, on top of an interpreted stack.
  bool with_caller = false;
};

/// Takes one thread's stack in the form that the user chose.
class ThreadStacks {
 public:
  [[gnu::always_inline]] StackId capture(const StackRequest& request, trace::StackMode mode,
                                         const Interpreter* interpreter, StackTables& tables) {
    using trace::StackMode;
    if (mode == StackMode::none) return StackId::none;
    if (interpreter != nullptr && mode != StackMode::native &&
        script_.walk(*interpreter, request.freeing, tables.scripts, tables.definitions)) {
      return mode == StackMode::both ? interleaved(request, tables) : interpreted(request, tables);
    }
    if (mode == StackMode::python) {
      // An interpreter that is loaded late is found by its code making a call.
      if (interpreter == nullptr) tables.code.frame_at(request.site.pc);
      builder_.clear();
      return finish(request, tables);
    }
    const StackId known = native_.recall(request.site, tables.code);
    return known != StackId::none && request.top == FrameId::none ? known : native(request, tables);
  }

  /// Outermost first.
  std::span<const NativeStack::Frame> native_frames(const CallSite& site, StackTables& tables) {
    native_.walk(site, tables.code);
    return native_.frames();
  }

 private:
  StackId native(const StackRequest& request, StackTables& tables);
  StackId interpreted(const StackRequest& request, StackTables& tables);
  StackId interleaved(const StackRequest& request, StackTables& tables);
  StackId finish(const StackRequest& request, StackTables& tables);

  static_assert(StackBuilder::capacity >= NativeStack::max_depth + ScriptStack::max_depth + 3);

  NativeStack native_;
  ScriptStack script_;
  StackBuilder builder_;
};

}  // namespace accelscope::record
