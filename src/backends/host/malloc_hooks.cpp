#include <malloc.h>

#include <cerrno>
#include <cstdlib>

#include "backends/host/blocks.h"

namespace accelscope::host {

constinit record::Next<void*(std::size_t)> real_malloc("malloc");
constinit record::Next<void(void*)> real_free("free");
constinit record::Next<int(void**, std::size_t, std::size_t)> real_posix_memalign("posix_memalign");

namespace {

constinit record::Next<void*(std::size_t, std::size_t)> real_calloc("calloc");
constinit record::Next<void*(void*, std::size_t)> real_realloc("realloc");
constinit record::Next<void*(std::size_t, std::size_t)> real_aligned_alloc("aligned_alloc");
constinit record::Next<void*(std::size_t, std::size_t)> real_memalign("memalign");
constinit record::Next<void*(std::size_t)> real_valloc("valloc");
constinit record::Next<void*(std::size_t)> real_pvalloc("pvalloc");

[[gnu::always_inline]] inline void* reallocate(void* old, std::size_t bytes) {
  record::set_moving_block(true);
  const bool recorded = before_free(old);
  record::set_moving_block(true);  // The first event of a thread gives it a state to say this in.
  void* block = record::forward(real_realloc, old, bytes);
  // With a size of 0, null means that the block was freed.
  if (block == nullptr && bytes != 0 && recorded) {
    if (record::Recording recording; recording) {
      recording.write({.address = record::address_of(old),
                       .pool = state.pool,
                       .kind = trace::EventKind::restore});
    }
  }
  after_allocate(block, bytes);
  record::set_moving_block(false);
  return block;
}

[[gnu::cold]] void fail_claim(std::size_t bytes, const record::CallSite& site) {
  if (ClaimFailure* handler = state.on_claim_failure) handler(bytes, site);
}

[[gnu::always_inline]] inline void release(void* block) {
  before_free(block);
  record::forward(real_free, block);
}

}  // namespace
}  // namespace accelscope::host

using namespace accelscope::host;
using accelscope::record::forward;

extern "C" {

ACCELSCOPE_EXPORT void* malloc(size_t size) noexcept {
  return after_allocate(forward(real_malloc, size), size);
}

ACCELSCOPE_EXPORT void* calloc(size_t count, size_t size) noexcept {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) bytes = SIZE_MAX;
  return after_allocate(forward(real_calloc, count, size), bytes);
}

ACCELSCOPE_EXPORT void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return after_allocate(forward(real_aligned_alloc, alignment, size), size);
}

ACCELSCOPE_EXPORT void* memalign(size_t alignment, size_t size) noexcept {
  return after_allocate(forward(real_memalign, alignment, size), size);
}

ACCELSCOPE_EXPORT void* valloc(size_t size) noexcept {
  return after_allocate(forward(real_valloc, size), size);
}

ACCELSCOPE_EXPORT void* pvalloc(size_t size) noexcept {
  return after_allocate(forward(real_pvalloc, size), size);
}

ACCELSCOPE_EXPORT int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int error = forward(real_posix_memalign, block, alignment, size);
  if (size != 0 && size == claimed_bytes) {
    claimed_bytes = 0;
    if (error == 0) state.large_blocks.forget(accelscope::record::address_of(*block));
    if (error == ENOMEM) fail_claim(size, accelscope::record::caller());
  } else if (error == 0) {
    after_allocate(*block, size);
  } else {
    write_failure(error, size, accelscope::record::caller());
  }
  return error;
}

ACCELSCOPE_EXPORT void* realloc(void* block, size_t size) noexcept {
  return reallocate(block, size);
}

ACCELSCOPE_EXPORT void* reallocarray(void* block, size_t count, size_t size) noexcept {
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) return reallocate(block, bytes);
  errno = ENOMEM;
  return nullptr;
}

ACCELSCOPE_EXPORT void free(void* block) noexcept { release(block); }

ACCELSCOPE_EXPORT void free_sized(void* block, size_t /*size*/) noexcept { release(block); }

ACCELSCOPE_EXPORT void free_aligned_sized(void* block, size_t /*alignment*/,
                                          size_t /*size*/) noexcept {
  release(block);
}
}
