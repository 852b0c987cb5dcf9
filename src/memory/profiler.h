#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "memory/ledger.h"
#include "memory/profile.h"

namespace accelscope::memory {

/// Follows one process through its ledger, and makes its profile.
class Profiler {
 public:
  /// Both must outlast it, and it must outlast the ledger's last event.
  Profiler(const trace::ProcessReader& process, Ledger& ledger);

  /// Just before the ledger applies it.
  void add(const trace::Event& event);

  /// After the ledger has finished.
  [[nodiscard]] Profile finish(const std::vector<std::string>& own_paths) const;

 private:
  /// The arenas from one stack, which may have made other blocks too.
  struct Arenas : Tally {
    Usage at_end;
  };

  struct Watch {
    std::vector<std::pair<StackId, std::uint64_t>> operations;
    bool has_more_operations = false;
    std::optional<StackId> newest;
    std::set<StackId> segments;
    std::unordered_map<Address, StackId> live_arenas;
    std::map<StackId, Arenas> arenas;
  };

  void enter(const Pool& pool, Watch& watch, Address address, std::uint64_t size, StackId stack);
  void count_arena(const Pool& pool, Arenas& arenas, bool entered) const;
  void note_reserve(const trace::Event& event);
  [[nodiscard]] bool has_ended() const;
  [[nodiscard]] PoolProfile finish(const Pool& pool, const Watch& watch,
                                   const symbols::Origins& origins) const;

  const trace::ProcessReader& process_;
  const Ledger& ledger_;
  bool python_;
  std::map<const Pool*, Watch> watches_;
  trace::EventKind current_{};
  std::optional<trace::StepSource> step_source_;
  bool torn_down_ = false;
};

}  // namespace accelscope::memory
