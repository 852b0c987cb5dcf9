#include "record/thread_stacks.h"

namespace accelscope::record {

StackId ThreadStacks::interpreted(const StackRequest& request, const Interpreter& interpreter,
                                  StackTables& tables) {
  const StackId stack = script_.intern(interpreter, tables.scripts, tables.definitions);
  if (!request.with_caller) return stack;
  return tables.definitions.stack(stack,
                                  tables.code.at(request.site.pc, tables.code.epoch()).frame);
}

/// Each native frame of the interpreter's loop gives way to the interpreted frames that it runs.
StackId ThreadStacks::interleave(const CallSite& site, const Interpreter& interpreter,
                                 StackTables& tables) {
  native_.walk(site, tables.code);
  const auto native = native_.frames();
  const auto script = script_.frames();
  Definitions& definitions = tables.definitions;

  StackId stack = StackId::none;
  if (native_.is_cut() || script_.is_cut()) {
    stack = definitions.stack(stack, definitions.omitted_frames());
  }
  std::size_t left = script.size();
  const auto push_script_frames_from = [&](std::uintptr_t sp) {
    // A frame without an anchor runs in the same native frame as the one before it.
    for (; left != 0 && script[left - 1].native_anchor - 1 >= sp - 1; --left) {
      stack =
          definitions.stack(stack, tables.scripts.at(script[left - 1], interpreter, definitions));
    }
  };
  // The native walk may end early, in code without unwind tables; the interpreted one goes on.
  push_script_frames_from(std::max(native.front().sp, native.front().return_slot + 1));
  for (const NativeStack::Frame& frame : native) {
    const std::size_t before = left;
    push_script_frames_from(frame.sp);
    if (left == before) stack = definitions.stack(stack, frame.id);
  }
  push_script_frames_from(1);
  return stack;
}

}  // namespace accelscope::record
