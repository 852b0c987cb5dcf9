#pragma once

#include "record/native_stack.h"
#include "record/script_stack.h"
#include "record/stack_builder.h"
#include "record/stack_shapes.h"
#include "trace/raw_format.h"

namespace accelscope::record {

/// What was worked out for a stack, by its fingerprint.
template <class Value, unsigned MaxBits>
class Known {
 public:
  [[nodiscard, gnu::always_inline]] bool find(std::uint64_t print, FrameId top,
                                              Value& value) const {
    return values_.find(print, row(top), value);
  }

  void add(std::uint64_t print, FrameId top, Value value) {
    const std::lock_guard guard(lock_);
    if (Value known{}; !find(print, top, known)) values_.insert(print, row(top), value);
  }

 private:
  SharedMap<Value, MaxBits> values_;
  SpinLock lock_;
};

/// What all threads of a process share about stacks.
struct StackTables {
  Definitions definitions;
  CodeIndex code;
  ScriptIndex scripts;
  Known<StackId, 17> known;
  Known<bool, 15> returns;  ///< See `ThreadStacks::returns_through`.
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
    StackId stack = StackId::none;
    if (interpreter != nullptr && mode != StackMode::native) {
      if (mode == StackMode::both) return interleaved(request, *interpreter, tables);
      if (std::uint64_t print = interpreter->fingerprint(request.freeing); print != 0) {
        if (request.with_caller) print = mix(print, request.site.pc, tables.code.epoch()) | 1U;
        if (tables.known.find(print, request.top, stack)) [[likely]] {
          return stack;
        }
        return interpreted(request, print, *interpreter, tables);
      }
    }
    if (mode == StackMode::python) return frameless(request, interpreter != nullptr, tables);
    return native(request, tables);
  }

  /// See `NativeStack::returns_through`.
  [[gnu::always_inline]] bool returns_through(const CallSite& site, const std::uintptr_t* slot,
                                              StackTables& tables) {
    bool answer = false;
    const auto is_known = [&](std::uint64_t print) __attribute__((always_inline)) {
      return tables.returns.find(in_epoch(print, tables.code.epoch()), FrameId::none, answer);
    };
    return shapes_.recognize(site, address_of(slot), is_known) ? answer
                                                               : unwind_to(site, slot, tables);
  }

  void change_thread() { shapes_.forget(); }

  /// Outermost first.
  std::span<const NativeStack::Frame> native_frames(const CallSite& site, StackTables& tables) {
    native_.walk(site, tables.code);
    return native_.frames();
  }

 private:
  /// A library's addresses may mean other code in another epoch.
  static std::uint64_t in_epoch(std::uint64_t print, std::uint32_t epoch) {
    return print + 2 * golden_ratio * epoch;
  }

  [[gnu::always_inline]] StackId native(const StackRequest& request, StackTables& tables) {
    StackId stack = StackId::none;
    const auto is_known = [&](std::uint64_t print) __attribute__((always_inline)) {
      return tables.known.find(in_epoch(print, tables.code.epoch()), request.top, stack);
    };
    return shapes_.recognize(request.site, 0, is_known) ? stack : unwound(request, tables);
  }

  // These take copies, so that a hook keeps its request in registers until it needs one of them.
  StackId unwound(StackRequest request, StackTables& tables);
  bool unwind_to(CallSite site, const std::uintptr_t* slot, StackTables& tables);
  StackId frameless(StackRequest request, bool has_interpreter, StackTables& tables);
  StackId interpreted(StackRequest request, std::uint64_t print, const Interpreter& interpreter,
                      StackTables& tables);
  StackId interleaved(StackRequest request, const Interpreter& interpreter, StackTables& tables);
  StackId finish(const StackRequest& request, StackTables& tables);

  static_assert(StackBuilder::capacity >= NativeStack::max_depth + ScriptStack::max_depth + 3);

  StackShapes shapes_;
  NativeStack native_;
  ScriptStack script_;
  StackBuilder builder_;
};

}  // namespace accelscope::record
