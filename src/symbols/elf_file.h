#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/file.h"

struct Elf;

namespace accelscope::symbols {

class ElfFile {
 public:
  static std::optional<ElfFile> open(const Path& path);

  [[nodiscard]] Elf* handle() const { return elf_.get(); }
  [[nodiscard]] std::string build_id() const;

  /// The separate file with its debugging information, if one is on this machine and matches.
  [[nodiscard]] std::optional<ElfFile> debug_file() const;

  /// For each of the ascending `addresses` whose entry in `names` is empty, the function that
  /// contains it. One pass over the symbols is faster than sorting them for a few look-ups.
  void name_functions(std::span<const std::uint64_t> addresses, std::span<std::string> names) const;

 private:
  ElfFile(File file, Elf* elf);

  File file_;
  std::shared_ptr<Elf> elf_;
};

std::string demangle(const char* name);

}  // namespace accelscope::symbols
