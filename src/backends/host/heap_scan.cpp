#include "backends/host/heap_scan.h"

#include "backends/host/memory_map.h"
#include "backends/host/paused_threads.h"
#include "backends/host/stack_roots.h"
#include "record/recording.h"

namespace accelscope::host {
namespace {

using record::Descriptor;
using trace::RegionKind;
using trace::ScanRecord;

constexpr std::size_t word = sizeof(std::uintptr_t);
constexpr std::size_t red_zone_bytes = 128;

class ScanWriter {
 public:
  ScanWriter() { writer_.open(record::open_process().file, trace::scan_stream); }

  void region(RegionKind kind) { write(ScanRecord::region, kind); }
  void end() { write(ScanRecord::end); }

  void pointer(std::uintptr_t location, std::uintptr_t target) {
    if (!make_room()) return;
    write(ScanRecord::pointer, trace::zigzag(location - location_),
          trace::zigzag(target - target_));
    location_ = location;
    target_ = target;
  }

 private:
  bool make_room() {
    constexpr std::size_t bytes = 3 * trace::max_varint_bytes;
    if (writer_.fits(bytes)) return true;
    location_ = target_ = 0;
    return writer_.start_chunk(bytes);
  }

  template <class... Fields>
  void write(Fields... fields) {
    if (make_room()) writer_.commit(record::put_record(writer_.cursor(), fields...));
  }

  record::StreamWriter writer_;
  std::uintptr_t location_ = 0;
  std::uintptr_t target_ = 0;
};

/// Reads through /proc, where a page that has gone is an error and not a crash.
class Scanner {
 public:
  explicit Scanner(const MemoryMap& map) : map_(map) {}
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  Scanner(Scanner&&) = delete;
  Scanner& operator=(Scanner&&) = delete;
  ~Scanner() {
    if (buffers_ != nullptr) record::system_call(SYS_munmap, buffers_, sizeof *buffers_);
  }

  [[nodiscard]] bool works() const {
    return buffers_ != nullptr && memory_.error() == 0 && !map_.regions().empty();
  }

  void registers(std::span<const std::uintptr_t> values) {
    out_.region(RegionKind::root);
    for (const std::uintptr_t value : values) {
      if (map_.contains(value)) out_.pointer(0, value);
    }
  }

  /// Pages that were never touched are skipped, so a vast reservation costs little.
  void range(std::uintptr_t begin, std::uintptr_t end, RegionKind kind) {
    out_.region(kind);
    auto& states = buffers_->page_states;
    for (std::uintptr_t at = begin / page_ * page_; at < end; at += states.size() * page_) {
      const std::size_t pages = std::min(states.size(), (end - at + page_ - 1) / page_);
      const bool known = pages_.read_at(at / page_ * word, &states, pages * word) == pages * word;
      const auto is_touched = [&](std::size_t page) { return !known || states[page] >> 62U != 0; };
      for (std::size_t first = 0, last = 0; first < pages; first = last + 1) {
        for (last = first; last < pages && is_touched(last);) ++last;
        words(std::max(begin, at + first * page_), std::min(end, at + last * page_));
      }
    }
  }

  void finish() { out_.end(); }

  /// A secondary arena of glibc's starts on a 64 MiB boundary with a header that names the arena,
  /// which in turn sits just after the header of the arena's first heap.
  [[nodiscard]] bool is_glibc_arena(const MemoryMap::Region& region) const {
    constexpr std::uintptr_t heap_bytes = std::uintptr_t{64} << 20U;
    std::array<std::uintptr_t, 4> header{};  // Arena, previous heap, size, accessible size.
    if (region.begin % heap_bytes != 0) return false;
    memory_.read_at(region.begin, &header, sizeof header);
    return header[0] != 0 && header[0] % heap_bytes < 128 && header[1] % heap_bytes == 0 &&
           header[3] == region.end - region.begin;
  }

 private:
  /// Python code keeps addresses as integers: a count, then 30-bit digits. From 3.12 the count is
  /// shifted by three bits.
  void consider_integer(std::uintptr_t location, std::uintptr_t count, std::uintptr_t digits) {
    if (count == 8 || count == 16) count /= 8;
    if (count != 1 && count != 2) return;
    const std::uintptr_t number = (count == 2 ? digits >> 32U << 30U : 0) | (digits & UINT32_MAX);
    if (map_.contains(number)) out_.pointer(location, number);
  }

