#include "symbols/elf_file.h"

#include <cxxabi.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace accelscope::symbols {
namespace {

constexpr std::string_view system_debug_directory = "/usr/lib/debug";

/// Of several names for one function, `strdup` reads better than `__GI___strdup`.
bool is_plainer(std::string_view name, std::string_view than) {
  return name.find_first_not_of('_') < than.find_first_not_of('_');
}

void match_symbols(Elf* elf, Elf_Scn* section, std::span<const std::uint64_t> addresses,
                   std::span<const char*> found) {
  GElf_Shdr header;
  if (gelf_getshdr(section, &header) == nullptr) return;
  if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) return;
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    auto at = std::ranges::lower_bound(addresses, symbol.st_value);
    for (; at != addresses.end() && *at - symbol.st_value < symbol.st_size; ++at) {
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      const char*& best = found[static_cast<std::size_t>(at - addresses.begin())];
      if (name != nullptr && (best == nullptr || is_plainer(name, best))) best = name;
    }
  }
}

}  // namespace

std::string demangle(const char* name) {
  std::string plain(name, std::strcspn(name, "@"));  // Without its symbol version.
  if (!plain.starts_with("_Z")) return plain;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr), &std::free);
  return demangled ? demangled.get() : plain;
}

ElfFile::ElfFile(File file, Elf* elf) : file_(std::move(file)), elf_(elf, elf_end) {}

std::optional<ElfFile> ElfFile::open(const Path& path) {
  elf_version(EV_CURRENT);
  auto file = File::open(path, O_RDONLY | O_NONBLOCK);
  if (!file) return std::nullopt;
  Elf* elf = elf_begin(file->descriptor(), ELF_C_READ_MMAP, nullptr);
  ElfFile opened(std::move(*file), elf);
  if (elf_kind(elf) != ELF_K_ELF) return std::nullopt;
  return opened;
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(handle(), &bytes);
  if (size <= 0) return {};
  return {static_cast<const char*>(bytes), static_cast<std::size_t>(size)};
}

std::optional<ElfFile> ElfFile::debug_file() const {
  const std::string id = build_id();
  if (id.size() < 2) return std::nullopt;
  std::string hex;
  for (const char byte : id) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  std::vector<Path> candidates{fmt::format("{}/.build-id/{}/{}.debug", system_debug_directory,
                                           hex.substr(0, 2), hex.substr(2))};
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(handle(), &checksum)) {
    const Path directory = file_.path().parent_path();
    candidates.insert(candidates.end(),
                      {directory / link, directory / ".debug" / link,
                       system_debug_directory / directory.relative_path() / link});
  }
  for (const Path& candidate : candidates) {
    if (auto file = open(candidate); file && file->build_id() == id) return file;
  }
  return std::nullopt;
}

void ElfFile::name_functions(std::span<const std::uint64_t> addresses,
                             std::span<std::string> names) const {
  std::vector<const char*> found(addresses.size());
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(handle(), section)) != nullptr;) {
    match_symbols(handle(), section, addresses, found);
  }
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (names[index].empty() && found[index] != nullptr) names[index] = demangle(found[index]);
  }
}

}  // namespace accelscope::symbols
