#pragma once

#include <map>
#include <unordered_map>
#include <utility>

#include "memory/history.h"
#include "memory/pool_track.h"
#include "memory/searches.h"
#include "symbols/origins.h"

namespace accelscope::memory {

/// Turns a catalog's stacks into the places and nodes of a history, as far as they are needed.
class HistoryNames {
 public:
  /// All must outlast it.
  HistoryNames(History& history, const symbols::Origins& origins, const ModuleNames& modules);

  /// The largest sites keep their stacks. The others are summed up by line and role.
  PoolHistory describe(PoolTrack::Record record, const Pool& pool);

 private:
  using Kind = History::Place::Kind;

  std::uint32_t place_of(FrameId id, bool is_own);
  std::uint32_t line_of(StackId stack);
  std::uint32_t node_of(StackId stack);
  std::uint32_t child_of(std::uint32_t parent, std::uint32_t place);

  History& history_;
  const symbols::Origins& origins_;
  const ModuleNames& modules_;
  std::map<std::pair<Kind, symbols::Origins::LineKey>, std::uint32_t> places_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> children_;
  std::unordered_map<StackId, std::uint32_t> nodes_;
};

}  // namespace accelscope::memory
