#pragma once

// The recorder as a whole: starting, stopping, and what is true of the process.

#include <string_view>

#include "record/backend.h"
#include "record/state.h"

/// Makes a hook visible to the loader. Everything else is hidden.
#define ACCELSCOPE_EXPORT __attribute__((visibility("default")))

namespace accelscope::record {

bool start_slowly();

/// Whether this process is traced. The first call attaches to the trace, and may come before any
/// constructor has run.
inline bool start() {
  return the_recorder.phase.load(std::memory_order_acquire) == Recorder::Phase::started ||
         start_slowly();
}

inline const trace::Settings& settings() { return the_recorder.settings; }

/// This image's state, with its file created if that can be done. Needs `start`.
ProcessState& open_process();

bool is_recording();
void set_recording(bool on);

/// See `trace::PoolInfo`.
struct PoolKind {
  std::string_view name;
  std::string_view family;
  std::string_view parent;
  bool host_memory = false;
};

/// The same name and device give the same pool. None if there are too many.
PoolId open_pool(const PoolKind& kind, std::int32_t device);

/// `name`, with "user." in front if it is empty or one of the back ends' own.
FixedText<256> user_pool_name(std::string_view name);

/// Says that some calls of `pool` may go unseen, so that the ledger accuses no one in it.
void note_bypass(PoolId pool, std::string_view reason);

/// A line for the report, about something that is not recorded. Repeats are dropped.
void note(std::string_view text);

void note_component(std::string_view name, std::string_view version, std::string_view path,
                    std::string_view lacks = "");

/// From now on stacks come from `interpreter`, whose code lies in `object`.
void adopt_interpreter(const Interpreter& interpreter, const LoadedObject& object);

/// Whether an interpreter has ended its program and is destroying what that left.
inline bool is_tearing_down() {
  const Interpreter* interpreter = the_recorder.interpreter.load(std::memory_order_acquire);
  return interpreter != nullptr && interpreter->is_tearing_down() != 0;
}

/// Runs the back ends' last work and marks the image as exited.
void note_exit(int status, ExitContext context);

/// Sets what the thread is doing, for as long as it lives.
class ScopedActivity {
 public:
  explicit ScopedActivity(Activity activity) : outer_(this_thread.activity) { set(activity); }
  ScopedActivity(const ScopedActivity&) = delete;
  ScopedActivity& operator=(const ScopedActivity&) = delete;
  ScopedActivity(ScopedActivity&&) = delete;
  ScopedActivity& operator=(ScopedActivity&&) = delete;
  ~ScopedActivity() { set(outer_); }

  /// Whether this came from a signal handler that interrupted the recorder on this thread.
  [[nodiscard]] bool interrupts_recorder() const { return outer_ == Activity::recording; }

 private:
  static void set(Activity activity) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    this_thread.activity = activity;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  Activity outer_;
};

/// Brackets a call that carries a block's contents to a new address.
inline void set_moving_block(bool moving) {
  if (this_thread.state != nullptr)
    this_thread.state->moving_block.store(moving, std::memory_order_relaxed);
}

/// Needs the other threads to be paused.
bool is_any_block_moving();

/// Whether a hooked call is the inner work of another, which is recorded in its place.
inline bool is_nested() { return this_thread.activity == Activity::forwarding; }

/// Calls `real`, which must not throw, hiding the host allocations that it makes.
template <class Function, class... Args>
[[gnu::always_inline]] inline decltype(auto) forward(Function&& real, Args... args) {
  const ScopedActivity activity(Activity::forwarding);
  return real(args...);
}

}  // namespace accelscope::record