  void words(std::uintptr_t begin, std::uintptr_t end) {
    auto& copy = buffers_->words;
    while (begin + word <= end) {
      const std::size_t got = memory_.read_at(begin, &copy, std::min(sizeof copy, end - begin));
      for (std::size_t index = 0; index < got / word; ++index) {
        const std::uintptr_t location = begin + index * word;
        if (map_.contains(copy[index])) out_.pointer(location, copy[index]);
        if (has_python_ && index != 0) consider_integer(location, copy[index - 1], copy[index]);
      }
      begin = got >= word ? begin + got / word * word : (begin / page_ + 1) * page_;
    }
  }

  struct Buffers {
    std::array<std::uintptr_t, 16384> words;
    std::array<std::uint64_t, 8192> page_states;  ///< Bit 63: present. Bit 62: swapped out.
  };

  const MemoryMap& map_;
  ScanWriter out_;
  bool has_python_ = record::the_recorder.interpreter != nullptr;
  Descriptor memory_{"/proc/thread-self/mem", O_RDONLY};
  Descriptor pages_{"/proc/thread-self/pagemap", O_RDONLY};
  std::uintptr_t page_ = static_cast<std::uintptr_t>(getpagesize());
  Buffers* buffers_ = static_cast<Buffers*>(record::map_pages(sizeof(Buffers)));
};

/// Where the live part of a stack begins. Several stacks may share a mapping, so the lowest counts.
std::uintptr_t live_begin(const MemoryMap::Region& region, const record::ExitContext& context,
                          const PausedThreads& paused) {
  std::uintptr_t lowest = UINTPTR_MAX;
  const auto consider = [&](std::uintptr_t sp) {
    if (sp >= region.begin && sp < region.end) lowest = std::min(lowest, sp / word * word);
  };
  consider(context.site.sp);
  for (const auto& thread : paused.threads()) consider(thread.sp() - red_zone_bytes);
  return region.stack && lowest != UINTPTR_MAX ? lowest : region.begin;
}

void scan_region(Scanner& scanner, const MemoryMap::Region& region, std::uintptr_t begin,
                 const Allocator& allocator) {
  if ((region.brk_heap && allocator.owns_brk_heap()) ||
      (allocator.is_glibc() && scanner.is_glibc_arena(region))) {
    scanner.range(region.begin, region.end, RegionKind::heap);
  } else if (allocator.has_data_in(region.begin, region.end)) {
    scanner.range(begin, region.end, RegionKind::allocator_data);
  } else {
    while (begin < region.end) {
      const auto [until, mapped] = allocator.stretch_from(begin);
      scanner.range(begin, std::min(until, region.end),
                    mapped ? RegionKind::heap : RegionKind::root);
      begin = until;
    }
  }
}

constexpr std::string_view still_moving =
    "leaks were not searched for: another thread was always inside realloc";

/// What kept the scan from being sound, if anything. While threads are paused it may take no lock.
std::string_view scan_paused(record::Recording& recording, const record::ExitContext& context,
                             const Allocator& allocator) {
  const PausedThreads paused;
  if (!paused.has_all()) {
    return "leaks were not searched for: other threads ran at exit, and ptrace could not pause "
           "them";
  }
  if (record::is_any_block_moving()) return still_moving;
  const MemoryMap map(record::the_recorder.directory.c_str());
  std::uintptr_t mapped_bytes = 0;
  for (const MemoryMap::Region& region : map.regions()) mapped_bytes += region.end - region.begin;
  // Even skipping untouched pages takes a second for each TiB. Sanitizers map sixteen.
  if (mapped_bytes > std::uintptr_t{4} << 40U)
    return "leaks were not searched for: more than 4 TiB is mapped";
  Scanner scanner(map);
  if (!scanner.works())
    return "leaks were not searched for: the process could not read its own memory, or had too "
           "little left";
  scanner.registers(context.registers);
  for (const auto& thread : paused.threads()) scanner.registers(thread.words());
  for (const MemoryMap::Region& region : map.regions()) {
    scan_region(scanner, region, live_begin(region, context, paused), allocator);
  }
  scanner.finish();
  recording.write({.kind = trace::EventKind::heap_scan});
  return {};
}

}  // namespace

void scan_heap(record::ExitContext context, const Allocator& allocator) {
  std::string_view problem = "leaks were not searched for: recording was off for part of the run";
  if (record::Recording recording; recording && !record::open_process().had_gap) {
    find_live_frames(context, recording);
    problem = still_moving;
    for (int tries = 0; tries < 200 && problem == still_moving; ++tries) {
      problem = scan_paused(recording, context, allocator);
    }
  }
  if (!problem.empty()) record::note(problem);
}

}  // namespace accelscope::host
