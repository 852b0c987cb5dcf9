#include "record/recording.h"

#include <cerrno>
#include <utility>

#include "base/statm.h"
#include "record/annotations.h"

namespace accelscope::record {
namespace {

using trace::EventKind;

/// A thread whose first event comes after its destructors have run never gives its state back.
ThreadState* find_abandoned_state(ProcessState& process) {
  constexpr std::uint32_t most_tries = 32;
  for (std::uint32_t tries = std::min(process.stream_count.load(), most_tries); tries != 0;
       --tries) {
    ThreadState* state = process.next_to_check != nullptr ? process.next_to_check : process.made;
    process.next_to_check = state->next_made;
    if (system_call(SYS_tgkill, process.pid, state->thread_id, 0) == -ESRCH) return state;
  }
  return nullptr;
}

ThreadState* take_state(ProcessState& process) {
  const std::lock_guard guard(process.lock);
  ThreadState* state = process.idle != nullptr
                           ? std::exchange(process.idle, process.idle->next_idle)
                           : find_abandoned_state(process);
  if (state == nullptr) {
    state = static_cast<ThreadState*>(map_process_pages(sizeof(ThreadState)));
    if (state == nullptr) return nullptr;
    state->writer.open(process.file, trace::first_event_stream + process.stream_count++);
    state->ready = true;
    state->next_made = std::exchange(process.made, state);
  }
  const auto id = static_cast<std::uint32_t>(thread_id());
  // Ids are reused, so only a thread that borrows its state again and again is known to be the
  // same.
  if (std::exchange(state->thread_id, id) != id || !this_thread.exiting)
    state->stacks.change_thread();
  return state;
}

ThreadState* own_thread_state(ProcessState& process) {
  if (this_thread.state != nullptr && this_thread.state->ready) return this_thread.state;
  ThreadState* state = take_state(process);
  if (state == nullptr) {
    process.file.stop(ENOMEM);
    return nullptr;
  }
  this_thread.state = state;
  if (!this_thread.exiting) forward(pthread_setspecific, the_recorder.exit_key, &the_recorder);
  return state;
}

}  // namespace

void Recording::prepare() {
  thread_ = nullptr;
  if (!start()) return;
  const bool wanted = the_recorder.wants_events();
  if (activity_.interrupts_recorder()) {
    trace::RawHeader* header = the_recorder.process->file.header();
    if (wanted && header != nullptr) trace::shared(header->lost_events).fetch_add(1);
    return;
  }
  ProcessState& process = open_process();
  if (!process.file.is_writable() || (!wanted && process.in_gap)) return;
  thread_ = own_thread_state(process);
  if (thread_ == nullptr) return;
  write_transitions(process, wanted);
  if (!wanted) thread_ = nullptr;
}

/// Each flag changes after its event is written, so a thread that sees the flag is stamped later.
void Recording::write_transitions(ProcessState& process, bool wanted) {
  const std::lock_guard guard(process.lock);
  if (process.in_gap == wanted) {
    if (!wanted) sample_resident_size();
    write({.kind = wanted ? EventKind::resume : EventKind::pause});
    process.had_gap = true;
    process.in_gap = !wanted;
  }
  if (wanted && teardown_is_due()) {
    sample_resident_size();
    write({.kind = EventKind::teardown});
    process.torn_down = true;
  }
}

bool Recording::announce_thread() {
  StreamWriter& writer = thread_->writer;
  constexpr std::size_t bytes = 2 * trace::RawEventCoder::max_bytes;
  if (!writer.fits(bytes)) {
    if (!writer.start_chunk(bytes)) return false;
    thread_->coder = {};
    the_recorder.process->clock.claim(thread_);
  }
  writer.commit(thread_->coder.put(
      writer.cursor(), {.value = thread_->thread_id, .kind = trace::RawEventCoder::thread_switch}));
  thread_->announced_thread_id = thread_->thread_id;
  return true;
}

void Recording::want_search(trace::SearchReason reason) {
  if (!the_recorder.watches_sites) return;
  if (!the_recorder.searches_unasked && reason != trace::SearchReason::out_of_memory) return;
  the_recorder.process->wanted_searches |= 1U << static_cast<unsigned>(reason);
  this_thread.calls_for_interpreter = true;
}

StackId Recording::with_owner(StackId stack) {
  return definitions().on_top_of(
      stack, definitions().context_frame(trace::FrameKind::owner, current_owner()));
}

void Recording::finish() {
  const bool called_for = std::exchange(this_thread.calls_for_interpreter, false);
  if (this_thread.exiting) return release_thread_state();
  const Interpreter* interpreter = the_recorder.interpreter.load(std::memory_order_acquire);
  if (!called_for || interpreter == nullptr) return;
  // What this allocates is recorded like anything else, since others will free it.
  const int saved_errno = errno;
  const ScopedActivity activity(Activity::program);
  interpreter->attend(this_thread.may_start_thread);
  errno = saved_errno;
}

void Recording::sample_resident_size() {
  std::array<char, 128> text{};
  const std::size_t bytes =
      Descriptor("/proc/self/statm", O_RDONLY).read_at(0, text.data(), text.size());
  if (const auto size = parse_statm({text.data(), bytes})) {
    write({.address = size->file_backed, .value = size->total, .kind = EventKind::resident});
  }
}

void Recording::release_thread_state() {
  ThreadState* state = std::exchange(this_thread.state, nullptr);
  if (state == nullptr || !state->ready) return;
  ProcessState& process = *the_recorder.process;
  const std::lock_guard guard(process.lock);
  state->next_idle = std::exchange(process.idle, state);
}

void on_thread_exit(void* /*value*/) {
  // Other destructors, and libc itself, still free memory after this. Each of those calls borrows
  // a state and gives it back.
  this_thread.exiting = true;
  {
    const ScopedActivity activity(Activity::recording);
    Recording::release_thread_state();
  }
  forward([] { tell_backends(&Backend::on_thread_exit); });
}

}  // namespace accelscope::record
