#pragma once

#include <memory>
#include <span>

#include "memory/history.h"
#include "memory/ledger.h"

namespace accelscope::memory {

/// Follows one process through its ledger, and makes its history. Its size follows the live set.
class Historian {
 public:
  /// Before the ledger's first event. It must outlast the last.
  explicit Historian(Ledger& ledger);
  Historian(const Historian&) = delete;
  Historian& operator=(const Historian&) = delete;
  Historian(Historian&&) = delete;
  Historian& operator=(Historian&&) = delete;
  ~Historian();

  /// Just before the ledger applies the first of them. The rest only tell what to fetch ahead.
  void add(std::span<const trace::Event> coming);

  /// Once, after the ledger has finished.
  [[nodiscard]] History finish(const symbols::Origins& origins);

 private:
  struct Tracks;

  void note_steps();

  const Ledger& ledger_;
  std::unique_ptr<Tracks> tracks_;
  std::vector<History::StepEnd> steps_;
  std::uint64_t step_stride_ = 1;
  std::uint64_t completed_steps_;
  std::optional<trace::StepSource> step_source_;
};

}  // namespace accelscope::memory
