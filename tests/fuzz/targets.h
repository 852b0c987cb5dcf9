#pragma once

#include <string_view>

#include "base/file.h"

namespace accelscope::fuzz {

// Each runs one input. `folder` is empty, and is the only place that it may write to.

/// A trace, or another tool's files, through the analyses and into one kind of output.
void fuzz_input(std::string_view input, const Path& folder);
void fuzz_launch(std::string_view input, const Path& folder);
void fuzz_elf(std::string_view input, const Path& folder);
/// Whatever users type: hooks and their expressions, suppressions, sizes, and `cc`'s options.
void fuzz_text(std::string_view input, const Path& folder);

/// Ends the process, so that libFuzzer keeps the input, unless `holds`.
void require(bool holds, std::string_view what);

/// Unlike `write_file`, it does not wait for the disk.
void put_file(const Path& path, std::string_view bytes);

/// 0 if there is none.
inline unsigned take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

}  // namespace accelscope::fuzz
