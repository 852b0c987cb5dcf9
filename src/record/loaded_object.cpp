#include "record/loaded_object.h"

#include <sys/auxv.h>

#include <algorithm>
#include <cstring>

namespace accelscope::record {
namespace {

/// glibc's `struct dl_find_object`, which headers before 2.35 lack.
struct FoundObject {
  std::uint64_t flags;
  const void* map_start;
  const void* map_end;
  const link_map* map;
  std::array<std::uint64_t, 8> rest;
};

using FindObject = int(std::uintptr_t, FoundObject*);

/// Unlike dl_iterate_phdr it takes no lock, which a thread lost in a fork might still hold.
FindObject* lock_free_finder() {
  static constinit std::atomic<FindObject*> finder{nullptr};
  static constinit std::atomic<bool> searched{false};
  if (!searched.load(std::memory_order_acquire)) {
    finder = reinterpret_cast<FindObject*>(next_symbol("_dl_find_object"));
    searched.store(true, std::memory_order_release);
  }
  return finder;
}

std::span<const Elf64_Phdr> segments_of(const FoundObject& found) {
  if (*found.map->l_name == '\0') {
    return {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  }
  const auto* header = static_cast<const Elf64_Ehdr*>(found.map_start);
  if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return {};
  // patchelf may move the table to the end of the file, where offsets are no longer addresses.
  if (header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > 4096) return {};
  return {reinterpret_cast<const Elf64_Phdr*>(address_of(header) + header->e_phoff),
          header->e_phnum};
}

std::span<const std::uint32_t> buckets_of(const std::uint32_t* gnu_hash) {
  return {gnu_hash + 4 + std::size_t{2} * gnu_hash[2], gnu_hash[0]};
}

/// After the last symbol of the bucket that starts with `first`, which is 0 for an empty one.
std::uint32_t end_of_bucket(const std::uint32_t* gnu_hash, std::uint32_t first) {
  if (first == 0) return 0;
  const auto buckets = buckets_of(gnu_hash);
  const std::uint32_t first_hashed = gnu_hash[1];
  const std::uint32_t* chains = buckets.data() + buckets.size();
  std::uint32_t last = first;
  while ((chains[last - first_hashed] & 1U) == 0) ++last;
  return last + 1;
}

/// The indices that a symbol called `name` may have.
std::pair<std::uint32_t, std::uint32_t> candidates(const std::uint32_t* gnu_hash,
                                                   const char* name) {
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  const auto buckets = buckets_of(gnu_hash);
  const std::uint32_t first = buckets.empty() ? 0 : buckets[hash % buckets.size()];
  return {first, end_of_bucket(gnu_hash, first)};
}

std::uint32_t symbol_count(const std::uint32_t* gnu_hash) {
  const auto buckets = buckets_of(gnu_hash);
  return buckets.empty() ? 0 : end_of_bucket(gnu_hash, std::ranges::max(buckets));
}

bool is_libc(const link_map& map) {
  return LoadedObject(map).symbol("gnu_get_libc_version") != nullptr;
}

std::uintptr_t padded(std::uintptr_t bytes, std::uintptr_t alignment) {
  return (bytes + alignment - 1) & ~(alignment - 1);
}

}  // namespace

std::optional<LoadedObject> LoadedObject::containing(std::uintptr_t address) {
  if (FindObject* find = lock_free_finder()) {
    FoundObject found{};
    if (find(address, &found) != 0) return std::nullopt;
    const LoadedObject object(found.map->l_addr, found.map->l_name, segments_of(found));
    if (object.contains(address)) return object;
  }
  std::optional<LoadedObject> found;
  find_if([&](const LoadedObject& object) {
    if (object.contains(address)) found = object;
    return found.has_value();
  });
  return found;
}

bool LoadedObject::is_read_only(std::uintptr_t address) {
  FindObject* find = lock_free_finder();
  FoundObject found{};
  if (find == nullptr || find(address, &found) != 0) return false;
  return std::ranges::any_of(segments_of(found), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 &&
           address - found.map->l_addr - segment.p_vaddr < segment.p_memsz;
  });
}

bool LoadedObject::is_recorder() const {
  return contains(reinterpret_cast<std::uintptr_t>(&lock_free_finder));
}

bool LoadedObject::contains(std::uintptr_t address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - base_ - segment.p_vaddr < segment.p_memsz;
  });
}

