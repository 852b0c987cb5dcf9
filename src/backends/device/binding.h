#pragma once

// Which real function stands behind a hook. The recorder exports every vendor's names whether or
// not that vendor's library is there, and a process may hold two versions of one.

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "record/loaded_object.h"
#include "trace/event.h"

namespace accelscope::device {

/// One layer of a vendor's stack.
struct Library {
  const char* name;
  const char* hallmark;      ///< A function that every version has.
  std::int32_t unsupported;  ///< The result of a function that is not there.
  bool (*is_out_of_memory)(std::int32_t status);
  trace::Outcome (*outcome_of_free)(std::int32_t status);
  /// Added to a name that no object defines, for a second try.
  const char* other_suffix = nullptr;
  /// Set where the names are so plain that an unrelated library may use them too.
  bool (*is_genuine)(const record::LoadedObject& object) = nullptr;
};

/// Functions that each call one real function through a hook, for programs that ask for pointers.
struct Wrappers {
  static constexpr std::size_t count = 6;

  void* (*wrapper)(std::size_t index);
  std::array<std::atomic<void*>, count> real{};
};

struct Hook {
  const char* name;
  const Library* library;
  Wrappers* wrappers;
  bool is_twin;      ///< It is a second name of another hook's function.
  bool only_checks;  ///< It records nothing, and has no use without the checkers.
};

struct Target {
  void* function = nullptr;
  bool genuine = false;
};

std::span<const Hook* const> hooks();

/// Calls nothing of libc's.
const Hook* find_hook(const char* name);

/// What a call from `return_address` would have reached without the recorder. `version` is a
/// literal or null.
Target target_of(const Hook& hook, std::uintptr_t return_address, const char* version);

/// Whether any object but the recorder has the hook's function.
bool is_defined(const Hook& hook);

/// A function that records a call and passes it to `real`; or `real`, if that cannot be had.
void* wrap(const Hook& hook, void* real);

/// The function called `name`, a literal, in the object that `function` lies in; or null.
void* beside(const void* function, const char* name);

/// Names `object` in the trace if it is a vendor's library, with the functions that it lacks.
void describe(const record::LoadedObject& object);

}  // namespace accelscope::device
