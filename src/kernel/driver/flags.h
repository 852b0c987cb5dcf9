#pragma once

// The flags of nvcc and of Ascend's compiler, and what each means to `cc`.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace accelscope::kernel {

enum class Effect : std::uint8_t {
  help,
  version,
  verbose,
  options_file,
  output,
  output_directory,
  language,
  link,
  compile,
  compile_relocatable,
  relocatable,
  device_link,
  shared,
  archive,
  preprocess,
  list_dependencies,
  write_dependencies,
  dependency_file,
  dependency_target,
  include_path,
  define,
  for_both_sides,
  standard,
  architecture,
  generate_code,
  optimize,
  for_host,
  no_warnings,
  warnings_as_errors,
  host_compiler_flags,
  library,
  library_path,
  linker_flags,
  machine,
  npu_architecture,
  auto_sync,
  none,     ///< It is about the GPU's code or nvcc's tools, or asks for what `cc` always does.
  inexact,  ///< It would change a GPU's results.
  refused,
};

struct Flag {
  enum class Value : std::uint8_t {
    none,
    optional,  ///< After `=`, if at all.
    separate,  ///< In the next word, or after `=`.
    attached,  ///< The same, or right after the short name.
  };

  std::string_view short_name;
  std::string_view long_name;
  Value value;
  Effect effect;
};

struct FlagUse {
  const Flag* flag;
  std::optional<std::string> value;  ///< If the word itself has it.
};

std::optional<FlagUse> find_flag(std::string_view word);

}  // namespace accelscope::kernel
