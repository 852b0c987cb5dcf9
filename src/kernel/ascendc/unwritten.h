#pragma once

#include <map>
#include <vector>

#include "kernel/ascendc/faults.h"
#include "kernel/ascendc/values.h"

namespace accelscope::kernel::ascendc {

/// Follows unwritten bytes through a core's instructions.
///
/// Correct kernels copy and compute whole blocks and tiles whose ends mean nothing, so a read of
/// such bytes is no fault by itself. What is computed from them stays unwritten, and remembers the
/// read. That is reported once the result is used.
class Unwritten {
 public:
  explicit Unwritten(Worker& worker);

  /// `values` got `bytes` at `position` from `address`, in `part` of `whole`.
  struct Stretch {
    Allocation& whole;
    Allocation& part;
    Address address;
    std::uint64_t bytes;
    std::uint64_t position;
  };

  void read(Actor actor, const Stretch& stretch, Values& values);
  /// After the checker has marked the stretch as written.
  void wrote(const Stretch& stretch, const Values& values);
  /// The scalar pipe is about to read the stretch. That is reported here, and not once more.
  void use(Actor actor, const Stretch& stretch);
  /// `how` is the role of that place in the finding.
  void report_use(Site& site, const char* how, Origin origin);

 private:
  Origin origin_for(Actor actor, const Stretch& stretch, std::uint64_t unwritten);

  Worker& worker_;
  bool follows_;
  std::vector<check::Fault> reads_;  ///< By origin, from 1.
  std::map<std::pair<Site*, Address>, Origin> known_reads_;
  /// Of the chip's bytes. They count only while a byte is unwritten.
  std::map<const Allocation*, std::vector<Origin>> origins_;
};

}  // namespace accelscope::kernel::ascendc
