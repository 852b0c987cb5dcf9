#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "symbols/elf_file.h"

namespace accelscope::symbols {

struct SourcePosition {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

/// One address in source terms: the innermost inlined function first, the real function last.
using InlineChain = std::vector<SourcePosition>;

/// Looks up the ascending `addresses`. A chain is empty where there is no debugging information.
std::vector<InlineChain> find_positions(const ElfFile& file,
                                        std::span<const std::uint64_t> addresses);

}  // namespace accelscope::symbols
