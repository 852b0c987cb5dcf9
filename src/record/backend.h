#pragma once

#include <span>

#include "record/call_site.h"
#include "record/loaded_object.h"

namespace accelscope::record {

/// The exiting thread, as the program left it.
struct ExitContext {
  CallSite site;
  std::span<const std::uintptr_t> registers;
  /// Not in a forked child, nor at `_exit`, where a thread that is gone or stuck may hold the lock.
  bool may_list_objects = false;
};

/// The moments at which the recorder calls a back end. Any may be null. None may allocate.
struct Backend {
  /// Once per program, before any of its events. It may come from inside the first `malloc`.
  void (*on_start)() = nullptr;
  /// Just after, once events can be written.
  void (*on_started)() = nullptr;
  /// For each object that is loaded at the start, and for others once their code runs.
  void (*on_object)(const LoadedObject& object) = nullptr;
  /// Before `dlopen`.
  void (*on_dlopen)(const char* file, int flags) = nullptr;
  void (*on_thread_exit)() = nullptr;
  /// When the program asks to have memory watched. This one may allocate.
  void (*on_watch)() = nullptr;
  /// After the program's own exit handlers and destructors.
  void (*on_exit)(const ExitContext& context) = nullptr;
};

/// Defined with the back ends, which this layer does not know.
std::span<const Backend* const> backends();

template <class... Parameters, class... Args>
void tell_backends(void (*Backend::*moment)(Parameters...), const Args&... args) {
  for (const Backend* backend : backends()) {
    if (backend->*moment != nullptr) (backend->*moment)(args...);
  }
}

}  // namespace accelscope::record
