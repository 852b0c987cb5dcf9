#pragma once

#include "record/native_stack.h"
#include "record/script_stack.h"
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
        script_.walk(*interpreter, request.freeing)) {
      return mode == StackMode::both ? interleave(request.site, *interpreter, tables)
                                     : interpreted(request, *interpreter, tables);
    }
    if (mode == StackMode::python) {
      // An interpreter that is loaded late is found by its code being on a stack.
      if (interpreter == nullptr) tables.code.at(request.site.pc, tables.code.epoch());
      return StackId::none;
    }
    native_.walk(request.site, tables.code);
    return native_.intern(tables.definitions);
  }

 private:
  StackId interpreted(const StackRequest& request, const Interpreter& interpreter,
                      StackTables& tables);
  StackId interleave(const CallSite& site, const Interpreter& interpreter, StackTables& tables);

  NativeStack native_;
  ScriptStack script_;
};

}  // namespace accelscope::record
