#include "kernel/ascendc/flags.h"

#include <fmt/format.h>

#include <utility>

namespace accelscope::kernel::ascendc {
namespace {

constexpr std::int32_t flag_ids = 8;

std::string words_for(Flag flag) {
  return fmt::format("flag {} of {}_{}", flag.id, name_of(flag.from), name_of(flag.to));
}

std::shared_ptr<Event> take_first(std::deque<std::shared_ptr<Event>>& events) {
  std::shared_ptr<Event> first = std::move(events.front());
  events.pop_front();
  return first;
}

}  // namespace

Flags::State& Flags::state_of(Site& site, Flag flag) {
  const auto is_one_pipe = [](Pipe pipe) { return pipe <= Pipe::fix && pipe != Pipe::all; };
  if (flag.id < 0 || flag.id >= flag_ids || !is_one_pipe(flag.from) || !is_one_pipe(flag.to)) {
    give_up(worker_, site,
            {FindingKind::out_of_bounds,
             fmt::format("uses a flag with id {} that the chip does not have", flag.id),
             "from one pipe to another there are flags 0 to 7"});
  }
  return states_[flag];
}

void Flags::set(Site& site, Flag flag) {
  State& state = state_of(site, flag);
  if (!state.waits.empty()) return pipes_.set(site, take_first(state.waits));
  if (!state.sets.empty()) {
    report(worker_, site,
           {FindingKind::unpaired_flag,
            fmt::format("sets {} again before any `WaitFlag` for it", words_for(flag)),
            "a flag is one bit, so the second set may be lost or hang the core: give it another id",
            Severity::error,
            {{"set before", place_of(*state.sets.back()->set_at)}}});
  }
  pipes_.set(site, state.sets.emplace_back(std::make_shared<Event>(Event{flag.from})));
  last_set_ = flag;
  last_set_step_ = pipes_.steps();
}

void Flags::wait(Site& site, Flag flag) {
  State& state = state_of(site, flag);
  if (state.sets.empty()) {
    return pipes_.wait({site, flag.to},
                       state.waits.emplace_back(std::make_shared<Event>(Event{flag.from})));
  }
  std::shared_ptr<Event> event = take_first(state.sets);
  if (last_set_ == flag && last_set_step_ == pipes_.steps())
    note_pair({flag, event->set_at, &site, last_set_step_});
  pipes_.wait({site, flag.to}, std::move(event));
}

void Flags::note_pair(Pair pair) {
  const std::optional<Pair> last = std::exchange(last_pair_, pair);
  // The scalar pipe's work is not counted in steps. An idle turn of a loop, and the flags that
  // prime one, look like a repeat too.
  if (!last || last->flag != pair.flag || last->step + 2 != pair.step || last->wait == pair.wait ||
      last->set == pair.set || pipes_.instructions() == 0 || pair.flag.from == Pipe::scalar ||
      pair.flag.to == Pipe::scalar) {
    return;
  }
  report(worker_, *pair.set,
         {FindingKind::unpaired_flag,
          fmt::format("makes a redundant set and wait of {}: it has just made the same, with no "
                      "instruction in between",
                      words_for(pair.flag)),
          "remove one pair, or see whether one of them should name other pipes",
          Severity::warning,
          {{"set before", place_of(*last->set)}}});
}

std::int32_t Flags::find(Site& site, Pipe from, Pipe to, bool keeps) {
  for (std::int32_t id = 0; id < flag_ids; ++id) {
    State& state = states_[{from, to, id}];
    if (state.is_kept) continue;
    state.is_kept = keeps;
    return id;
  }
  give_up(worker_, site,
          {FindingKind::out_of_bounds,
           fmt::format("has taken all {} flags of {}_{}", flag_ids, name_of(from), name_of(to)),
           "call `ReleaseEventID` for each `AllocEventID`"});
}

void Flags::give_back(Site& site, Flag flag) { state_of(site, flag).is_kept = false; }

void Flags::give_all_back() {
  for (auto& [flag, state] : states_) state.is_kept = false;
}

void Flags::report_unpaired() {
  for (const auto& [flag, state] : states_) {
    if (state.sets.empty()) continue;
    report(worker_, *state.sets.back()->set_at,
           {FindingKind::unpaired_flag,
            fmt::format("sets {}, and ends without a `WaitFlag` for it", words_for(flag)),
            "the flag stays set, so the next kernel's wait passes too early; the last turn of a "
            "loop needs a wait after the loop"});
  }
}

}  // namespace accelscope::kernel::ascendc
