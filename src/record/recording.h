#pragma once

#include "record/recorder.h"
#include "trace/event.h"

namespace accelscope::record {

/// The calling thread's turn at writing events. It is false when nothing should be written.
///
///     if (Recording recording; recording) recording.write({...});
///
/// Events are ordered by their timestamps alone, so the rule for hooks is: write an acquisition
/// after the real call, and a release before it. No thread can then be seen to get an address
/// before another gave it up.
class Recording {
 public:
  [[gnu::always_inline]] Recording() : thread_(this_thread.state) {
    if (activity_.interrupts_recorder() || thread_ == nullptr || !thread_->ready ||
        !is_business_as_usual()) [[unlikely]] {
      prepare();
    }
  }

  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  Recording(Recording&&) = delete;
  Recording& operator=(Recording&&) = delete;

  [[gnu::always_inline]] ~Recording() {
    if ((this_thread.exiting || this_thread.calls_for_interpreter) &&
        !activity_.interrupts_recorder()) [[unlikely]] {
      finish();
    }
  }

  explicit operator bool() const { return thread_ != nullptr; }

  [[nodiscard]] static Definitions& definitions() {
    return the_recorder.process->tables.definitions;
  }

  [[gnu::always_inline]] StackId stack(const StackRequest& request) {
    const StackId stack = thread_->stacks.capture(
        request, settings().stacks, the_recorder.interpreter.load(std::memory_order_acquire),
        the_recorder.process->tables);
    return this_thread.has_owner && !request.freeing ? with_owner(stack) : stack;
  }

  [[nodiscard]] static FrameId frame_at(std::uintptr_t return_address) {
    return the_recorder.process->tables.code.frame_at(return_address);
  }

  std::span<const NativeStack::Frame> native_frames(const CallSite& site) {
    return thread_->stacks.native_frames(site, the_recorder.process->tables);
  }

  [[gnu::always_inline]] bool returns_through(const CallSite& site, const std::uintptr_t* slot) {
    return thread_->stacks.returns_through(site, slot, the_recorder.process->tables);
  }

  /// Stamps `event` with the time and the thread, and commits it.
  [[gnu::always_inline]] void write(trace::Event event) {
    StreamWriter& writer = thread_->writer;
    if (!writer.fits(trace::RawEventCoder::max_bytes) ||
        thread_->announced_thread_id != thread_->thread_id) [[unlikely]] {
      if (!announce_thread()) return;
    }
    event.time = the_recorder.process->clock.stamp(thread_, settings().clock);
    writer.commit(thread_->coder.put(writer.cursor(), event));
    if (the_recorder.watches_sites.load(std::memory_order_relaxed)) watch(event);
  }

  /// For an event that completes the thread's last one. It takes that one's time, which is quicker.
  [[gnu::always_inline]] void append(const trace::Event& event) {
    StreamWriter& writer = thread_->writer;
    if (!writer.fits(trace::RawEventCoder::max_bytes) ||
        thread_->announced_thread_id != thread_->thread_id) [[unlikely]] {
      return write(event);
    }
    writer.commit(thread_->coder.put(writer.cursor(), event));
  }

  /// Hides a cache miss of the event that is about to be written for `address` behind its stack.
  static void prepare_for(Address address) { the_recorder.process->site_watch.prefetch(address); }

  /// Has the interpreter's heap searched soon.
  static void want_search(trace::SearchReason reason);

  void sample_resident_size();

  static void release_thread_state();

 private:
  [[gnu::always_inline]] static bool is_business_as_usual() {
    const ProcessState& process = *the_recorder.process;
    return process.file.is_writable() && the_recorder.wants_events() &&
           !process.in_gap.load(std::memory_order_acquire) && !teardown_is_due();
  }

  [[gnu::always_inline]] static bool teardown_is_due() {
    return is_tearing_down() && !the_recorder.process->torn_down.load(std::memory_order_acquire);
  }

  [[gnu::always_inline]] static void watch(const trace::Event& event) {
    using trace::EventKind;
    ProcessState& process = *the_recorder.process;
    if (event.kind == EventKind::allocate || event.kind == EventKind::map) {
      const bool is_arena = event.kind == EventKind::map && event.value == trace::arena_bytes;
      if (process.site_watch.add(event.address, event.value,
                                 is_arena ? SiteWatch::arenas : event.stack)) {
        want_search(trace::SearchReason::growth);
      }
      // An allocator may map memory under its own lock, and starting a thread allocates.
      this_thread.may_start_thread = event.kind == EventKind::allocate;
      if (this_thread.may_start_thread && event.value >= trace::large_block_bytes &&
          !process.hears_requests) {
        this_thread.calls_for_interpreter = true;
      }
    } else if (event.kind == EventKind::free || event.kind == EventKind::release ||
               event.kind == EventKind::unmap) {
      process.site_watch.remove(event.address);
    } else if (event.kind == EventKind::out_of_memory) {
      want_search(trace::SearchReason::out_of_memory);
    }
  }

  static StackId with_owner(StackId stack);
  static void finish();
  void prepare();
  void write_transitions(ProcessState& process, bool wanted);
  bool announce_thread();

  ScopedActivity activity_{Activity::recording};
  ThreadState* thread_;
};

/// The destructor of `Recorder::exit_key`.
void on_thread_exit(void* value);

}  // namespace accelscope::record
