#include "kernel/ascendc/pipes.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace accelscope::kernel::ascendc {
namespace {

using check::access::Signal;

check::access::ThreadId thread_of(Pipe pipe) { return static_cast<check::access::ThreadId>(pipe); }

}  // namespace

Pipes::Pipes(Worker& worker) : worker_(worker), orders_(worker.wants(check::Tool::racecheck)) {
  for (const Pipe pipe : {Pipe::vector, Pipe::mte2, Pipe::mte3})
    worker.ordering().let_overlap(thread_of(pipe));
}

void Pipes::issue(Pipe pipe, std::function<void()> instruction) {
  ++instructions_;
  push(pipe, {.action = std::move(instruction)});
}

void Pipes::set(Site& site, const std::shared_ptr<Event>& event) {
  event->set_at = &site;
  push(event->from, {.action = [this, event] { event->signal = release(event->from); }});
}

void Pipes::wait(Actor waiter, std::shared_ptr<Event> event) {
  push(waiter.pipe, {.awaited = std::move(event), .site = &waiter.site});
  if (!lines_[index_of(Pipe::scalar)].steps.empty()) finish();
}

void Pipes::order(Pipe earlier, Actor later) {
  const auto event = std::make_shared<Event>(Event{earlier});
  set(later.site, event);
  wait(later, event);
}

void Pipes::barrier(Pipe pipe) {
  if (pipe == Pipe::all) {
    finish();
    worker_.pass_barrier();
  } else if (orders_ && pipe == Pipe::scalar) {
    waited_ = release(pipe);
  } else if (orders_) {
    push(pipe, {.action = [this, pipe] { worker_.ordering().drain(thread_of(pipe)); }});
  }
}

void Pipes::learn(Signal signal) {
  if (signal == Signal::none || std::exchange(learned_, signal) == signal) return;
  acquire(Pipe::scalar, signal);
  waited_ = worker_.ordering().join(waited_, signal);
}

void Pipes::finish() {
  std::vector<Pipe> stuck;
  for (std::size_t index = 0; index < lines_.size(); ++index) {
    if (!lines_[index].steps.empty()) stuck.push_back(static_cast<Pipe>(index));
  }
  if (stuck.empty()) return;

  // A wait that nothing sets is the cause of the others. Without one they form a ring.
  const auto wait_of = [&](Pipe pipe) -> const Step& {
    return lines_[index_of(pipe)].steps.front();
  };
  const auto unset = std::ranges::find_if(
      stuck, [&](Pipe pipe) { return wait_of(pipe).awaited->set_at == nullptr; });
  const Pipe blamed = unset != stuck.end() ? *unset : stuck.back();
  const Event& event = *wait_of(blamed).awaited;
  Misuse deadlock{
      FindingKind::deadlock,
      fmt::format("has pipe {} wait for ever for a flag that pipe {} {}", name_of(blamed),
                  name_of(event.from),
                  event.set_at == nullptr ? "does not set" : "sets only after a wait of its own"),
      "each `WaitFlag` needs a `SetFlag` of the same event and id that can run first; the first "
      "turn of a loop needs one before the loop"};
  if (event.set_at != nullptr) deadlock.related.push_back({"set", place_of(*event.set_at)});
  for (const Pipe pipe : stuck) {
    if (pipe != blamed) {
      deadlock.related.push_back(
          {fmt::format("pipe {} waits", name_of(pipe)), place_of(*wait_of(pipe).site)});
    }
  }
  give_up(worker_, *wait_of(blamed).site, std::move(deadlock));
}

void Pipes::push(Pipe pipe, Step step) {
  ++steps_;
  step.issued_after = waited_;
  lines_[index_of(pipe)].steps.push_back(std::move(step));
  for (bool has_moved = advance(pipe); has_moved;) {
    has_moved = false;
    for (std::size_t index = 0; index < lines_.size(); ++index)
      has_moved |= advance(static_cast<Pipe>(index));
  }
}

bool Pipes::advance(Pipe pipe) {
  Line& line = lines_[index_of(pipe)];
  bool has_moved = false;
  for (; !line.steps.empty(); line.steps.pop_front(), has_moved = true) {
    const Step& step = line.steps.front();
    if (step.awaited && !step.awaited->signal) break;
    if (std::exchange(line.acquired, step.issued_after) != step.issued_after)
      acquire(pipe, step.issued_after);
    if (orders_) worker_.ordering().next_instruction();
    if (step.action) {
      step.action();
      continue;
    }
    acquire(pipe, *step.awaited->signal);
    if (orders_ && pipe == Pipe::scalar)
      waited_ = worker_.ordering().join(waited_, *step.awaited->signal);
  }
  return has_moved;
}

void Pipes::acquire(Pipe pipe, Signal signal) {
  if (orders_) worker_.ordering().acquire(thread_of(pipe), signal);
}

Signal Pipes::release(Pipe pipe) {
  return orders_ ? worker_.ordering().release(thread_of(pipe)) : Signal::none;
}

}  // namespace accelscope::kernel::ascendc
