#pragma once

#include <span>
#include <unordered_map>

#include "memory/pool.h"

namespace accelscope::memory {

/// The paths of the `nn.Module` objects, by address.
using ModuleNames = std::unordered_map<Address, StringId>;

/// Hands what the process said about its own blocks, by address alone, to the pools that have them.
class Searches {
 public:
  void add(std::span<Pool* const> pools, const trace::Event& event);

  [[nodiscard]] const ModuleNames& module_names() const { return module_names_; }

  /// Whether a search for holders ran out of time.
  [[nodiscard]] bool was_cut_short() const { return cut_short_; }
  [[nodiscard]] bool was_snapshot_cut_short() const { return snapshot_cut_short_; }

 private:
  friend struct Carrier;

  ModuleNames module_names_;
  trace::SearchReason reason_ = trace::SearchReason::survey;
  bool cut_short_ = false;
  bool snapshot_cut_short_ = false;
};

}  // namespace accelscope::memory
