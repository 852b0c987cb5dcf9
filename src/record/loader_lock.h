#pragma once

// Before glibc 2.35, the only way from an address to its object is dl_iterate_phdr, which takes a
// lock that `fork` leaves as it is. A child that was forked while another thread held it would
// wait for ever in its first `malloc`. So there the recorder frees it, as glibc does the loader's
// other lock.

namespace accelscope::record {

/// Learns where the lock is, if this glibc is one of those. For the start of the program.
void find_loader_lock();

/// For a child that has just been forked, and so has one thread.
void free_loader_lock();

}  // namespace accelscope::record
