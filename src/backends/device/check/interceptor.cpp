#include "backends/device/check/interceptor.h"

#include <fcntl.h>
#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/text.h"

namespace accelscope::device {
namespace {

using check::Source;
using trace::EventKind;

bool is_loaded(std::string_view library) {
  const auto is_it = [](dl_phdr_info* object, std::size_t, void* wanted) {
    return base_name(object->dlpi_name).starts_with(*static_cast<std::string_view*>(wanted)) ? 1
                                                                                             : 0;
  };
  return dl_iterate_phdr(is_it, &library) != 0;
}

/// For where a sandbox forbids `process_vm_readv`. The kernel checks the address here too.
bool read_through_pipe(Address from, std::span<std::byte> to) {
  constexpr std::size_t least_capacity = 4096;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  while (!to.empty()) {
    const ssize_t sent =
        write(ends[1], reinterpret_cast<const void*>(from), std::min(to.size(), least_capacity));
    if (sent <= 0 || read(ends[0], to.data(), sent) != sent) break;
    from += sent;
    to = to.subspan(sent);
  }
  close(ends[0]);
  close(ends[1]);
  return to.empty();
}

Source source_of(std::string_view pool, std::string_view space) {
  if (pool.ends_with(".manual")) return Source::manual;
  if (space == "region") return Source::region;
  return space.empty() ? Source::driver : Source::runtime;
}

}  // namespace

void observe_block(check::DeviceChecks& checks, check::Driver* driver, const trace::Event& event,
                   std::string_view pool, std::int32_t device, std::string_view space) {
  if (pool.ends_with(".pinned") && space != "region") device = check::DeviceChecks::host_device;
  const bool is_heap = event.kind == EventKind::heap_begin || event.kind == EventKind::heap_end;
  const Source source = is_heap ? Source::heap : source_of(pool, space);
  if (event.kind == EventKind::allocate || event.kind == EventKind::heap_begin) {
    checks.name_pool(event.pool, pool);
    checks.add_block({.device = device,
                      .range = {event.address, event.value},
                      .source = source,
                      .follows_contents = space == "device" || space == "stream-ordered",
                      .pool = event.pool,
                      .allocated = event.stack},
                     driver);
  } else if (event.kind == EventKind::permit) {
    checks.protect(device, event.address, std::nullopt,
                   static_cast<check::Permission>(event.value));
  } else {
    checks.free_block(device, event.address, source, event.stack);
  }
}

void note_pytorch_pool(check::DeviceChecks& checks, std::string_view library,
                       const char* variable) {
  check::Sink& sink = check::process_sink();
  if (!sink.settings().uses_guards() || !is_loaded(library)) return;
  const char* value = std::getenv(variable);
  if (value == nullptr || std::string_view(value) != "1") {
    sink.note(
        "PyTorch's caching was left on, so only its segments have guard zones: an overflow from "
        "one tensor into another is not seen");
    return;
  }
  checks.stand_in_for_pool();
  sink.note(
      "PyTorch's caching was turned off, so that each tensor has guard zones; --keep-caching "
      "leaves it on");
}

bool has_unseen_writer(std::initializer_list<std::string_view> libraries) {
  const auto* found = std::ranges::find_if(libraries, is_loaded);
  if (found == libraries.end()) return false;
  check::process_sink().note(fmt::format(
      "unwritten and unused device memory is not looked for: {} can write it unseen", *found));
  return true;
}

check::Side rows_of(check::Side row, Word count, Word pitch) {
  Word gaps = 0;
  if (count == 0 || row.range.bytes == 0) return {{row.range.start}, row.on_device};
  row.dense = row.dense && (count == 1 || pitch == row.range.bytes);
  if (__builtin_mul_overflow(count - 1, pitch, &gaps) ||
      __builtin_add_overflow(row.range.bytes, gaps, &row.range.bytes))
    row.range.bytes = UINT64_MAX;
  return row;
}

bool read_own_memory(Address from, std::span<std::byte> to) {
  if (to.empty()) return true;
  const int saved_errno = errno;
  const iovec ours{to.data(), to.size()};
  const iovec theirs{reinterpret_cast<void*>(from), to.size()};
  const ssize_t got = process_vm_readv(getpid(), &ours, 1, &theirs, 1, 0);
  const bool whole = got < 0 && errno != EFAULT ? read_through_pipe(from, to)
                                                : static_cast<std::size_t>(got) == to.size();
  errno = saved_errno;
  return whole;
}

}  // namespace accelscope::device
