#include "record/thread_stacks.h"

namespace accelscope::record {

StackId ThreadStacks::unwound(StackRequest request, StackTables& tables) {
  native_.walk(request.site, tables.code);
  builder_.clear();
  if (native_.is_cut()) builder_.push(tables.definitions.omitted_frames());
  for (const NativeStack::Frame& frame : native_.frames()) builder_.push(frame.id);
  const StackId stack = finish(request, tables);
  if (const std::uint64_t print = shapes_.learn(request.site, 0, native_)) {
    tables.known.add(in_epoch(print, native_.epoch()), request.top, stack);
  }
  return stack;
}

bool ThreadStacks::unwind_to(CallSite site, const std::uintptr_t* slot, StackTables& tables) {
  const bool answer = native_.returns_through(site, slot, tables.code);
  if (const std::uint64_t print = shapes_.learn(site, address_of(slot), native_)) {
    tables.returns.add(in_epoch(print, native_.epoch()), FrameId::none, answer);
  }
  return answer;
}

StackId ThreadStacks::frameless(StackRequest request, bool has_interpreter, StackTables& tables) {
  // An interpreter that is loaded late is found by its code making a call.
  if (!has_interpreter) tables.code.frame_at(request.site.pc);
  builder_.clear();
  return finish(request, tables);
}

StackId ThreadStacks::interpreted(StackRequest request, std::uint64_t print,
                                  const Interpreter& interpreter, StackTables& tables) {
  const std::uint32_t lessons = interpreter.lessons.load(std::memory_order_relaxed);
  script_.walk(interpreter, request.freeing, tables.scripts, tables.definitions);
  builder_.clear();
  if (script_.is_cut()) builder_.push(tables.definitions.omitted_frames());
  for (const ScriptStack::Frame& frame : script_.frames()) builder_.push(frame.id);
  if (request.with_caller) builder_.push(tables.code.frame_at(request.site.pc));
  const StackId stack = finish(request, tables);
  if (lessons == interpreter.lessons.load(std::memory_order_relaxed)) {
    tables.known.add(print, request.top, stack);
  }
  return stack;
}

/// Each native frame of the interpreter's loop gives way to the interpreted frames that it runs.
StackId ThreadStacks::interleaved(StackRequest request, const Interpreter& interpreter,
                                  StackTables& tables) {
  if (!script_.walk(interpreter, request.freeing, tables.scripts, tables.definitions)) {
    return native(request, tables);
  }
  native_.walk(request.site, tables.code);
  builder_.clear();
  if (native_.is_cut() || script_.is_cut()) builder_.push(tables.definitions.omitted_frames());

  const auto script = script_.frames();
  auto next = script.begin();
  const auto push_script_frames_from = [&](std::uintptr_t sp) {
    // A frame without an anchor runs in the same native frame as the one before it.
    for (; next != script.end() && (next->native_anchor == 0 || next->native_anchor >= sp);
         ++next) {
      builder_.push(next->id);
    }
  };
  // The native walk may end early, in code without unwind tables; the interpreted one goes on.
  const NativeStack::Frame& outermost = native_.frames().front();
  push_script_frames_from(std::max(outermost.sp, outermost.cfa));
  for (const NativeStack::Frame& frame : native_.frames()) {
    const auto before = next;
    push_script_frames_from(frame.sp);
    if (next == before) builder_.push(frame.id);
  }
  push_script_frames_from(0);
  return finish(request, tables);
}

StackId ThreadStacks::finish(const StackRequest& request, StackTables& tables) {
  builder_.push(request.top);
  return builder_.name(tables.definitions);
}

}  // namespace accelscope::record
