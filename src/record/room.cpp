#include "record/room.h"

#include <linux/futex.h>
#include <sys/file.h>
#include <sys/statfs.h>

#include <algorithm>

#include "record/system.h"

namespace accelscope::record {
namespace {

using trace::shared;

/// `run` locks the directory for as long as it lives.
bool is_abandoned(const char* directory) {
  const Descriptor folder(directory, O_RDONLY | O_DIRECTORY);
  return system_call(SYS_flock, folder.number(), LOCK_SH | LOCK_NB) == 0;
}

void wake_run(trace::ControlBlock& control) {
  system_call(SYS_futex, &control.heartbeat, FUTEX_WAKE, 1);
}

bool wait_for_room(trace::ControlBlock& control, const char* directory) {
  // Naps are counted instead of time, so that a job which is suspended whole loses nothing.
  constexpr timespec nap{.tv_sec = 0, .tv_nsec = 1'000'000};
  constexpr int most_naps = 60'000;
  // The beat says only that `run` lives, not that it gets anywhere.
  constexpr int most_naps_in_all = 600'000;
  std::uint32_t last_beat = 0;
  for (int naps = 0, all = 0; shared(control.taken_bytes) >= shared(control.allowed_bytes);
       ++naps, ++all) {
    const std::uint32_t beat = shared(control.heartbeat).load();
    if (beat != last_beat) naps = 0;
    last_beat = beat;
    if (beat == 0 || naps == most_naps || all == most_naps_in_all ||
        (naps % 128 == 127 && is_abandoned(directory))) {
      // Or each new process would wait as long again.
      shared(control.heartbeat).store(0);
      return false;
    }
    wake_run(control);
    system_call(SYS_nanosleep, &nap, nullptr);
  }
  return true;
}

}  // namespace

bool fits_disk(trace::ControlBlock& control, const char* directory, std::size_t bytes) {
  const std::uint64_t spared = shared(control.spared_bytes).load();
  struct statfs disk{};
  if (spared == 0 || system_call(SYS_statfs, directory, &disk) != 0) return true;
  // A raw file stays until its packed form is whole, and that takes up to half as much again.
  const std::uint64_t taken = shared(control.taken_bytes);
  const std::uint64_t for_packing = is_bounded(control) ? 0 : taken / 2;
  // A trace that is tiny beside what is free is not what fills the disk.
  const std::uint64_t left = std::min(spared, 64 * taken);
  return disk.f_bavail * static_cast<std::uint64_t>(disk.f_frsize) >= left + for_packing + bytes;
}

int take_room(trace::ControlBlock& control, const char* directory, std::size_t bytes) {
  const bool bounded = is_bounded(control);
  if (bounded && !wait_for_room(control, directory)) return trace::bound_reached;
  shared(control.taken_bytes) += bytes;
  if (bounded) wake_run(control);
  if (fits_disk(control, directory, bytes)) return 0;
  shared(control.taken_bytes) -= bytes;
  return trace::disk_nearly_full;
}

}  // namespace accelscope::record
