#pragma once

#include <optional>
#include <vector>

#include "trace/event.h"

namespace accelscope::memory {

/// Decides where steps end, from the best source that the program has.
class Steps {
 public:
  struct Change {
    bool restarted = false;  ///< A better source has turned up, and the steps so far are void.
    bool ended = false;      ///< Step `completed()` has just ended.
  };

  /// For steps, and the begins and ends of ranges.
  Change add(const trace::Event& event);

  [[nodiscard]] std::uint64_t completed() const { return completed_; }
  [[nodiscard]] std::uint64_t begun() const { return completed_ + (open_ ? 1 : 0); }
  [[nodiscard]] std::optional<trace::StepSource> source() const { return source_; }

 private:
  friend struct Carrier;

  struct OpenRange {
    std::uint32_t thread = 0;
    std::optional<std::uint64_t> range;
  };

  bool add_optimizer_step(StackId stack);

  std::optional<trace::StepSource> source_;
  std::uint64_t completed_ = 0;
  std::optional<OpenRange> open_;
  StackId leading_optimizer_ = StackId::none;
  std::vector<StackId> other_optimizers_;  ///< Since the leading one's last step.
};

}  // namespace accelscope::memory
