#include "backends/ascend/kernel_binary.h"

#include <charconv>
#include <optional>

#include "backends/ascend/elf_view.h"
#include "backends/device/name_table.h"

namespace accelscope::ascend {
namespace {

/// Inverted, so that it is not taken for a function's handle of the same value.
device::NameTable::Key key_of(std::uint64_t handle, std::uint64_t tiling_key) {
  return {~handle, tiling_key};
}

/// The key under which a binary's only kernel is kept, whatever its name ends in.
constexpr std::uint64_t any_key = UINT64_MAX;

template <class Visit>
void for_each_kernel(std::string_view image, Visit visit) {
  const std::string_view sections = section_headers(image);
  for (std::uint64_t index = 0; const auto section = record_at<Elf64_Shdr>(sections, index);
       ++index) {
    const auto linked = record_at<Elf64_Shdr>(sections, section->sh_link);
    if (section->sh_type != SHT_SYMTAB || !linked) continue;
    const std::string_view symbols = slice(image, section->sh_offset, section->sh_size);
    const std::string_view texts = slice(image, linked->sh_offset, linked->sh_size);
    for (std::uint64_t row = 0; const auto symbol = record_at<Elf64_Sym>(symbols, row); ++row) {
      if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
        continue;
      visit(text_at(texts, symbol->st_name));
    }
    return;  // A file has only one such table.
  }
}

/// A kernel is called NAME_KEY.
std::optional<std::uint64_t> tiling_key_in(std::string_view name) {
  name.remove_prefix(name.rfind('_') + 1);
  std::uint64_t key = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), key);
  return error == std::errc() && end == name.end() ? std::optional(key) : std::nullopt;
}

}  // namespace

void register_binary(std::uint64_t handle, std::string_view image) {
  const char* only = nullptr;
  bool several = false;
  for_each_kernel(image, [&](std::string_view symbol) {
    const std::string_view name = without_core(symbol);
    const char* kept = device::names.intern(name);
    several = several || (only != nullptr && only != kept);
    only = kept;
    if (const auto key = tiling_key_in(name)) device::names.refer(key_of(handle, *key), kept);
  });
  device::names.refer(key_of(handle, any_key), several ? nullptr : only);
}

const char* kernel_name(std::uint64_t handle, std::uint64_t tiling_key) {
  const char* only = device::names.find(key_of(handle, any_key));
  return only != nullptr ? only : device::names.find(key_of(handle, tiling_key));
}

}  // namespace accelscope::ascend