PathText LoadedObject::path() const {
  if (*name_ == '/') return absolute_path(name_);
  // A relative name is relative to where the program was then, so the kernel is asked.
  FixedText<64> link;
  link << (is_main_program() ? "/proc/self/exe" : "/proc/self/map_files/");
  const auto first = std::ranges::find(segments_, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  if (!is_main_program() && first != segments_.end()) {
    const auto mask = static_cast<std::uintptr_t>(getpagesize()) - 1;
    const std::uintptr_t start = base_ + first->p_vaddr;
    std::array<char, 40> range{};
    char* dash = std::to_chars(range.begin(), range.end(), start & ~mask, 16).ptr;
    *dash = '-';
    std::to_chars(dash + 1, range.end(), (start + first->p_filesz + mask) & ~mask, 16);
    link << range.data();
  }
  std::array<char, 1024> target{};
  system_call(SYS_readlinkat, AT_FDCWD, link.c_str(), target.data(), target.size() - 1);
  if (target[0] == '\0' && is_main_program()) return {};
  return absolute_path(target[0] != '\0' ? target.data() : name_);
}

std::string_view LoadedObject::build_id() const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_NOTE || !contains(base_ + segment.p_vaddr)) continue;
    const std::uintptr_t alignment = segment.p_align == 8 ? 8 : 4;
    const std::uintptr_t end = base_ + segment.p_vaddr + segment.p_memsz;
    for (std::uintptr_t at = base_ + segment.p_vaddr; at + sizeof(Elf64_Nhdr) <= end;) {
      const auto note = load_from<Elf64_Nhdr>(at);
      const std::uintptr_t body = padded(at + sizeof note + note.n_namesz, alignment);
      if (body + note.n_descsz > end) break;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU") {
        return {reinterpret_cast<const char*>(body), note.n_descsz};
      }
      at = padded(body + note.n_descsz, alignment);
    }
  }
  return {};
}

std::string_view LoadedObject::soname() const {
  if (const std::uintptr_t offset = dynamic_value(DT_SONAME)) {
    return reinterpret_cast<const char*>(dynamic_address(DT_STRTAB) + offset);
  }
  const char* slash = std::strrchr(name_, '/');
  return slash == nullptr ? name_ : slash + 1;
}

bool LoadedObject::links_to(std::string_view soname) const {
  const auto* names = reinterpret_cast<const char*>(dynamic_address(DT_STRTAB));
  const auto* entry = reinterpret_cast<const Elf64_Dyn*>(dynamic_);
  for (; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED && names + entry->d_un.d_val == soname) return true;
  }
  return false;
}

std::uintptr_t LoadedObject::segment(Elf64_Word type) const {
  const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
  return found == segments_.end() ? 0 : base_ + found->p_vaddr;
}

std::uintptr_t LoadedObject::dynamic_value(Elf64_Sxword tag) const {
  const auto* entry = reinterpret_cast<const Elf64_Dyn*>(dynamic_);
  for (; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

std::uintptr_t LoadedObject::dynamic_address(Elf64_Sxword tag) const {
  // The loader adds the base in place, unless the dynamic section is read-only.
  const std::uintptr_t value = dynamic_value(tag);
  return value == 0 || value >= base_ ? value : value + base_;
}

const Elf64_Sym* LoadedObject::definition(const char* name) const {
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(dynamic_address(DT_STRTAB));
  const auto* versions = reinterpret_cast<const Elf64_Versym*>(dynamic_address(DT_VERSYM));
  const auto* gnu_hash = reinterpret_cast<const std::uint32_t*>(dynamic_address(DT_GNU_HASH));
  const auto* old_hash = reinterpret_cast<const std::uint32_t*>(dynamic_address(DT_HASH));
  if (symbols == nullptr || names == nullptr) return nullptr;
  const auto [first, end] = gnu_hash != nullptr
                                ? candidates(gnu_hash, name)
                                : std::pair(0U, old_hash != nullptr ? old_hash[1] : 0U);
  constexpr Elf64_Versym hidden = 0x8000;
  for (std::uint32_t index = first; index < end; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (symbol.st_shndx == SHN_UNDEF || !same_text(names + symbol.st_name, name)) continue;
    if (versions != nullptr && (versions[index] & hidden) != 0) continue;
    return &symbol;
  }
  return nullptr;
}

void* LoadedObject::symbol(const char* name) const {
  const Elf64_Sym* found = definition(name);
  if (found == nullptr) return nullptr;
  const std::uintptr_t address = base_ + found->st_value;
  if (ELF64_ST_TYPE(found->st_info) != STT_GNU_IFUNC) return reinterpret_cast<void*>(address);
  return reinterpret_cast<void* (*)(unsigned long)>(address)(getauxval(AT_HWCAP));
}

std::string_view LoadedObject::function_at(std::uintptr_t address) const {
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(dynamic_address(DT_STRTAB));
  const auto* gnu_hash = reinterpret_cast<const std::uint32_t*>(dynamic_address(DT_GNU_HASH));
  if (symbols == nullptr || names == nullptr || gnu_hash == nullptr) return {};
  for (const Elf64_Sym& symbol : std::span(symbols, symbol_count(gnu_hash))) {
    if (address - base_ - symbol.st_value < symbol.st_size &&
        ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
      return names + symbol.st_name;
    }
  }
  return {};
}

std::string_view LoadedObject::version_of(const char* name) const {
  const Elf64_Sym* found = definition(name);
  const auto* versions = reinterpret_cast<const Elf64_Versym*>(dynamic_address(DT_VERSYM));
  if (found == nullptr || versions == nullptr) return {};
  const Elf64_Versym number =
      versions[found - reinterpret_cast<const Elf64_Sym*>(dynamic_address(DT_SYMTAB))];
  for (std::uintptr_t at = dynamic_address(DT_VERDEF); at != 0 && number > VER_NDX_GLOBAL;) {
    const auto version = load_from<Elf64_Verdef>(at);
    if (version.vd_ndx == number) {
      return reinterpret_cast<const char*>(dynamic_address(DT_STRTAB) +
                                           load_from<Elf64_Verdaux>(at + version.vd_aux).vda_name);
    }
    at = version.vd_next == 0 ? 0 : at + version.vd_next;
  }
  return {};
}

void LoadedObject::withdraw(const char* name) const {
  const Elf64_Sym* found = definition(name);
  if (found == nullptr) return;
  const auto home = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD &&
           address_of(found) - base_ - segment.p_vaddr < segment.p_memsz;
  });
  if (home == segments_.end()) return;
  const int protection = PROT_READ | ((home->p_flags & PF_X) != 0 ? PROT_EXEC : 0) |
                         ((home->p_flags & PF_W) != 0 ? PROT_WRITE : 0);
  auto* binding = const_cast<unsigned char*>(&found->st_info);
  const std::uintptr_t page = address_of(binding) & -static_cast<std::uintptr_t>(getpagesize());
  if (system_call(SYS_mprotect, page, 1, protection | PROT_WRITE) != 0) return;
  *binding = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
  system_call(SYS_mprotect, page, 1, protection);
}

