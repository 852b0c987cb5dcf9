// The linker sends this library's allocations here, and so around the recorder's hooks: they are
// not the program's.

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* block);

void* __wrap_malloc(std::size_t bytes) { return __libc_malloc(bytes); }
void* __wrap_calloc(std::size_t count, std::size_t bytes) { return __libc_calloc(count, bytes); }
void* __wrap_realloc(void* block, std::size_t bytes) { return __libc_realloc(block, bytes); }
void __wrap_free(void* block) { __libc_free(block); }

void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  return __libc_memalign(alignment, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
