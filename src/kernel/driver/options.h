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
  /// Of two that are asked for, the later one here is made.
  enum class Goal : std::uint8_t {
    program,
    shared_library,
    archive,
    device_link,
    objects,
    preprocessed,  ///< Or its dependencies, if those are asked for.
    help,
    version,
  };

  /// The rule for `make` that is written beside an object.
  struct Dependencies {
    std::vector<std::string> flags;  ///< Empty if none is wanted.
    std::string file;
    std::string target;
  };

  Goal goal = Goal::program;
  std::vector<Input> inputs;
  std::string output;
  std::string output_directory;
  Dependencies dependencies;
  bool is_relocatable = false;
  bool is_verbose = false;
  std::string architecture = "sm_80";     ///< It sets `__CUDA_ARCH__`.
  std::vector<std::string> common_flags;  ///< For Clang, on both sides.
  std::vector<std::string> cxx_flags;     ///< The same, but not for C.
  std::vector<std::string> host_flags;
  std::vector<std::string> link_flags;
  std::vector<std::string> warnings;  ///< About flags that cannot have their effect.
};

Result<Options> parse_options(std::span<const std::string> words);

extern const char* const usage;

}  // namespace accelscope::kernel
