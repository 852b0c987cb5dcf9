#pragma once

// The recorder maps memory with raw system calls. ThreadSanitizer would not see that an address has
// become other memory, and would take its old and its new user for a race. Included before each
// source, this overload wins over the recorder's own by its constraint, and goes through the
// sanitizer for those two calls.

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's names.
extern "C" long __interceptor_mmap(long at, long bytes, long access, long flags, long file,
                                   long offset);
extern "C" int __interceptor_munmap(long at, long bytes);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace accelscope::record {

inline long system_call_words(long number, long a, long b, long c, long d, long e, long f);

template <class... Args>
  requires true
long system_call(long number, Args... args) {
  const auto [a, b, c, d, e, f] = std::array<long, 6>{(long)args...};
  if (number != SYS_mmap && number != SYS_munmap)
    return system_call_words(number, a, b, c, d, e, f);
  const int saved_errno = errno;
  const long result =
      number == SYS_mmap ? __interceptor_mmap(a, b, c, d, e, f) : __interceptor_munmap(a, b);
  const int error = std::exchange(errno, saved_errno);
  return result == -1 ? -error : result;
}

}  // namespace accelscope::record