bool LoadedObject::needs(const char* name) const {
  const auto* gnu_hash = reinterpret_cast<const std::uint32_t*>(dynamic_address(DT_GNU_HASH));
  // Undefined symbols come first, unhashed; but in a table that hashes nothing, the count is off.
  if (gnu_hash == nullptr || gnu_hash[1] <= 1) return definition(name) == nullptr && imports(name);
  const auto* names = reinterpret_cast<const char*>(dynamic_address(DT_STRTAB));
  const std::span undefined(reinterpret_cast<const Elf64_Sym*>(dynamic_address(DT_SYMTAB)),
                            gnu_hash[1]);
  return std::ranges::any_of(
      undefined, [&](const Elf64_Sym& each) { return same_text(names + each.st_name, name); });
}

bool LoadedObject::imports(const char* name) const {
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(dynamic_address(DT_STRTAB));
  const auto refers = [&](const Elf64_Rela& relocation) {
    const std::uint64_t index = ELF64_R_SYM(relocation.r_info);
    return index != 0 && same_text(names + symbols[index].st_name, name);
  };
  const auto any_in = [&](Elf64_Sxword table, Elf64_Sxword bytes) {
    const std::span relocations(reinterpret_cast<const Elf64_Rela*>(dynamic_address(table)),
                                dynamic_value(bytes) / sizeof(Elf64_Rela));
    return std::ranges::any_of(relocations, refers);
  };
  return any_in(DT_JMPREL, DT_PLTRELSZ) || any_in(DT_RELA, DT_RELASZ);
}

void LoadedObject::iterate(int (*visit)(dl_phdr_info*, std::size_t, void*), void* context) {
  static constinit std::atomic<decltype(&dl_iterate_phdr)> real{nullptr};
  for (const link_map* map = _r_debug.r_map; real == nullptr; map = map->l_next) {
    if (is_libc(*map))
      real = LoadedObject(*map).function<decltype(dl_iterate_phdr)>("dl_iterate_phdr");
  }
  real.load()(visit, context);
}

void* next_symbol(const char* name) {
  // The objects up to libc came with the program and never leave, so their links need no lock.
  const link_map* map = _r_debug.r_map;
  while (map != nullptr && map->l_ld != _DYNAMIC) map = map->l_next;
  while (map != nullptr && !is_libc(*map) && (map = map->l_next) != nullptr) {
    if (void* found = LoadedObject(*map).symbol(name)) return found;
  }
  void* found = nullptr;
  bool after_recorder = false;
  LoadedObject::find_if([&](const LoadedObject& object) {
    if (after_recorder) found = object.symbol(name);
    after_recorder = after_recorder || object.is_recorder();
    return found != nullptr;
  });
  return found;
}

}  // namespace accelscope::record
