// `operator new` and `operator delete`.
//
// Only an allocator such as jemalloc needs these hooks: its operators never call malloc, so they
// are served here with its own malloc and free. The C++ library's versions do call malloc, where
// they are recorded, and a replacement may do anything. In those cases the hook withdraws its
// symbol at the start, so that libraries bind as they would without us, and passes on what is bound
// already.

#include <cstdlib>
#include <new>

#include "backends/host/blocks.h"

namespace accelscope::host {
namespace {

/// One of the twenty operators.
template <class Function>
class Operator {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): so that a table can list names.
  constexpr Operator(const char* name) : real_(name) {}

  /// The version to hand the call to, or null if the hook should serve it.
  Function* delegate() { return is_allocators() ? nullptr : real_.get(); }

  void withdraw_unless_needed(const record::LoadedObject& recorder) {
    if (!is_allocators()) recorder.withdraw(real_.name());
  }

  template <class... Args>
  [[gnu::always_inline]] void* allocate(std::size_t bytes, Args... args) {
    if (Function* other = delegate()) return other(bytes, args...);
    if (void* block = serve(std::max<std::size_t>(bytes, 1), args...)) {
      return after_allocate(block, bytes);
    }
    write_failure(ENOMEM, bytes, record::caller());
    // Only the real operator can run the new-handler and throw.
    if (real_.get() == nullptr) std::abort();
    void* block = real_(bytes, args...);
    return block == nullptr ? nullptr : after_allocate(block, bytes);
  }

  template <class... Args>
  [[gnu::always_inline]] void release(void* block, Args... args) {
    if (Function* other = delegate()) return other(block, args...);
    before_free(block);
    record::forward(real_free, block);
  }

 private:
  enum class Owner : std::uint8_t { unknown, allocator, other };

  bool is_allocators() {
    Owner owner = owner_.load(std::memory_order_relaxed);
    if (owner == Owner::unknown) [[unlikely]] {
      state.allocator.identify();
      owner = state.allocator.has_address(reinterpret_cast<std::uintptr_t>(real_.get()))
                  ? Owner::allocator
                  : Owner::other;
      owner_.store(owner, std::memory_order_relaxed);
    }
    return owner == Owner::allocator;
  }

  static void* serve(std::size_t bytes, const void* /*nothrow*/ = nullptr) {
    return record::forward(real_malloc, bytes);
  }

  static void* serve(std::size_t bytes, std::align_val_t alignment,
                     const void* /*nothrow*/ = nullptr) {
    void* block = nullptr;
    const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof block);
    return record::forward(real_posix_memalign, &block, boundary, bytes) == 0 ? block : nullptr;
  }

  record::Next<Function> real_;
  std::atomic<Owner> owner_{Owner::unknown};
};

using Size = std::size_t;
using Align = std::align_val_t;
using NoThrow = const std::nothrow_t*;  // What a reference is, in the calling convention.

/// The ten operators for single objects, or those for arrays.
struct Family {
  Operator<void*(Size)> make;
  Operator<void*(Size, NoThrow)> make_nothrow;
  Operator<void*(Size, Align)> make_aligned;
  Operator<void*(Size, Align, NoThrow)> make_aligned_nothrow;
  Operator<void(void*)> drop;
  Operator<void(void*, Size)> drop_sized;
  Operator<void(void*, NoThrow)> drop_nothrow;
  Operator<void(void*, Align)> drop_aligned;
  Operator<void(void*, Size, Align)> drop_sized_aligned;
  Operator<void(void*, Align, NoThrow)> drop_aligned_nothrow;

  void withdraw_unless_needed(const record::LoadedObject& recorder) {
    [&](auto&... each) { (each.withdraw_unless_needed(recorder), ...); }(
        make, make_nothrow, make_aligned, make_aligned_nothrow, drop, drop_sized, drop_nothrow,
        drop_aligned, drop_sized_aligned, drop_aligned_nothrow);
  }
};

#define ACCELSCOPE_MANGLED_NAMES(make, drop)                                                       \
  make, make "RKSt9nothrow_t", make "St11align_val_t", make "St11align_val_tRKSt9nothrow_t", drop, \
      drop "m", drop "RKSt9nothrow_t", drop "St11align_val_t", drop "mSt11align_val_t",            \
      drop "St11align_val_tRKSt9nothrow_t"

constinit Family objects{ACCELSCOPE_MANGLED_NAMES("_Znwm", "_ZdlPv")};
constinit Family arrays{ACCELSCOPE_MANGLED_NAMES("_Znam", "_ZdaPv")};

[[gnu::constructor]] void withdraw_operators() {
  if (const auto recorder = record::LoadedObject::containing(record::address_of(&objects))) {
    objects.withdraw_unless_needed(*recorder);
    arrays.withdraw_unless_needed(*recorder);
  }
}

}  // namespace
}  // namespace accelscope::host

using namespace accelscope::host;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, not expressions.
#define ACCELSCOPE_OPERATORS(family, NEW, DELETE)                                              \
  ACCELSCOPE_EXPORT void* operator NEW(Size n) { return family.make.allocate(n); }             \
  ACCELSCOPE_EXPORT void* operator NEW(Size n, const std::nothrow_t & t) noexcept {            \
    return family.make_nothrow.allocate(n, &t);                                                \
  }                                                                                            \
  ACCELSCOPE_EXPORT void* operator NEW(Size n, Align a) {                                      \
    return family.make_aligned.allocate(n, a);                                                 \
  }                                                                                            \
  ACCELSCOPE_EXPORT void* operator NEW(Size n, Align a, const std::nothrow_t & t) noexcept {   \
    return family.make_aligned_nothrow.allocate(n, a, &t);                                     \
  }                                                                                            \
  ACCELSCOPE_EXPORT void operator DELETE(void* p) noexcept { family.drop.release(p); }         \
  ACCELSCOPE_EXPORT void operator DELETE(void* p, Size n) noexcept {                           \
    family.drop_sized.release(p, n);                                                           \
  }                                                                                            \
  ACCELSCOPE_EXPORT void operator DELETE(void* p, const std::nothrow_t& t) noexcept {          \
    family.drop_nothrow.release(p, &t);                                                        \
  }                                                                                            \
  ACCELSCOPE_EXPORT void operator DELETE(void* p, Align a) noexcept {                          \
    family.drop_aligned.release(p, a);                                                         \
  }                                                                                            \
  ACCELSCOPE_EXPORT void operator DELETE(void* p, Size n, Align a) noexcept {                  \
    family.drop_sized_aligned.release(p, n, a);                                                \
  }                                                                                            \
  ACCELSCOPE_EXPORT void operator DELETE(void* p, Align a, const std::nothrow_t& t) noexcept { \
    family.drop_aligned_nothrow.release(p, a, &t);                                             \
  }

// NOLINTEND(bugprone-macro-parentheses)

ACCELSCOPE_OPERATORS(objects, new, delete)
ACCELSCOPE_OPERATORS(arrays, new[], delete[])
