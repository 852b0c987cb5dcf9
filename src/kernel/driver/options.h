#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.h"

namespace accelscope::kernel {

enum class Language : std::uint8_t { cuda, ascendc, cxx, c, linked };

struct Input {
  std::string path;  ///< Or a flag for the linker, whose place among the files matters.
  Language language = Language::linked;
};

/// What a command line in the manner of nvcc asks for.
struct Options {
  enum class Goal : std::uint8_t { program, shared_library, objects, help, version };

  Goal goal = Goal::program;
  std::vector<Input> inputs;
  std::string output;
  bool is_relocatable = false;
  bool is_verbose = false;
  std::string architecture = "sm_80";     ///< It sets `__CUDA_ARCH__`.
  std::vector<std::string> common_flags;  ///< For Clang, on both sides.
  std::vector<std::string> cxx_flags;     ///< The same, but not for C.
  std::vector<std::string> host_flags;
  std::vector<std::string> link_flags;
};

Result<Options> parse_options(std::span<const std::string> words);

extern const char* const usage;

}  // namespace accelscope::kernel
