#pragma once

// A row of a back end's table names a function and says what a call of it means:
//
//     ACCELSCOPE_HOOK(hal, Status, halMemFree, (void* block), (block), free_device(call, block))
//
// Finding the real function, pointers from `dlsym` and nesting are dealt with here, once.

#include <type_traits>
#include <utility>

#include "backends/device/call.h"
#include "backends/device/checker.h"
#include "record/recorder.h"

namespace accelscope::device {

using Status = std::int32_t;

/// The parameter through which a function that returns a handle gives its status. It may be null.
enum class StatusOut : std::uintptr_t {};

inline void ask_for_status(Call& call, StatusOut& out) {
  out = StatusOut{word(call.take_status_from(reinterpret_cast<Status*>(out)))};
}

inline void ask_for_status(Call& /*call*/, const auto& /*other*/) {}

/// `Row` has the `Function` type, its `title`, the `vendor` library, `only_checks`, and
/// `mean(call, arguments...)`.
template <class Row, class Function = Row::Function>
struct Entrances;

template <class Row, class Result, class... Parameters>
struct Entrances<Row, Result(Parameters...)> {
  using Function = Result(Parameters...);

  /// The real function, through the checkers if they have something to do about it.
  [[gnu::noinline, gnu::cold]] static Result intercept(Function* real, Parameters... arguments) {
    static constinit std::atomic<void*> interceptor{nullptr};
    static constinit std::atomic<bool> asked{false};
    if (!asked) {
      interceptor = checker()->interceptor(Row::title, check_services);
      asked = true;
    }
    auto* checked =
        reinterpret_cast<Result (*)(const Interception&, Parameters...)>(interceptor.load());
    if (checked == nullptr) return real(arguments...);
    return checked({reinterpret_cast<void*>(real), Call::is_outermost()}, arguments...);
  }

  [[gnu::noinline]] static Result pass(Target target, bool is_twin, const record::CallSite& site,
                                       Parameters... arguments) {
    auto* real = reinterpret_cast<Function*>(target.function);
    if (real == nullptr)
      return (Result)(std::is_pointer_v<Result> ? 0 : Word(Row::vendor.unsupported));
    // A function that calls its own twin has said all there is to say.
    const bool is_echo = is_twin && descent.purpose.row == &wrappers;
    const bool is_idle = checker() != nullptr ? descent.hidden : Row::only_checks;
    if (is_echo || is_idle || !target.genuine || !record::start()) return real(arguments...);
    auto invoke = [&]() -> Word {
      if constexpr (std::is_void_v<Result>) {
        checker() != nullptr ? intercept(real, arguments...) : real(arguments...);
        return 0;
      } else {
        return word(checker() != nullptr ? intercept(real, arguments...) : real(arguments...));
      }
    };
    Call call(Row::vendor, target.function, site, invoke);
    descent.purpose.row = &wrappers;
    (ask_for_status(call, arguments), ...);
    Row::mean(call, arguments...);
    return (Result)call.result();
  }

  template <std::size_t Index>
  static Result wrapper(Parameters... arguments) {
    const record::CallSite site = record::caller();
    return pass({wrappers.real[Index].load(std::memory_order_relaxed), true}, false, site,
                arguments...);
  }

  static void* wrapper_at(std::size_t index) {
    return [&]<std::size_t... Indices>(std::index_sequence<Indices...>) {
      return reinterpret_cast<void*>(std::array{&wrapper<Indices>...}[index]);
    }(std::make_index_sequence<Wrappers::count>());
  }

  static inline constinit Wrappers wrappers{wrapper_at};
};

}  // namespace accelscope::device

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ACCELSCOPE_SPREAD(...) __VA_OPT__(, ) __VA_ARGS__

/// Defines `symbol`, which leads to the definition of `name` that has `version`, if that is not
/// null.
#define ACCELSCOPE_DOOR(Result, row_name, name, parameters, arguments, symbol, version) \
  extern "C" ACCELSCOPE_EXPORT Result symbol parameters {                               \
    const record::CallSite site = record::caller();                                     \
    const device::Target behind = device::target_of(hook_##name, site.pc, version);     \
    return device::Entrances<Row_##row_name>::pass(behind, hook_##name.is_twin,         \
                                                   site ACCELSCOPE_SPREAD arguments);   \
  }

/// A table whose library versions its symbols defines this before it includes anything.
#ifndef ACCELSCOPE_DOORS
#define ACCELSCOPE_DOORS(Result, row_name, name, parameters, arguments) \
  ACCELSCOPE_DOOR(Result, row_name, name, parameters, arguments, name, nullptr)
#endif

/// Exports `name` for the row of `row_name`.
#define ACCELSCOPE_ENTRY(Result, row_name, name, parameters, arguments)                     \
  namespace {                                                                               \
  constexpr device::Hook hook_##name{                                                       \
      #name, &Row_##row_name::vendor, &device::Entrances<Row_##row_name>::wrappers,         \
      sizeof #name != sizeof #row_name, Row_##row_name::only_checks};                       \
  [[gnu::section("accelscope_hooks"), gnu::used]] const device::Hook* const listed_##name = \
      &hook_##name;                                                                         \
  }                                                                                         \
  ACCELSCOPE_DOORS(Result, row_name, name, parameters, arguments)

#define ACCELSCOPE_ROW(is_for_checks, library, Result, name, parameters, arguments, ...) \
  namespace {                                                                            \
  struct Row_##name {                                                                    \
    using Function = Result parameters;                                                  \
    static constexpr const char* title = #name;                                          \
    static constexpr bool only_checks = is_for_checks;                                   \
    static constexpr const device::Library& vendor = library;                            \
    static void mean(device::Call& call ACCELSCOPE_SPREAD parameters) { __VA_ARGS__; }   \
  };                                                                                     \
  }                                                                                      \
  ACCELSCOPE_ENTRY(Result, name, name, parameters, arguments)

/// The meaning is a statement that sees `call` and the parameters.
#define ACCELSCOPE_HOOK(...) ACCELSCOPE_ROW(false, __VA_ARGS__)

/// For a function that also has a name with `suffix`: CUDA's for a default stream per thread, or
/// that of the body behind one of Ascend's.
#define ACCELSCOPE_TWIN_HOOK(library, Result, name, suffix, parameters, arguments, ...) \
  ACCELSCOPE_HOOK(library, Result, name, parameters, arguments, __VA_ARGS__)            \
  ACCELSCOPE_ENTRY(Result, name, name##suffix, parameters, arguments)

/// For a function that only the checkers have a use for: see checker.h.
#define ACCELSCOPE_CHECK_HOOK(...) ACCELSCOPE_ROW(true, __VA_ARGS__, )
#define ACCELSCOPE_CHECK_TWIN_HOOK(library, Result, name, suffix, parameters, arguments) \
  ACCELSCOPE_CHECK_HOOK(library, Result, name, parameters, arguments)                    \
  ACCELSCOPE_ENTRY(Result, name, name##suffix, parameters, arguments)
// NOLINTEND(bugprone-macro-parentheses)
