#include "backends/host/memory_map.h"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "record/system.h"

namespace accelscope::host {
namespace {

constexpr std::size_t max_text_bytes = std::size_t{256} << 20U;
constexpr std::size_t max_guard_bytes = std::size_t{1} << 20U;

struct Line {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  std::string_view permissions;
  std::string_view name;
};

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part(text.data(), std::min(text.find(separator), text.size()));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

Line parse_line(std::string_view text) {
  Line line;
  const std::string_view begin = take_until(text, '-');
  const std::string_view end = take_until(text, ' ');
  std::from_chars(begin.begin(), begin.end(), line.begin, 16);
  std::from_chars(end.begin(), end.end(), line.end, 16);
  line.permissions = take_until(text, ' ');
  for (int field = 0; field < 3; ++field) take_until(text, ' ');
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  line.name = text;
  return line;
}

bool is_device(std::string_view name) {
  return name.starts_with("/dev/") && !name.starts_with("/dev/zero") &&
         !name.starts_with("/dev/shm/");
}

}  // namespace

MemoryMap::MemoryMap(const char* skipped_directory) {
  auto* text = static_cast<char*>(record::map_pages(max_text_bytes));
  if (text == nullptr) return;
  std::size_t size = 0;
  const record::Descriptor maps("/proc/thread-self/maps", O_RDONLY);
  while (const std::size_t got = maps.read_at(size, text + size, max_text_bytes - size))
    size += got;

  // Mapped after the text was read, and while it still is, this is in none of the regions.
  std::string_view rest(text, size);
  bytes_ = (static_cast<std::size_t>(std::ranges::count(rest, '\n')) + 1) * sizeof(Region);
  if (size < max_text_bytes) regions_ = static_cast<Region*>(record::map_pages(bytes_));
  for (Line before; regions_ != nullptr && !rest.empty();) {
    const Line line = parse_line(take_until(rest, '\n'));
    const bool guarded = before.end == line.begin && before.permissions.starts_with("---") &&
                         before.end - before.begin <= max_guard_bytes && line.name.empty();
    const bool ours = line.permissions.ends_with('s') && line.name.starts_with(skipped_directory);
    // Read-only anonymous memory may have been written before it was protected.
    const bool written = line.permissions.starts_with("rw") ||
                         (line.permissions.starts_with('r') && line.name.empty());
    if (written && !ours && !is_device(line.name)) {
      regions_[count_++] = {line.begin, line.end, line.name == "[heap]",
                            guarded || line.name == "[stack]"};
    }
    before = line;
  }
  // The addresses stay taken, so that nothing new appears inside a listed region.
  record::system_call(SYS_madvise, text, max_text_bytes, MADV_DONTNEED);
}

MemoryMap::~MemoryMap() {
  if (regions_ != nullptr) record::system_call(SYS_munmap, regions_, bytes_);
}

std::span<const MemoryMap::Region> MemoryMap::regions() const { return {regions_, count_}; }

bool MemoryMap::contains(std::uintptr_t address) const {
  const auto all = regions();
  if (all.empty() || address < all.front().begin || address > all.back().end) return false;
  // A pointer just past the end counts: stacks are held that way.
  if (address >= all[last_found_].begin && address <= all[last_found_].end) return true;
  const auto region = std::ranges::lower_bound(all, address, {}, &Region::end);
  if (region->begin > address) return false;
  last_found_ = static_cast<std::size_t>(region - all.begin());
  return true;
}

}  // namespace accelscope::host
