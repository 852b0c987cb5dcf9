#pragma once

// The recorder's own use of the kernel. It goes around libc's wrappers, which the program or
// another preload may have replaced, which may cancel the thread, and which change errno.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace accelscope::record {

/// The result, or the negated errno.
inline long system_call_words(long number, long a = 0, long b = 0, long c = 0, long d = 0,
                              long e = 0, long f = 0) {
#if defined(__x86_64__)
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return x0;
#else
#error "accelscope supports x86-64 and AArch64"
#endif
}

template <class... Args>
long system_call(long number, Args... args) {
  return system_call_words(number, (long)args...);  // Pointers and integers alike.
}

inline std::int32_t process_id() { return static_cast<std::int32_t>(system_call(SYS_getpid)); }
inline std::int32_t thread_id() { return static_cast<std::int32_t>(system_call(SYS_gettid)); }

template <class Value>
Value load_from(std::uintptr_t address) {
  Value value;
  __builtin_memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

inline std::uintptr_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// A sanitizer replaces strcmp, and calls dlsym before its replacement works.
inline bool same_text(const char* a, const char* b) {
  for (; *a == *b; ++a, ++b) {
    if (*a == '\0') return true;
  }
  return false;
}

/// Open only for the moment: a program may close every descriptor, or count on their numbers.
class Descriptor {
 public:
  Descriptor(const char* path, int flags)
      : number_(system_call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor(Descriptor&&) = delete;
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) system_call(SYS_close, number_);
  }

  [[nodiscard]] long number() const { return number_; }
  [[nodiscard]] int error() const { return number_ < 0 ? static_cast<int>(-number_) : 0; }

  /// For one that the program has closed: its number may be another file's by now.
  void abandon() { number_ = -EBADF; }

  /// The number of bytes read, which is 0 after an error.
  std::size_t read_at(std::uint64_t offset, void* into, std::size_t bytes) const {
    return static_cast<std::size_t>(
        std::max(system_call(SYS_pread64, number_, into, bytes, offset), 0L));
  }

 private:
  long number_;
};

inline constexpr int wipe_on_fork = 18;  // MADV_WIPEONFORK, which older headers lack.

/// Zeroed pages that cost nothing until touched, or null.
inline void* map_pages(std::size_t bytes) {
  const long pages = system_call(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages < 0) return nullptr;
  system_call(SYS_madvise, pages, bytes, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(pages);
}

/// Pages that a forked child finds zeroed, so state kept in them starts afresh however it forked.
inline void* map_process_pages(std::size_t bytes) {
  void* pages = map_pages(bytes);
  if (pages != nullptr) system_call(SYS_madvise, pages, bytes, wipe_on_fork);
  return pages;
}

/// What `slot` points to, after giving it zeroed pages from `map` if it was null.
template <class Object>
Object* map_once(std::atomic<Object*>& slot, void* (*map)(std::size_t)) {
  Object* known = slot.load(std::memory_order_acquire);
  if (known != nullptr) return known;
  auto* fresh = static_cast<Object*>(map(sizeof(Object)));
  if (fresh == nullptr || slot.compare_exchange_strong(known, fresh)) return fresh;
  system_call(SYS_munmap, fresh, sizeof(Object));
  return known;
}

/// Unlocked when zero. For slow paths only.
class SpinLock {
 public:
  void lock() {
    // Sleeping, not yielding, lets a holder of lower priority run.
    constexpr timespec nap{.tv_sec = 0, .tv_nsec = 20'000};
    for (int tries = 0; locked_.exchange(true, std::memory_order_acquire); ++tries) {
      if (tries >= 200) system_call(SYS_nanosleep, &nap, nullptr);
    }
  }
  void unlock() { locked_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> locked_{false};
};

/// A C string built in place. What does not fit is cut.
template <std::size_t Capacity>
class FixedText {
 public:
  FixedText& operator<<(std::string_view text) {
    const std::size_t bytes = std::min(text.size(), Capacity - 1 - size_);
    std::copy_n(text.data(), bytes, bytes_.data() + size_);
    size_ += bytes;
    bytes_[size_] = '\0';
    return *this;
  }

  FixedText& operator<<(std::int64_t number) {
    std::array<char, 24> digits{};
    return *this << std::string_view(digits.data(),
                                     std::to_chars(digits.begin(), digits.end(), number).ptr);
  }

  void shorten(std::size_t size) {
    size_ = std::min(size, size_);
    bytes_[size_] = '\0';
  }

  [[nodiscard]] const char* c_str() const { return bytes_.data(); }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, Capacity> bytes_{};
  std::size_t size_ = 0;
};

/// Shorter than PATH_MAX, because hooks run on small stacks too.
using PathText = FixedText<1024>;

/// `path`, with the working directory in front if it is relative.
inline PathText absolute_path(std::string_view path) {
  PathText absolute;
  std::array<char, 512> directory{};
  if (!path.starts_with('/') && system_call(SYS_getcwd, directory.data(), directory.size()) > 0) {
    absolute << directory.data() << "/";
    if (path.starts_with("./")) path.remove_prefix(2);
  }
  absolute << path;
  return absolute;
}

}  // namespace accelscope::record
