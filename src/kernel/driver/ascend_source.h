#pragma once

#include <map>
#include <string>
#include <string_view>

namespace accelscope::kernel {

/// Turns preprocessed Ascend C into what Clang's CUDA mode accepts. Lines keep their numbers.
std::string adapt_ascend_source(std::string_view text);

/// The `aclrtlaunch_KERNEL.h` headers that a source names, which the vendor's build would have
/// written: each one's text, by its name.
std::map<std::string, std::string> launch_headers_for(std::string_view source);

}  // namespace accelscope::kernel
