#pragma once

#include <bitset>
#include <vector>

#include "kernel/ascendc/pipes.h"

namespace accelscope::kernel::ascendc {

/// The flags that the vendor's compiler puts in by itself: between `GetValue` or `SetValue` and the
/// instructions that use the same tensor. Like the compiler, it goes by whole buffers.
class AutoSync {
 public:
  explicit AutoSync(Pipes& pipes) : pipes_(pipes) {}

  void before_instruction(Actor actor, const check::access::Buffer& buffer, bool writes);
  void before_scalar(Site& site, const check::access::Buffer& buffer, bool writes);

 private:
  using PipeSet = std::bitset<pipe_names.size()>;

  /// A bit for each pipe that is not yet ordered with the scalar pipe about such an access.
  struct Unordered {
    PipeSet reads;
    PipeSet writes;

    [[nodiscard]] PipeSet against(bool is_write) const {
      return is_write ? reads | writes : writes;
    }
    void clear(PipeSet pipes) {
      reads &= ~pipes;
      writes &= ~pipes;
    }
  };

  struct Range {
    Address base;
    std::uint64_t size;
    Unordered of_pipes;
    Unordered of_scalar;
  };

  Range& range_of(const check::access::Buffer& buffer);
  /// Takes the pipes out of `side`, if they are in the way of that access.
  PipeSet settle(Unordered Range::* side, PipeSet candidates, const check::access::Buffer& buffer,
                 bool writes);

  Pipes& pipes_;
  std::vector<Range> ranges_;
};

}  // namespace accelscope::kernel::ascendc
