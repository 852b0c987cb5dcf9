#include "record/watch.h"

#include <sys/resource.h>
#include <sys/uio.h>

#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "accelscope/accelscope.h"
#include "record/recording.h"
#include "record/room.h"

namespace accelscope::record {

constinit std::atomic<bool> has_watched{false};

namespace {

using trace::EventKind;

constexpr std::size_t max_watches = 1024;
constexpr std::uint32_t max_dumps = 100;
constexpr std::uint64_t piece_bytes = std::uint64_t{1} << 20U;

/// Nobody waits for a watch, since reading it calls a driver and a free may come under any lock. A
/// thread that finds it busy leaves the comparison to the one that has it.
struct Slot {
  std::atomic<bool> busy;
  std::atomic<std::uint32_t> number;  ///< 0 once it has ended.
  std::atomic<Address> address;
  // The rest belongs to whoever set `busy`.
  std::uint64_t bytes;
  std::uint32_t flags;
  char* copy;  ///< Followed by room for one piece of the present bytes. Null if the slot is vacant.
  bool is_current;
  bool announced;
  std::uint32_t dumps;
  StackId compared_at;
  FixedText<200> name;
};

struct Table {
  std::atomic<std::size_t> used;
  std::atomic<std::uint32_t> live;
  std::atomic<std::uint32_t> threads_at_work;
  std::atomic<std::uint32_t> overlaps;  ///< How often a thread has set to work beside another.
  std::array<Slot, max_watches> slots;
};

constinit std::atomic<Table*> the_table{nullptr};

struct ThreadWork {
  const char* operator_name = nullptr;
  TakeStack* take_stack = nullptr;
  bool in_device_work = false;
  bool began_beside_another = false;
  std::uint32_t overlaps = 0;  ///< The table's, when it began.
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadWork work;

/// One round of comparisons, and what to blame.
struct Look {
  CallSite site;
  const DeviceReader* reader = nullptr;
  std::uint64_t stream = 0;
  StringId kernel = StringId::none;
  std::optional<StackId> stack;
};

struct Difference {
  std::uint64_t first = 0;
  std::uint64_t bytes = 0;
};

Table& table() { return *the_table.load(std::memory_order_acquire); }
std::span<Slot> slots() { return {table().slots.data(), table().used.load()}; }
bool is_on_device(const Slot& slot) { return (slot.flags & ACCELSCOPE_WATCH_DEVICE) != 0; }
bool is_at_work() { return work.operator_name != nullptr || work.in_device_work; }

std::uint64_t pack(std::uint32_t number, StringId text) {
  return std::uint64_t{number} << 32U | row(text);
}

void note_about(const Slot& slot, std::string_view what) {
  FixedText<400> text;
  note((text << "watch `" << slot.name.view() << "` " << what).view());
}

/// Through the kernel, which refuses a bad address where a load would crash.
bool read_host(void* to, Address from, std::uint64_t bytes) {
  const iovec local{to, bytes};
  const iovec remote{reinterpret_cast<void*>(from), bytes};
  return system_call(SYS_process_vm_readv, process_id(), &local, 1, &remote, 1, 0) ==
         static_cast<long>(bytes);
}

/// Brings the copy up to date. Nothing if the memory cannot be read.
std::optional<Difference> refresh(Slot& slot, const Look& look) {
  Difference difference;
  char* const present = slot.copy + slot.bytes;
  for (std::uint64_t done = 0; done < slot.bytes; done += piece_bytes) {
    const std::uint64_t bytes = std::min(piece_bytes, slot.bytes - done);
    const Address from = slot.address + done;
    const bool read = is_on_device(slot)
                          ? forward(look.reader->read, present, from, bytes, look.stream)
                          : read_host(present, from, bytes);
    if (!read) return std::nullopt;
    char* const known = slot.copy + done;
    if (std::memcmp(known, present, bytes) == 0) continue;
    for (std::uint64_t index = 0; index < bytes; ++index) {
      if (known[index] != present[index] && difference.bytes++ == 0)
        difference.first = done + index;
    }
    std::memcpy(known, present, bytes);
  }
  return difference;
}

bool write_file(const char* path, const char* data, std::uint64_t bytes) {
  // Going past the limit would raise SIGXFSZ.
  rlimit limit{};
  if (system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit) == 0 && bytes > limit.rlim_cur)
    return false;
  const Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
  for (std::uint64_t done = 0; done < bytes;) {
    const long written = system_call(SYS_write, file.number(), data + done, bytes - done);
    if (written <= 0) return false;
    done += static_cast<std::uint64_t>(written);
  }
  return true;
}

void dump(Slot& slot, std::uint32_t number) {
  if ((slot.flags & ACCELSCOPE_WATCH_DUMP) == 0) return;
  if (slot.dumps == max_dumps) return note_about(slot, "was dumped only the first 100 times");
  PathText path;
  path << the_recorder.directory.view() << "/watch-" << process_id() << "-" << number << "-"
       << slot.dumps++ << ".bin";
  if (!fits_disk(*the_recorder.control, the_recorder.directory.c_str(), slot.bytes) ||
      !write_file(path.c_str(), slot.copy, slot.bytes))
    note_about(slot, "could not be dumped");
}

StackId stack_of(Look& look, Recording& recording) {
  if (look.stack) return *look.stack;
  if (work.operator_name == nullptr) return *(look.stack = recording.stack({.site = look.site}));
  Definitions& definitions = Recording::definitions();
  look.stack = definitions.on_top_of(work.take_stack(recording, look.site),
                                     definitions.operator_frame(work.operator_name));
  return *look.stack;
}

void write_look(Slot& slot, std::uint32_t number, Look& look, const Difference& difference) {
  Recording recording;
  if (!recording) return;
  Definitions& definitions = Recording::definitions();
  const StackId stack = stack_of(look, recording);
  if (!std::exchange(slot.announced, true)) {
    recording.write({.address = slot.address,
                     .value = pack(number, definitions.string(slot.name.view())),
                     .stack = stack,
                     .kind = EventKind::watch});
  }
  const StackId before = std::exchange(slot.compared_at, stack);
  if (difference.bytes == 0) return;
  const bool by_operator = look.kernel == StringId::none && work.operator_name != nullptr;
  const StringId culprit = by_operator ? definitions.string(work.operator_name) : look.kernel;
  const bool overlapped = is_at_work()
                              ? work.began_beside_another || work.overlaps != table().overlaps
                              : table().threads_at_work != 0;
  recording.write({.address = difference.first,
                   .value = pack(number, culprit),
                   .stack = stack,
                   .kind = EventKind::change});
  recording.write({.address = difference.bytes,
                   .value = overlapped ? 1U : 0U,
                   .stack = before,
                   .kind = EventKind::change_extent});
}

/// It needs no claim on the slot, whose memory goes at the next `let_go`.
void end(Slot& slot, std::uint32_t number) {
  if (!slot.number.compare_exchange_strong(number, 0)) return;
  --table().live;
  if (Recording recording; recording) {
    recording.write({.value = pack(number, StringId::none), .kind = EventKind::watch_end});
  }
}

void compare(Slot& slot, Look& look) {
  const std::uint32_t number = slot.number;
  if (number == 0 || (is_on_device(slot) && look.reader == nullptr)) return;
  if (!is_recording()) {
    slot.is_current = false;
    return;
  }
  // Work from before the watch may still be running on other streams.
  if (is_on_device(slot) && !slot.is_current) forward(look.reader->settle_all);
  const std::optional<Difference> difference = refresh(slot, look);
  // A free ends the watch first, so bytes that were read after one are never believed.
  if (slot.number != number) return;
  if (!difference) {
    if (!slot.is_current) note_about(slot, "is on memory that cannot be read, and was dropped");
    return end(slot, number);
  }
  const bool was_current = std::exchange(slot.is_current, true);
  write_look(slot, number, look, was_current ? *difference : Difference{});
  if (!was_current || difference->bytes != 0) dump(slot, number);
}

std::uint64_t room_for(std::uint64_t bytes) { return bytes + std::min(bytes, piece_bytes); }

bool claim(Slot& slot) { return !slot.busy.exchange(true, std::memory_order_acquire); }

void drop_if_ended(Slot& slot) {
  if (slot.number == 0 && slot.copy != nullptr)
    system_call(SYS_munmap, std::exchange(slot.copy, nullptr), room_for(slot.bytes));
}

void let_go(Slot& slot) {
  drop_if_ended(slot);
  slot.busy.store(false, std::memory_order_release);
}

void compare_all(Look look) {
  if (table().live == 0) return;
  for (Slot& slot : slots()) {
    if (slot.number == 0 || !claim(slot)) continue;
    compare(slot, look);
    let_go(slot);
  }
}

void compare_and_end(Slot& slot, std::uint32_t number, const CallSite& site) {
  const bool claimed = claim(slot);
  Look look{site};
  if (claimed && slot.number == number) compare(slot, look);
  end(slot, number);
  if (claimed) let_go(slot);
}

Slot* claim_vacant_slot() {
  for (std::size_t index = 0; index < max_watches; ++index) {
    Slot& slot = table().slots[index];
    if (slot.number != 0 || !claim(slot)) continue;
    if (slot.number != 0) {
      let_go(slot);
      continue;
    }
    drop_if_ended(slot);
    std::size_t used = table().used;
    while (used <= index && !table().used.compare_exchange_weak(used, index + 1)) {
    }
    return &slot;
  }
  return nullptr;
}

/// While another thread is at work a change may be its doing, and is left for it to find.
void start_work(const Look& look) {
  if (is_at_work()) return compare_all(look);
  if (table().threads_at_work == 0) compare_all(look);
  work.overlaps = table().overlaps;
  work.began_beside_another = table().threads_at_work++ != 0;
  if (work.began_beside_another) ++table().overlaps;
}

void stop_work() {
  // A fork inside an operator leaves the child with a count of 0.
  if (!is_at_work() && table().threads_at_work != 0) --table().threads_at_work;
}

}  // namespace

std::uint32_t begin_watch(Address address, std::uint64_t bytes, std::string_view name,
                          std::uint32_t flags, const CallSite& site) {
  static constinit std::atomic<std::uint32_t> last_number{0};
  if (address == 0 || bytes == 0 || !start()) return 0;
  if (map_once(the_table, map_process_pages) == nullptr) return 0;
  has_watched = true;
  tell_backends(&Backend::on_watch);
  Slot* const slot = claim_vacant_slot();
  if (slot == nullptr) {
    note("a watch was ignored: a process can have 1,024 at a time");
    return 0;
  }
  slot->address = address;
  slot->bytes = bytes;
  slot->flags = flags;
  slot->is_current = slot->announced = false;
  slot->dumps = 0;
  slot->compared_at = StackId::none;
  slot->name.shorten(0);
  slot->name << name;
  const bool is_sane = bytes < std::uint64_t{1} << 47U;
  slot->copy = is_sane ? static_cast<char*>(map_process_pages(room_for(bytes))) : nullptr;
  std::uint32_t number = 0;
  if (slot->copy == nullptr) {
    note_about(*slot, "was ignored: there is no room for a copy of its bytes");
  } else {
    ++table().live;
    slot->number = number = ++last_number;
    Look look{site};
    write_look(*slot, number, look, {});
    compare(*slot, look);
  }
  let_go(*slot);
  return number;
}

void end_watch(std::uint32_t number, const CallSite& site) {
  if (number == 0 || !is_watching()) return;
  for (Slot& slot : slots()) {
    if (slot.number == number) compare_and_end(slot, number, site);
  }
}

void end_watches_in(Address block, std::uint64_t bytes, const CallSite& site) {
  for (Slot& slot : slots()) {
    const std::uint32_t number = slot.number;
    if (number != 0 && slot.address - block < bytes) compare_and_end(slot, number, site);
  }
}

void begin_watched_operator(const char* name, TakeStack* take_stack, const CallSite& site) {
  start_work({site});
  work.operator_name = name;
  work.take_stack = take_stack;
}

void end_watched_operator(const CallSite& site) {
  compare_all({site});
  work.operator_name = nullptr;
  stop_work();
}

bool begin_watched_work(const DeviceReader& reader, std::uint64_t stream, const CallSite& site) {
  if (work.in_device_work || table().live == 0) return false;
  if (!forward(reader.settle, stream)) {
    // The work will run unseen, and the next to be seen must not be blamed for it.
    for (Slot& slot : slots()) {
      if (!claim(slot)) continue;
      if (is_on_device(slot)) slot.is_current = false;
      let_go(slot);
    }
    return false;
  }
  start_work({site, &reader, stream});
  return work.in_device_work = true;
}

void end_watched_work(const DeviceReader& reader, std::uint64_t stream, StringId name,
                      const CallSite& site) {
  if (forward(reader.settle, stream)) compare_all({site, &reader, stream, name});
  work.in_device_work = false;
  stop_work();
}

}  // namespace accelscope::record
