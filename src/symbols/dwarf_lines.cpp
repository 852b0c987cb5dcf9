// libdwfl has a call for this, but it needs .debug_aranges, which Clang does not emit, and it walks
// a whole compilation unit for each address. Here each unit is walked once for all of them.

#include "symbols/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>

namespace accelscope::symbols {
namespace {

constexpr int max_scope_depth = 256;

const char* string_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

std::string function_name(Dwarf_Die& die) {
  if (const char* mangled = string_attribute(die, DW_AT_linkage_name)) return demangle(mangled);
  const char* name = string_attribute(die, DW_AT_name);
  return name == nullptr ? "" : name;
}

class Lookup {
 public:
  explicit Lookup(std::span<const std::uint64_t> addresses)
      : addresses_(addresses), chains_(addresses.size()) {}

  void search(Dwarf_Die& unit) {
    const std::vector<std::size_t> inside = covered_by(unit);
    if (inside.empty()) return;
    directory_ = string_attribute(unit, DW_AT_comp_dir);
    if (dwarf_getsrcfiles(&unit, &files_, nullptr) != 0) files_ = nullptr;
    // A function that the linker kept one copy of is described by every unit that had one.
    for (const std::size_t index : inside) chains_[index].clear();
    search_children(unit, 0);
    for (const std::size_t index : inside) {
      InlineChain& chain = chains_[index];
      if (chain.empty()) chain.emplace_back();
      if (Dwarf_Line* line = dwarf_getsrc_die(&unit, addresses_[index])) {
        int number = 0;
        dwarf_lineno(line, &number);
        chain.back().file = full_path(dwarf_linesrc(line, nullptr, nullptr));
        chain.back().line = static_cast<std::uint32_t>(number);
      }
      std::ranges::reverse(chain);
    }
  }

  std::vector<InlineChain> take() { return std::move(chains_); }

 private:
  std::vector<std::size_t> covered_by(Dwarf_Die& die) const {
    std::vector<std::size_t> indices;
    Dwarf_Addr base = 0;
    Dwarf_Addr begin = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;) {
      if (begin <= 1) continue;  // Code that the linker discarded.
      auto at = std::ranges::lower_bound(addresses_, begin);
      for (; at != addresses_.end() && *at < end; ++at) {
        indices.push_back(static_cast<std::size_t>(at - addresses_.begin()));
      }
    }
    std::ranges::sort(indices);
    indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
    return indices;
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by max_scope_depth.
  void search_children(Dwarf_Die& parent, int depth) {
    Dwarf_Die die;
    if (depth == max_scope_depth || dwarf_child(&parent, &die) != 0) return;
    for (bool more = true; more; more = dwarf_siblingof(&die, &die) == 0) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
        const std::vector<std::size_t> inside = covered_by(die);
        for (const std::size_t index : inside) enter(die, tag == DW_TAG_subprogram, chains_[index]);
        // A lambda's code is described inside a function whose own code lies elsewhere.
        if (inside.empty() && tag == DW_TAG_inlined_subroutine) continue;
      }
      search_children(die, depth + 1);
    }
  }

  /// Chains grow outermost first here. Each inlined call gives the line in the function before it.
  void enter(Dwarf_Die& die, bool real_function, InlineChain& chain) const {
    if (real_function) chain.clear();
    if (!chain.empty() && files_ != nullptr) {
      const Dwarf_Word file = number_attribute(die, DW_AT_call_file);
      chain.back().file = full_path(dwarf_filesrc(files_, file, nullptr, nullptr));
      chain.back().line = static_cast<std::uint32_t>(number_attribute(die, DW_AT_call_line));
    }
    chain.push_back({.function = function_name(die)});
  }

  [[nodiscard]] std::string full_path(const char* file) const {
    if (file == nullptr) return {};
    const bool known_base = directory_ != nullptr && *directory_ == '/';
    return (Path(known_base ? directory_ : "") / file).lexically_normal();
  }

  std::span<const std::uint64_t> addresses_;
  std::vector<InlineChain> chains_;
  const char* directory_ = nullptr;
  Dwarf_Files* files_ = nullptr;
};

}  // namespace

std::vector<InlineChain> find_positions(const ElfFile& file,
                                        std::span<const std::uint64_t> addresses) {
  Lookup lookup(addresses);
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
      dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), &dwarf_end);
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr;
       dwarf && dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    lookup.search(die);
  }
  return lookup.take();
}

}  // namespace accelscope::symbols
