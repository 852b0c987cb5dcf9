#include "trace/control_file.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "trace/chunk_file.h"

namespace accelscope::trace {
namespace {

struct Reading {
  std::uint64_t ticks = 0;
  std::uint64_t nanoseconds = 0;
};

/// The tightest of a few tries, since any one may be interrupted.
Reading read_both_clocks(Clock clock) {
  Reading best;
  std::uint64_t best_spread = UINT64_MAX;
  for (int tries = 0; tries < 5; ++tries) {
    const std::uint64_t before = read_clock_ordered(clock);
    const std::uint64_t nanoseconds = nanoseconds_of(CLOCK_MONOTONIC);
    const std::uint64_t spread = read_clock_ordered(clock) - before;
    if (spread < best_spread) best = {before + spread / 2, nanoseconds};
    best_spread = std::min(spread, best_spread);
  }
  return best;
}

Result<ControlBlock> read_block(const File& file) {
  if (auto checked = check_header(file, control_magic); !checked) return fail(checked.error());
  ControlBlock block;
  if (!file.read_object(0, block)) return fail("{} is truncated", control_file_name);
  return block;
}

}  // namespace

Clock best_clock() {
#if defined(__x86_64__)
  // The kernel keeps this source only while it finds the cores' counters in step.
  const auto source = read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  if (source && *source == "tsc\n") return Clock::tsc;
#endif
  return Clock::monotonic;
}

Result<ControlFile> ControlFile::create(const Path& directory, Settings settings, bool paused) {
  auto file = File::open(directory / control_file_name, O_RDWR | O_CREAT | O_EXCL);
  if (!file) return fail(file.error());
  flock(file->descriptor(), LOCK_SH);
  const Reading origin = read_both_clocks(settings.clock);
  const ControlBlock block{.file = {control_magic, format_version},
                           .settings = settings,
                           .command = paused ? 0U : 1U,
                           .time = {.origin = origin.ticks}};
  if (auto written = file->write(bytes_of(block)); !written) {
    unlink(file->path().c_str());
    return fail(written.error());
  }
  auto control = map(std::move(*file));
  if (control) {
    control->origin_nanoseconds_ = origin.nanoseconds;
    control->refine_time_scale();
  }
  return control;
}

Result<ControlFile> ControlFile::open(const Path& directory) {
  auto file = File::open(directory / control_file_name, O_RDWR);
  if (!file) return fail(file.error());
  if (auto block = read_block(*file); !block) return fail(block.error());
  return map(std::move(*file));
}

Result<ControlBlock> ControlFile::read(const Path& directory) {
  return File::open(directory / control_file_name, O_RDONLY | O_NONBLOCK).and_then(read_block);
}

Result<ControlFile> ControlFile::map(File file) {
  void* memory =
      mmap(nullptr, sizeof(ControlBlock), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (memory == MAP_FAILED) {
    return fail(
        "cannot map {}: {}; choose a directory on a file system that allows shared mappings",
        file.path().string(), describe_errno(errno));
  }
  const auto unmap = [](ControlBlock* block) { munmap(block, sizeof *block); };
  return ControlFile(std::move(file), {static_cast<ControlBlock*>(memory), unmap});
}

void ControlFile::set_recording(bool recording) {
  const auto command = shared(block_->command);
  std::uint32_t old = command.load();
  while (!command.compare_exchange_weak(old, (old | 1U) + 1 + (recording ? 1 : 0))) {
  }
}

ControlFile::Snapshots ControlFile::take_snapshot() {
  using namespace std::chrono_literals;
  const Snapshots before{shared(block_->snapshots_begun), shared(block_->snapshots_ended)};
  ++shared(block_->snapshots_asked);
  ++shared(block_->bell);
  const long woken = syscall(SYS_futex, &block_->bell, FUTEX_WAKE, INT32_MAX);
  // One that was not asleep is in a search, and answers after that.
  const auto patience = 2 * std::chrono::milliseconds(block_->settings.search_milliseconds) + 5s;
  Snapshots since{};
  for (auto waited = 0ms; waited < patience; waited += 20ms) {
    std::this_thread::sleep_for(20ms);
    since = {shared(block_->snapshots_begun) - before.begun,
             shared(block_->snapshots_ended) - before.ended};
    if (since.ended >= since.begun && since.begun >= woken && (since.begun != 0 || waited >= 2s))
      break;
  }
  return since;
}

void ControlFile::refine_time_scale() {
  if (clock() == Clock::monotonic) return;
  const Reading now = read_both_clocks(clock());
  shared(block_->time.nanoseconds_per_tick)
      .store(static_cast<double>(now.nanoseconds - origin_nanoseconds_) /
             static_cast<double>(now.ticks - block_->time.origin));
}

void ControlFile::allow(std::uint64_t taken_bytes, std::uint32_t piece_bytes) {
  shared(block_->piece_bytes).store(piece_bytes);
  shared(block_->allowed_bytes).store(taken_bytes);
}

void ControlFile::beat() {
  const auto heartbeat = shared(block_->heartbeat);
  // It stays odd, and so never comes round to 0.
  if (std::uint32_t last = heartbeat.load(); last != 0)
    heartbeat.compare_exchange_strong(last, last + 2);
}

void ControlFile::end_heartbeat() {
  shared(block_->heartbeat).store(0);
  syscall(SYS_futex, &block_->heartbeat, FUTEX_WAKE, 1);
}

void ControlFile::wait_for_takers() const {
  const timespec patience{.tv_sec = 0, .tv_nsec = 100'000'000};
  if (const std::uint32_t last = shared(block_->heartbeat).load(); last != 0)
    syscall(SYS_futex, &block_->heartbeat, FUTEX_WAIT, last, &patience);
}

std::optional<ControlFile::Failure> ControlFile::first_failure() const {
  const std::int32_t error = shared(block_->first_error).load();
  if (error == 0) return std::nullopt;
  return Failure{shared(block_->first_error_pid).load(), error};
}

bool ControlFile::has_listeners() const {
  // Where the file system has no locks there is no telling, and a command does no harm.
  if (flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0) return true;
  flock(file_.descriptor(), LOCK_UN);
  return false;
}

}  // namespace accelscope::trace
