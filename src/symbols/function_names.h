#pragma once

#include <string>
#include <string_view>

namespace accelscope::symbols {

/// A C++ function without its template arguments and parameters, which can run to pages.
std::string without_signature(std::string_view function);

/// Whether a demangled name is of C++'s own library, which a program may have compiled into it.
bool is_standard_function(std::string_view function);

}  // namespace accelscope::symbols
