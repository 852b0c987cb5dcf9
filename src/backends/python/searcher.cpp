// The main thread searches between two bytecodes, in a pending call: that comes at once, so a local
// of a function that is about to return is still there. But a main thread that sleeps or waits runs
// no pending calls, so a thread of ours listens too, from the first large allocation after the
// imports.

#include "backends/python/searcher.h"

#include <linux/futex.h>
#include <sched.h>

#include <csignal>

#include "backends/python/frames.h"
#include "backends/python/search.h"
#include "record/recorder.h"

namespace accelscope::python {
namespace {

using record::system_call;
using record::the_recorder;
using trace::SearchReason;
using trace::shared;

constexpr std::uint64_t millisecond = 1'000'000;

enum class Listener : std::uint8_t { none, changing, idle, busy };

/// A forked child starts afresh.
struct State {
  std::atomic<bool> call_pending;
  std::atomic<bool> searching;
  std::atomic<Listener> listener;
  std::atomic<bool> must_stop;
  pthread_t thread;
  std::atomic<std::int32_t> thread_id;
  std::uint32_t snapshots_served;
  std::uint64_t started;
  std::uint64_t spent;
  std::uint32_t failures;
  std::atomic<std::uint64_t> resting_until;
};

State* state() {
  static constinit std::atomic<State*> pages{nullptr};
  return record::map_once(pages, record::map_process_pages);
}

std::uint64_t now() { return trace::nanoseconds_of(CLOCK_MONOTONIC); }
bool is_running() { return api.is_initialized() != 0 && api.is_finalizing() == 0; }
constexpr std::uint32_t bit(SearchReason reason) { return 1U << static_cast<unsigned>(reason); }

bool has_work() {
  return the_recorder.process->wanted_searches != 0 && now() >= state()->resting_until;
}

void ring_bell() {
  ++shared(the_recorder.control->bell);
  system_call(SYS_futex, &the_recorder.control->bell, FUTEX_WAKE, INT32_MAX);
}

/// Searches that nobody asked for may take 1.5 s and 1% of the run between them. After that each is
/// brief. One fruitless search can use all of that up, so the brief ones have a little in reserve
/// before each is followed by a rest.
void search(bool requested) {
  State& own = *state();
  if (own.searching.exchange(true)) return;
  record::ProcessState& process = *the_recorder.process;
  const std::uint64_t start = now();
  if (own.started == 0) own.started = start;
  const std::uint32_t wanted = process.wanted_searches.exchange(0);
  // A loop that looks for the largest batch fails again and again.
  const bool failed = (wanted & bit(SearchReason::out_of_memory)) != 0;
  const bool urgent = requested || (failed && own.failures++ < 2);
  const std::uint64_t allowance = 1500 * millisecond + (start - own.started) / 100;
  const std::uint64_t left = allowance - std::min(allowance, own.spent);
  const std::uint64_t most = record::settings().search_milliseconds * millisecond;

  SearchOrder order{
      .reason = failed ? SearchReason::out_of_memory : SearchReason::growth,
      .with_survey = requested || failed || (wanted & bit(SearchReason::survey)) != 0,
      .nanoseconds = urgent ? most : std::min(most, std::max(left, 30 * millisecond))};
  if (requested) order.reason = SearchReason::request;
  const std::uint64_t clock_before = search_clock();
  if (record::is_recording()) search_heap(order);

  constexpr std::uint64_t reserve = 400 * millisecond;
  const std::uint64_t took = search_clock() - clock_before;
  if (!urgent) own.spent += took;
  if (!urgent && own.spent >= allowance + reserve)
    own.resting_until = now() + 100 * std::min(took, 100 * millisecond);
  own.searching = false;
}

void search_with_gil(bool requested) {
  // Holders in autograd's graph can be read only between backward passes.
  constexpr timespec nap{.tv_sec = 0, .tv_nsec = 10 * millisecond};
  for (int tries_left = 100; tries_left >= 0 && is_running(); --tries_left) {
    const int gil = api.take_gil();
    const bool ready = tries_left == 0 || (!is_backward_running() && !state()->searching);
    if (ready && (requested || has_work())) search(requested);
    api.release_gil(gil);
    if (ready) return;
    system_call(SYS_nanosleep, &nap, nullptr);
  }
}

/// A child that was forked on another thread than the main one ends by that thread returning, and
/// so only once no other is left.
bool is_last_thread() {
  std::array<char, 512> buffer{};
  std::string_view stat(
      buffer.data(),
      record::Descriptor("/proc/self/stat", O_RDONLY).read_at(0, buffer.data(), buffer.size()));
  stat.remove_prefix(stat.rfind(')') + 1);
  if (!stat.starts_with(" Z")) return false;
  constexpr int fields_before_threads = 18;
  for (int field = 0; field < fields_before_threads; ++field)
    stat.remove_prefix(stat.find(' ') + 1);
  return stat.starts_with("2 ");  // The first thread counts even when it has ended.
}

void* listen(void* /*unused*/) {
  State& own = *state();
  trace::ControlBlock& control = *the_recorder.control;
  own.thread_id = record::thread_id();
  while (!own.must_stop && is_running() && !is_last_thread()) {
    const std::uint32_t bell = shared(control.bell);
    const std::uint32_t asked = shared(control.snapshots_asked);
    const bool requested = asked != own.snapshots_served;
    Listener idle = Listener::idle;
    if ((requested || has_work()) && own.listener.compare_exchange_strong(idle, Listener::busy)) {
      own.snapshots_served = asked;
      if (requested) ++shared(control.snapshots_begun);
      search_with_gil(requested);
      if (requested) ++shared(control.snapshots_ended);
      own.listener = Listener::idle;
    }
    // Waking now and then lets it end with the interpreter.
    const timespec patience{.tv_sec = idle == Listener::idle ? 1 : 0, .tv_nsec = millisecond};
    if (!own.must_stop) system_call(SYS_futex, &control.bell, FUTEX_WAIT, bell, &patience);
  }
  return nullptr;
}

void listen_again_after_fork() { attend(false); }

void start_listening() {
  static constinit std::atomic<bool> knows_of_forks{false};
  State& own = *state();
  Listener none = Listener::none;
  if (!own.listener.compare_exchange_strong(none, Listener::changing)) return;
  the_recorder.process->hears_requests = true;
  // Python warns of a fork with threads, so there must be none of ours then.
  if (!knows_of_forks.exchange(true))
    pthread_atfork(stop_listening, listen_again_after_fork, nullptr);
  own.snapshots_served = shared(the_recorder.control->snapshots_asked);
  own.must_stop = false;
  // The thread inherits this mask, and so takes none of the program's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = pthread_create(&own.thread, nullptr, listen, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return;
  pthread_setname_np(own.thread, "accelscope");
  own.listener = Listener::idle;
}

int on_pending_call(void* /*unused*/) {
  if (state() == nullptr) return 0;
  state()->call_pending = false;
  if (!is_running()) return 0;
  record::ProcessState& process = *the_recorder.process;
  if (is_importing()) {
    if ((process.wanted_searches.fetch_and(~bit(SearchReason::growth)) &
         bit(SearchReason::growth)) != 0) {
      process.site_watch.dismiss();
    }
    return 0;
  }
  if (has_work()) search(false);
  start_listening();
  return 0;
}

}  // namespace

void attend(bool may_start_thread) {
  State* own = state();
  if (own == nullptr || !is_running()) return;
  record::ProcessState& process = *the_recorder.process;
  if ((process.wanted_searches & bit(SearchReason::out_of_memory)) != 0 && own->failures < 2)
    own->resting_until = 0;
  if (process.hears_requests && !has_work()) return;
  if (!own->call_pending.exchange(true) && api.add_pending_call(on_pending_call, nullptr) != 0)
    own->call_pending = false;
  if (record::thread_id() == process.pid) return;
  if (may_start_thread) start_listening();
  if (has_work()) ring_bell();
}

void stop_listening() {
  State* own = the_recorder.process->hears_requests ? state() : nullptr;
  Listener idle = Listener::idle;
  if (own == nullptr || !own->listener.compare_exchange_strong(idle, Listener::changing)) return;
  own->must_stop = true;
  ring_bell();
  pthread_join(own->thread, nullptr);
  // The kernel counts the thread for a moment after the join, and after it can no longer be found.
  constexpr timespec nap{.tv_sec = 0, .tv_nsec = 100'000};
  bool found = true;
  for (int tries = 0; found && tries < 10'000; ++tries) {
    found = system_call(SYS_tgkill, record::process_id(), own->thread_id.load(), 0) == 0;
    system_call(SYS_nanosleep, &nap, nullptr);
  }
  own->listener = Listener::none;
  the_recorder.process->hears_requests = false;
}

}  // namespace accelscope::python

// The kernel refuses some of these to a process with threads.
extern "C" {

ACCELSCOPE_EXPORT int unshare(int flags) noexcept {
  static constinit accelscope::record::Next<int(int)> real("unshare");
  if (accelscope::record::start()) accelscope::python::stop_listening();
  return real(flags);
}

ACCELSCOPE_EXPORT int setns(int fd, int nstype) noexcept {
  static constinit accelscope::record::Next<int(int, int)> real("setns");
  if (accelscope::record::start()) accelscope::python::stop_listening();
  return real(fd, nstype);
}
}
