#pragma once

// Which code is not the user's own.

#include <string_view>

namespace accelscope::symbols {

/// Installed packages, the standard libraries, system headers, and code that PyTorch generates.
bool is_library_source(std::string_view file);

/// accelscope's own header and Python package, which are of no interest even as a library.
bool is_api_source(std::string_view file);

/// Whether it only passes a script's calls on, leaving the script to free what they return.
bool is_thin_binding(std::string_view module);

/// `interpreter` is the path of the process's Python executable or library, if it has one.
bool is_library_module(std::string_view module, std::string_view interpreter);

}  // namespace accelscope::symbols
