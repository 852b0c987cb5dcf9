#pragma once

// The recorder's state, by lifetime. It is in a header so that hooks can inline their fast path;
// back ends go through recorder.h and recording.h.

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "record/event_clock.h"
#include "record/site_watch.h"
#include "record/thread_stacks.h"
#include "trace/raw_event.h"

namespace accelscope::record {

/// Belongs to one thread at a time, and passes to another when that thread ends. It lives in pages
/// that a fork wipes, which is how the forking thread learns that it is in a child.
struct ThreadState {
  bool ready;
  std::uint32_t thread_id;
  std::uint32_t announced_thread_id;  ///< The one that the current chunk's events belong to.
  StreamWriter writer;
  trace::RawEventCoder coder;
  ThreadState* next_idle;
  ThreadState* next_made;
  /// A block's contents are on their way to an address that no event has told of yet.
  std::atomic<bool> moving_block;
  ThreadStacks stacks;
};

/// Belongs to one process image, in pages that a fork wipes.
struct ProcessState {
  std::atomic<bool> opened;
  std::atomic<bool> in_gap;  ///< A `pause` has been written, and no `resume` yet.
  std::atomic<bool> had_gap;
  std::atomic<bool> torn_down;
  std::atomic<std::uint32_t> stream_count;
  std::int32_t pid;
  EventClock clock;
  ImageFile file;
  StackTables tables;
  SpinLock lock;  ///< Guards the changes of everything here, and of the facts.
  ThreadState* idle;
  ThreadState* made;  ///< All there are.
  ThreadState* next_to_check;
  /// A bit for each `trace::SearchReason` that the interpreter has yet to act on.
  std::atomic<std::uint32_t> wanted_searches;
  std::atomic<bool> hears_requests;  ///< It would notice `accelscope ctl DIR snapshot`.
  SiteWatch site_watch;
};

/// Lasts until exec. A forked child inherits it.
struct Recorder {
  enum class Phase : std::uint8_t { unstarted, starting, started, absent };

  std::atomic<Phase> phase{Phase::unstarted};
  trace::Settings settings{.host = trace::HostMode::off, .stacks = trace::StackMode::none};
  trace::ControlBlock* control = nullptr;
  ProcessState* process = nullptr;
  std::atomic<const Interpreter*> interpreter{nullptr};
  std::atomic<bool> watches_sites{false};    ///< The interpreter can search for holders.
  std::atomic<bool> searches_unasked{true};  ///< Else only on request, or when memory runs out.
  std::atomic<std::uintptr_t> interpreter_code{0};  ///< Any address in its library.
  /// The program's own last start or stop, coded like the control block's command that it
  /// overrides. It lapses when that command changes.
  std::atomic<std::uint64_t> own_command{UINT64_MAX};
  std::atomic<std::uint32_t> unloads{0};  ///< Changes when a library may have been unloaded.
  pthread_key_t exit_key = 0;
  PathText directory;

  [[nodiscard]] bool wants_events() const {
    const std::uint32_t command = trace::shared(control->command).load(std::memory_order_relaxed);
    const std::uint64_t own = own_command.load(std::memory_order_relaxed);
    return ((own >> 1U == command >> 1U ? own : command) & 1U) != 0;
  }
};

enum class Activity : std::uint8_t {
  program,
  forwarding,  ///< Inside a hooked function or the recorder's own use of libc.
  recording,
};

struct ThreadSlot {
  ThreadState* state = nullptr;
  Activity activity = Activity::program;
  bool exiting = false;
  bool calls_for_interpreter = false;  ///< As soon as this thread is done recording.
  bool may_start_thread = false;
  bool has_owner = false;
};

extern constinit Recorder the_recorder;

/// Any other TLS model may call malloc on first use.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local ThreadSlot this_thread;

}  // namespace accelscope::record
