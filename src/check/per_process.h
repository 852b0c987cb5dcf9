#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>

namespace accelscope::check {

template <class Object>
std::unique_ptr<Object> make_default() {
  return std::make_unique<Object>();
}

/// The one `Object` of this process, from `Make`. It is never destroyed, since programs use devices
/// from their exit handlers. A forked child makes its own: the parent's locks may be held, and its
/// stacks mean nothing in the child's trace.
template <class Object, std::unique_ptr<Object> (*Make)() = make_default<Object>>
Object& per_process() {
  static constinit std::atomic<Object*> kept{nullptr};
  Object* known = kept.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  std::unique_ptr<Object> fresh = Make();
  if (!kept.compare_exchange_strong(known, fresh.get())) return *known;
  static constinit std::atomic<bool> follows_forks{false};
  if (!follows_forks.exchange(true)) pthread_atfork(nullptr, nullptr, [] { kept = nullptr; });
  return *fresh.release();
}

}  // namespace accelscope::check
