#include "record/loader_lock.h"

#include <pthread.h>

#include "record/loaded_object.h"

namespace accelscope::record {
namespace {

constinit pthread_mutex_t* loader_lock = nullptr;

/// Of the loader's private state, which has no fixed layout. The locks end within this many bytes.
constexpr std::size_t searched_bytes = 3072;

/// Calls `visit` for each place there that looks like a recursive mutex taken `count` times.
template <class Visit>
void for_each_lock(std::uintptr_t state, unsigned count, Visit visit) {
  for (std::uintptr_t at = state; at < state + searched_bytes; at += alignof(pthread_mutex_t)) {
    const auto lock = load_from<pthread_mutex_t>(at).__data;
    if (lock.__kind == PTHREAD_MUTEX_RECURSIVE && lock.__count == count) visit(at);
  }
}

}  // namespace

void find_loader_lock() {
  if (next_symbol("_dl_find_object") != nullptr) return;
  const std::uintptr_t state = address_of(next_symbol("_rtld_global"));
  if (state == 0) return;
  // It is the one whose count follows the depth of our calls.
  LoadedObject::find_if([&](const LoadedObject&) {
    for_each_lock(state, 1, [](std::uintptr_t at) {
      auto* lock = reinterpret_cast<pthread_mutex_t*>(at);
      LoadedObject::find_if([&](const LoadedObject&) {
        if (lock->__data.__count == 2) loader_lock = lock;
        return true;
      });
    });
    return true;
  });
}

void free_loader_lock() {
  if (loader_lock != nullptr) *loader_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

}  // namespace accelscope::record
