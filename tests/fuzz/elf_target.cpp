// An input is an ELF file, which is read as a kernel's binary, as a program, and for its symbols.

#include <array>

#include "backends/ascend/check/launch_decoder.h"
#include "backends/ascend/kernel_binary.h"
#include "base/executable.h"
#include "fuzz/targets.h"
#include "symbols/dwarf_lines.h"

namespace accelscope::fuzz {
namespace {

void read_as_kernel(std::string_view image) {
  const auto file = ascend::KernelFile::parse(image);
  ascend::register_binary(1, image);
  const char* name = ascend::kernel_name(1, 1);
  ascend::decode({.arguments = std::string(image.substr(0, 64)),
                  .kernel = file.find(name != nullptr ? name : "", 1),
                  .file = &file,
                  .code_start = 0x7000});
}

void read_symbols(const Path& path) {
  const auto file = symbols::ElfFile::open(path);
  if (!file) return;
  std::ignore = file->build_id();
  constexpr std::array<std::uint64_t, 6> addresses{0, 4, 0x1004, 0x1008, 0x1010, 0x1020};
  std::array<std::string, addresses.size()> names;
  file->name_functions(addresses, names);
  require(symbols::find_positions(*file, addresses).size() == addresses.size(),
          "an address has no position");
}

}  // namespace

void fuzz_elf(std::string_view input, const Path& folder) {
  read_as_kernel(input);
  const Path path = folder / "input";
  put_file(path, input);
  require(obstacle_in(path.c_str()) == Obstacle::none || input.starts_with("\177ELF"),
          "a file that is no program has an obstacle");
  read_symbols(path);
}

}  // namespace accelscope::fuzz
