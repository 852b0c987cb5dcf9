#pragma once

#include <span>

#include "backends/ascend/check/kernel_file.h"
#include "base/result.h"

namespace accelscope::ascend {

struct Signature {
  std::uint64_t skipped_slots = 0;
  std::vector<Parameter> parameters;
};

/// The words that `rtSetExceptionExtInfo` is given before a launch.
Result<Signature> parse_size_info(std::span<const std::uint64_t> words);

}  // namespace accelscope::ascend
