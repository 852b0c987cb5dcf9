#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "memory/ledger.h"
#include "trace/raw_reader.h"

namespace accelscope::memory {

/// Works out which of the host's live blocks no chain of pointers leads to.
///
/// It errs towards "reachable": any word that looks like a pointer into a block is one, and memory
/// that the ledger knows nothing about may be the program's.
class Reachability {
 public:
  /// `ledger` must be at the instant of the scan, and stay there while this is in use.
  explicit Reachability(const Ledger& ledger);

  /// False if the host pool has blocks that the ledger does not know and cannot allow for.
  [[nodiscard]] bool is_decidable() const { return host_ != nullptr; }

  void add(const trace::ScannedPointer& pointer);

  /// One `unreachable` event for each such block.
  std::vector<trace::Event> finish(std::uint64_t time);

 private:
  [[nodiscard]] std::optional<std::uint32_t> block_at(Address address) const;
  [[nodiscard]] bool is_programs_data(Address location) const;

  const Pool* host_ = nullptr;
  std::vector<const Pool*> others_;
  std::vector<PlacedBlock> blocks_;
  std::vector<Address> starts_;
  std::vector<bool> reached_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges_;
};

}  // namespace accelscope::memory
