#pragma once

#include <compare>
#include <deque>
#include <map>
#include <memory>

#include "kernel/ascendc/pipes.h"

namespace accelscope::kernel::ascendc {

struct Flag {
  Pipe from;
  Pipe to;
  std::int32_t id;

  auto operator<=>(const Flag&) const = default;
};

/// Pairs a core's `SetFlag`s with its `WaitFlag`s, in the program's order.
class Flags {
 public:
  Flags(Worker& worker, Pipes& pipes) : worker_(worker), pipes_(pipes) {}

  void set(Site& site, Flag flag);
  void wait(Site& site, Flag flag);

  /// The lowest id between those pipes that nobody keeps.
  std::int32_t find(Site& site, Pipe from, Pipe to, bool keeps);
  void give_back(Site& site, Flag flag);
  void give_all_back();

  void report_unpaired();

 private:
  struct State {
    std::deque<std::shared_ptr<Event>> sets;   ///< That have no wait yet.
    std::deque<std::shared_ptr<Event>> waits;  ///< That have no set yet.
    bool is_kept = false;
  };

  /// A set and its wait with nothing between them.
  struct Pair {
    Flag flag;
    Site* set;
    Site* wait;
    std::uint64_t step;
  };

  State& state_of(Site& site, Flag flag);
  void note_pair(Pair pair);

  Worker& worker_;
  Pipes& pipes_;
  std::map<Flag, State> states_;
  std::uint64_t last_set_step_ = 0;
  Flag last_set_{};
  std::optional<Pair> last_pair_;
};

}  // namespace accelscope::kernel::ascendc
