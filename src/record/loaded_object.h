#pragma once

// The program's libraries, read straight from memory. dlsym would be shorter, but it allocates,
// takes the loader's lock, clears the program's dlerror, and cannot see RTLD_LOCAL libraries.

#include <link.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "record/system.h"

namespace accelscope::record {

class LoadedObject {
 public:
  LoadedObject(std::uintptr_t base, const char* name, std::span<const Elf64_Phdr> segments)
      : base_(base), name_(name), segments_(segments), dynamic_(segment(PT_DYNAMIC)) {}

  /// Has symbols, but no segments.
  explicit LoadedObject(const link_map& map)
      : base_(map.l_addr), name_(map.l_name), dynamic_(address_of(map.l_ld)) {}

  static std::optional<LoadedObject> containing(std::uintptr_t address);

  /// Whether it is known to lie in a segment that cannot be written. This takes no lock.
  static bool is_read_only(std::uintptr_t address);

  /// Calls `visit` for each object in load order, until it returns true.
  template <class Visitor>
  static void find_if(Visitor visit) {
    iterate(
        [](dl_phdr_info* info, std::size_t, void* visitor) {
          const LoadedObject object(info->dlpi_addr, info->dlpi_name,
                                    {info->dlpi_phdr, info->dlpi_phnum});
          return (*static_cast<Visitor*>(visitor))(object) ? 1 : 0;
        },
        &visit);
  }

  [[nodiscard]] std::uintptr_t base() const { return base_; }
  [[nodiscard]] std::span<const Elf64_Phdr> segments() const { return segments_; }
  [[nodiscard]] bool is_main_program() const { return *name_ == '\0'; }
  [[nodiscard]] bool is_recorder() const;
  [[nodiscard]] bool contains(std::uintptr_t address) const;
  [[nodiscard]] PathText path() const;
  [[nodiscard]] std::string_view build_id() const;

  /// The name that others link to it by, or else its file's.
  [[nodiscard]] std::string_view soname() const;
  [[nodiscard]] bool links_to(std::string_view soname) const;

  /// The address of the first segment of this type, or 0.
  [[nodiscard]] std::uintptr_t segment(Elf64_Word type) const;

  /// The default version of a symbol that this object defines, or null.
  [[nodiscard]] void* symbol(const char* name) const;

  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

  /// The name of the exported function that has a byte at `address`. It reads all the symbols.
  [[nodiscard]] std::string_view function_at(std::uintptr_t address) const;

  /// The name of that symbol's version. Empty if it has none.
  [[nodiscard]] std::string_view version_of(const char* name) const;

  /// Whether the loader binds any reference of this object's to `name`. Only then can a preloaded
  /// definition take that reference over.
  [[nodiscard]] bool imports(const char* name) const;

  /// Whether it leaves `name` undefined. Much quicker than `imports` in a large library.
  [[nodiscard]] bool needs(const char* name) const;

  /// Stops the loader from binding anything more to one of this object's symbols.
  void withdraw(const char* name) const;

  /// libc's own dl_iterate_phdr. A sanitizer's may not be ready when its start-up calls malloc.
  static void iterate(int (*visit)(dl_phdr_info*, std::size_t, void*), void* context);

 private:
  [[nodiscard]] const Elf64_Sym* definition(const char* name) const;
  [[nodiscard]] std::uintptr_t dynamic_value(Elf64_Sxword tag) const;
  [[nodiscard]] std::uintptr_t dynamic_address(Elf64_Sxword tag) const;

  std::uintptr_t base_;
  const char* name_;
  std::span<const Elf64_Phdr> segments_;
  std::uintptr_t dynamic_;
};

/// The first definition of `name` in an object loaded after the recorder, or null. For a name that
/// libc has, this takes no lock, so it is safe in a forked child and in a signal handler.
void* next_symbol(const char* name);

/// The function that a hook of ours stands in front of, found on first use.
template <class Function>
class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  [[nodiscard]] Function* get() {
    Function* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(next_symbol(name_));
      function_.store(function, std::memory_order_relaxed);
    }
    return function;
  }

  template <class... Args>
  [[gnu::always_inline]] decltype(auto) operator()(Args... args) {
    return get()(args...);
  }

  [[nodiscard]] const char* name() const { return name_; }

 private:
  const char* name_;
  std::atomic<Function*> function_{nullptr};
};

}  // namespace accelscope::record
