#pragma once

// Reads a kernel's ELF file, which may be damaged, without leaving its bytes.

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace accelscope::ascend {

/// Empty unless all of it is there.
inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return {};
  return {bytes.data() + offset, size};
}

template <class Record>
std::optional<Record> record_at(std::string_view bytes, std::uint64_t index) {
  if (index >= bytes.size() / sizeof(Record)) return std::nullopt;
  Record record;
  std::memcpy(&record, bytes.data() + index * sizeof record, sizeof record);
  return record;
}

/// Empty if `image` is no ELF file, or is cut short.
inline std::string_view section_headers(std::string_view image) {
  const auto header = record_at<Elf64_Ehdr>(image, 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  return slice(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
}

inline std::string_view text_at(std::string_view texts, std::uint64_t offset) {
  const std::string_view rest = slice(texts, offset, texts.size() - offset);
  return slice(rest, 0, rest.find('\0'));
}

/// A mixed kernel has one symbol for each kind of core.
inline std::string_view without_core(std::string_view name) {
  constexpr std::size_t suffix_bytes = sizeof "_mix_aic" - 1;
  if (name.ends_with("_mix_aic") || name.ends_with("_mix_aiv")) name.remove_suffix(suffix_bytes);
  return name;
}

}  // namespace accelscope::ascend
