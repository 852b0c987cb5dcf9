#pragma once

// Keeps NVIDIA's toolkit out of a build, whether or not the machine has it.

#include <string_view>

#include "kernel/driver/toolchain.h"

namespace accelscope::kernel {

/// Whether the toolkit's own headers are there. They would hide ours.
bool has_toolkit_headers(const Path& directory);

/// By its name after `-l`.
bool is_toolkit_library(std::string_view name);

/// Fills `directory` with stand-ins for the headers of what `cc` lacks, each an error that names
/// the feature. Returns the flags that have Clang find them, which must precede the user's.
Result<Words> write_refused_headers(const Path& directory);

/// What is unsupported, where Clang's own `errors` do not say so.
std::vector<std::string_view> features_behind(std::string_view errors);

/// Takes the toolkit's directories out of `CPATH`, which Clang searches before our headers.
void hide_toolkit_from_environment();

}  // namespace accelscope::kernel
