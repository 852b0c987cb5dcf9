#pragma once

// How `cc` hands a file's device code to the pass. Relocatable code travels the same way in the
// host's object files, so the pass looks for these records anywhere in the file that it is given:
//
//     MARK TAG \n SIZE \n BITCODE

#include <string_view>

namespace accelscope::kernel {

inline constexpr std::string_view device_code_mark = "\n\177accelscope device code\n";

/// The path of that file. The pass adds its code to whatever Clang is compiling.
inline constexpr const char* device_code_variable = "ACCELSCOPE_DEVICE_CODE";
/// Set if the files may use each other's functions and variables.
inline constexpr const char* relocatable_variable = "ACCELSCOPE_DEVICE_LINK";

/// Below the directory of the recorder.
inline constexpr std::string_view headers_folder = "kernel-headers";

}  // namespace accelscope::kernel
