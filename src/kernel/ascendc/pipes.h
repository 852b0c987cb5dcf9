#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kernel/ascendc/faults.h"

namespace accelscope::kernel::ascendc {

/// One hand-over from a pipe to another: a flag that is set once, and waited for once.
struct Event {
  Pipe from;
  Site* set_at = nullptr;                       ///< Null until the scalar pipe has come that far.
  std::optional<check::access::Signal> signal;  ///< Once `from` has.
};

/// The pipes of one core.
///
/// The scalar pipe runs the program, and puts each instruction into the line of the pipe that is to
/// run it. Here it runs at once, unless that pipe waits for an event that is set only later. So the
/// results are those of one order that the chip could take, and racecheck looks for the others.
///
/// An instruction comes after all that the scalar pipe had waited for when it issued it, but not
/// after the scalar pipe's own loads and stores.
class Pipes {
 public:
  explicit Pipes(Worker& worker);

  void issue(Pipe pipe, std::function<void()> instruction);
  void set(Site& site, const std::shared_ptr<Event>& event);
  void wait(Actor waiter, std::shared_ptr<Event> event);
  /// What `later` does from now on comes after what `earlier` has been given.
  void order(Pipe earlier, Actor later);
  void barrier(Pipe pipe);
  /// The scalar pipe has waited for another core's `signal`.
  void learn(check::access::Signal signal);
  /// Ends the launch if a pipe still waits. Only the scalar pipe could have let it go on.
  void finish();

  /// How many instructions there have been, and how many of those and of sets and waits.
  [[nodiscard]] std::uint64_t instructions() const { return instructions_; }
  [[nodiscard]] std::uint64_t steps() const { return steps_; }

 private:
  struct Step {
    std::function<void()> action;
    std::shared_ptr<Event> awaited;
    Site* site = nullptr;
    check::access::Signal issued_after{};
  };

  struct Line {
    std::deque<Step> steps;
    check::access::Signal acquired{};
  };

  void push(Pipe pipe, Step step);
  bool advance(Pipe pipe);
  void acquire(Pipe pipe, check::access::Signal signal);
  check::access::Signal release(Pipe pipe);

  Worker& worker_;
  bool orders_;
  std::array<Line, pipe_names.size()> lines_;
  check::access::Signal waited_{};  ///< All that the scalar pipe has waited for.
  check::access::Signal learned_{};
  std::uint64_t instructions_ = 0;
  std::uint64_t steps_ = 0;
};

}  // namespace accelscope::kernel::ascendc
