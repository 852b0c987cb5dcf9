#include "backends/ascend/check/kernel_file.h"

#include "backends/ascend/elf_view.h"

namespace accelscope::ascend {
namespace {

constexpr std::string_view metadata_prefix = ".ascend.meta.";
constexpr std::uint64_t most_overlap = 4;

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

/// Each has 2 bytes that mean nothing here, a count of words, and the words.
std::optional<std::vector<Parameter>> parse_parameters(std::string_view body) {
  constexpr std::size_t head_bytes = 4;
  std::vector<Parameter> parameters;
  while (!body.empty()) {
    const std::string_view words = slice(body, head_bytes, 8 * big_endian(slice(body, 2, 2)));
    if (words.empty()) return std::nullopt;
    const auto word = [&](std::size_t index) { return big_endian(slice(words, 8 * index, 8)); };
    Parameter parameter{.role = static_cast<Parameter::Role>(word(0)),
                        .form = static_cast<Parameter::Form>(word(0) >> 16U),
                        .element_bytes = word(2)};
    // A size that depends on the shapes is stored as -1.
    if (words.size() > 8 && word(1) <= INT64_MAX) parameter.bytes = word(1);
    parameters.push_back(parameter);
    body.remove_prefix(head_bytes + words.size());
  }
  return parameters;
}

bool parse_metadata(std::string_view records, KernelInfo& kernel) {
  constexpr std::uint16_t parameter_list = 4;
  constexpr std::uint16_t tik_mark = 6;
  struct Head {
    std::uint16_t type;
    std::uint16_t bytes;
  };
  while (const auto head = record_at<Head>(records, 0)) {
    const std::string_view body = slice(records, sizeof(Head), head->bytes);
    if (body.size() != head->bytes) return false;
    if (head->type == tik_mark) kernel.is_tik = true;
    if (head->type == parameter_list) {
      kernel.parameters = parse_parameters(body);
      if (!kernel.parameters) return false;
    }
    records.remove_prefix(sizeof(Head) + body.size());
  }
  return true;
}

}  // namespace

KernelFile KernelFile::parse(std::string_view image) {
  KernelFile file;
  const std::string_view headers = section_headers(image);
  if (headers.empty()) return {.damage = "it is no ELF file, or is cut short"};
  const auto name_table =
      record_at<Elf64_Shdr>(headers, record_at<Elf64_Ehdr>(image, 0)->e_shstrndx);
  const std::string_view names =
      name_table ? slice(image, name_table->sh_offset, name_table->sh_size) : "";
  if (names.empty()) file.damage = "its sections have no names";
  // Sections may lie on top of each other, and so ask for far more work than the file is long.
  std::uint64_t bytes_left = most_overlap * image.size();
  for (std::uint64_t index = 0; const auto section = record_at<Elf64_Shdr>(headers, index);
       ++index) {
    if ((section->sh_flags & SHF_ALLOC) != 0 && section->sh_size != 0) {
      const bool is_writable = (section->sh_flags & SHF_WRITE) != 0;
      file.sections.push_back({section->sh_addr, section->sh_size,
                               is_writable ? check::read_write : check::readable, "section"});
    }
    std::string_view name = text_at(names, section->sh_name);
    if (!name.starts_with(metadata_prefix)) continue;
    name.remove_prefix(metadata_prefix.size());
    const std::string_view records = slice(image, section->sh_offset, section->sh_size);
    if (__builtin_sub_overflow(bytes_left, name.size() + records.size(), &bytes_left))
      return {.damage = "its descriptions repeat each other, over and over"};
    KernelInfo& kernel = file.kernels[std::string(without_core(name))];
    kernel.is_mixed = kernel.is_mixed || without_core(name) != name;
    if ((records.size() != section->sh_size || !parse_metadata(records, kernel)) &&
        file.damage.empty())
      file.damage = "the description of " + std::string(name) + " is cut short";
  }
  return file;
}

const KernelInfo* KernelFile::find(std::string_view name, std::optional<std::uint64_t> key) const {
  if (const auto named = kernels.find(without_core(name)); named != kernels.end())
    return &named->second;
  if (!key) return nullptr;
  const std::string ending = "_" + std::to_string(*key);
  for (const auto& [each, kernel] : kernels) {
    if (each.ends_with(ending)) return &kernel;
  }
  return kernels.size() == 1 && name.empty() ? &kernels.begin()->second : nullptr;
}

}  // namespace accelscope::ascend
