#include "backends/host/allocator.h"

#include <algorithm>
#include <span>

namespace accelscope::host {

void Allocator::identify() {
  if (object_) return;
  const auto object = record::LoadedObject::containing(
      reinterpret_cast<std::uintptr_t>(record::next_symbol("malloc")));
  is_glibc_ = object && object->symbol("gnu_get_libc_version") != nullptr;
  object_ = object;
}

bool Allocator::has_data_in(std::uintptr_t begin, std::uintptr_t end) const {
  return object_ && std::ranges::any_of(object_->segments(), [&](const Elf64_Phdr& segment) {
           const std::uintptr_t start = object_->base() + segment.p_vaddr;
           return segment.p_type == PT_LOAD && start < end && begin < start + segment.p_filesz;
         });
}

const char* Allocator::private_entry_used_by(const record::LoadedObject& object) const {
  static constexpr std::array entries{
      "__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_memalign", "__libc_free",
      "mallocx",       "rallocx",       "xallocx",        "dallocx",         "sdallocx",
      "tc_malloc",     "tc_calloc",     "tc_realloc",     "tc_free",         "tc_new",
      "tc_delete",     "tc_free_sized", "tc_memalign",    "mi_malloc",       "mi_calloc",
      "mi_realloc",    "mi_free",       "mi_zalloc",      "mi_new",          "mi_malloc_aligned"};
  if (!object_ || object.base() == object_->base()) return nullptr;
  const auto* used = std::ranges::find_if(entries, [&](const char* name) {
    return object_->symbol(name) != nullptr && object.needs(name);
  });
  return used == entries.end() ? nullptr : *used;
}

void Allocator::append(std::uintptr_t begin, std::uintptr_t end) {
  if (begin < end && mapping_count_ < mappings_.size())
    mappings_[mapping_count_++] = {~begin, ~end};
}

void Allocator::add_mapping(std::uintptr_t begin, std::uintptr_t end) {
  if (busy_.test_and_set(std::memory_order_acquire)) return;
  append(begin, end);
  busy_.clear(std::memory_order_release);
}

void Allocator::remove_mapping(std::uintptr_t begin, std::uintptr_t end) {
  if (busy_.test_and_set(std::memory_order_acquire)) {
    mappings_unreliable_ = true;
    return;
  }
  for (std::size_t index = mapping_count_; index-- != 0;) {
    const std::uintptr_t old_begin = ~mappings_[index].inverted_begin;
    const std::uintptr_t old_end = ~mappings_[index].inverted_end;
    if (old_begin >= end || begin >= old_end) continue;
    mappings_[index] = mappings_[--mapping_count_];
    append(old_begin, begin);
    append(end, old_end);
  }
  busy_.clear(std::memory_order_release);
}

Allocator::Stretch Allocator::stretch_from(std::uintptr_t address) const {
  Stretch stretch{UINTPTR_MAX, false};
  if (mappings_unreliable_) return stretch;
  for (const Mapping& mapping : std::span(mappings_.data(), mapping_count_)) {
    if (address >= ~mapping.inverted_end) continue;
    if (address >= ~mapping.inverted_begin) return {~mapping.inverted_end, true};
    stretch.end = std::min(stretch.end, ~mapping.inverted_begin);
  }
  return stretch;
}

}  // namespace accelscope::host
