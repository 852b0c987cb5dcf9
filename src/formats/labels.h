#pragma once

#include <string>

#include "trace/process.h"

namespace accelscope::formats {

/// "python (pid 71, torchrun rank 3, on node2)", with the parts that are known.
std::string process_label(const trace::ProcessInfo& process);

/// "host", "torch.cuda:1".
std::string pool_label(const trace::PoolInfo& pool);

}  // namespace accelscope::formats
