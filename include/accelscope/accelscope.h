/* accelscope's C API. There is nothing to link (before glibc 2.34, add -ldl).
 *
 * Outside `accelscope run` every call is a load and a branch, and does nothing. All calls are
 * thread-safe. Names are copied, and may be any bytes. */
#ifndef ACCELSCOPE_ACCELSCOPE_H
#define ACCELSCOPE_ACCELSCOPE_H

/* NOLINTBEGIN(modernize-*,readability-implicit-bool-conversion): this is C. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A pool of the program's own. 0 is "no pool", which every call accepts and ignores. */
typedef uint32_t accelscope_pool;

/* An open range. 0 is "no range", which every call accepts and ignores. */
typedef uint64_t accelscope_range;

/* What `accelscope_owner_end` needs to go back to the labels from before. */
typedef uint32_t accelscope_owner;

/* Memory that is being watched. 0 is "no watch", which every call accepts and ignores. */
typedef uint32_t accelscope_watch;

/* Flags of `accelscope_watch_begin`. */
#define ACCELSCOPE_WATCH_DEVICE 1u /* The address is in Ascend or CUDA device memory. */
#define ACCELSCOPE_WATCH_DUMP 2u   /* Save each version of the bytes in the trace directory. */

/* What the recorder exports. Later releases only add members at the end, and `size` tells how many
 * there are. Call the functions below instead of using it. */
struct accelscope_api {
  size_t size;
  int (*is_recording)(void);
  void (*set_recording)(int on);
  void (*step)(void);
  void (*mark)(const char* name);
  accelscope_range (*range_begin)(const char* name);
  void (*range_end)(accelscope_range range);
  accelscope_pool (*pool_open)(const char* name, int32_t device);
  void (*pool_allocate)(accelscope_pool pool, uint64_t address, uint64_t bytes);
  void (*pool_free)(accelscope_pool pool, uint64_t address);
  accelscope_owner (*owner_begin)(const char* name);
  void (*owner_end)(accelscope_owner owner);
  void (*set_owner)(uint64_t address, const char* name);
  accelscope_watch (*watch_begin)(uint64_t address, uint64_t bytes, const char* name,
                                  uint32_t flags);
  void (*watch_end)(accelscope_watch watch);
};

/* A weak reference would be simpler, but linkers resolve it to null for good in some programs. */
static inline const struct accelscope_api* accelscope_find_api(void) {
  static const struct accelscope_api absent = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  static const struct accelscope_api* found;
  const struct accelscope_api* api = __atomic_load_n(&found, __ATOMIC_RELAXED);
  if (__builtin_expect(!api, 0)) {
    api = (const struct accelscope_api*)dlsym((void*)0 /* RTLD_DEFAULT */, "accelscope_api_table");
    if (!api) {
      (void)dlerror();
      api = &absent;
    }
    __atomic_store_n(&found, api, __ATOMIC_RELAXED);
  }
  return api;
}

/* Inlined even without optimisation, so that stacks end at the caller's line. */
#define ACCELSCOPE_CALL static inline __attribute__((always_inline, unused))

/* Whether this process runs under accelscope and is recording now. */
ACCELSCOPE_CALL int accelscope_is_recording(void) {
  const struct accelscope_api* api = accelscope_find_api();
  return api->size ? api->is_recording() : 0;
}

/* Start or stop recording in this process and those it forks from now on. The next
 * `accelscope ctl` command overrides either. */
ACCELSCOPE_CALL void accelscope_start(void) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->set_recording(1);
}

ACCELSCOPE_CALL void accelscope_stop(void) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->set_recording(0);
}

/* Ends one step of the program's main loop. */
ACCELSCOPE_CALL void accelscope_step(void) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->step();
}

/* Names this instant. */
ACCELSCOPE_CALL void accelscope_mark(const char* name) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->mark(name);
}

/* Names a stretch of time. Ranges may overlap, and may end on another thread. */
ACCELSCOPE_CALL accelscope_range accelscope_range_begin(const char* name) {
  const struct accelscope_api* api = accelscope_find_api();
  return api->size ? api->range_begin(name) : 0;
}

ACCELSCOPE_CALL void accelscope_range_end(accelscope_range range) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->range_end(range);
}

/* The same name and device always give the same pool. It needs no closing. */
ACCELSCOPE_CALL accelscope_pool accelscope_pool_open(const char* name, int32_t device) {
  const struct accelscope_api* api = accelscope_find_api();
  return api->size ? api->pool_open(name, device) : 0;
}

/* Call this after the pool has handed the block out. `address` may be a pointer or an offset. */
ACCELSCOPE_CALL void accelscope_pool_allocate(accelscope_pool pool, uint64_t address,
                                              uint64_t bytes) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->pool_allocate(pool, address, bytes);
  __asm__ volatile(""); /* A tail call would take the caller off the stack. */
}

/* Call this before the pool can hand the block out again. */
ACCELSCOPE_CALL void accelscope_pool_free(accelscope_pool pool, uint64_t address) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->pool_free(pool, address);
  __asm__ volatile("");
}

/* Labels the blocks that this thread allocates until the matching end. Labels nest, as "a/b". */
ACCELSCOPE_CALL accelscope_owner accelscope_owner_begin(const char* name) {
  const struct accelscope_api* api = accelscope_find_api();
  return api->size ? api->owner_begin(name) : 0;
}

ACCELSCOPE_CALL void accelscope_owner_end(accelscope_owner owner) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->owner_end(owner);
}

/* Labels the live block that has a byte at `address`. */
ACCELSCOPE_CALL void accelscope_set_owner(uint64_t address, const char* name) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size) api->set_owner(address, name);
}

/* Reports each operator, kernel or copy that changes these bytes, until the watch is ended or their
 * block is freed. */
ACCELSCOPE_CALL accelscope_watch accelscope_watch_begin(uint64_t address, uint64_t bytes,
                                                        const char* name, uint32_t flags) {
  const struct accelscope_api* api = accelscope_find_api();
  accelscope_watch watch = 0;
  if (api->size > offsetof(struct accelscope_api, watch_end))
    watch = api->watch_begin(address, bytes, name, flags);
  __asm__ volatile("");
  return watch;
}

ACCELSCOPE_CALL void accelscope_watch_end(accelscope_watch watch) {
  const struct accelscope_api* api = accelscope_find_api();
  if (api->size > offsetof(struct accelscope_api, watch_end)) api->watch_end(watch);
  __asm__ volatile("");
}

#undef ACCELSCOPE_CALL

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-implicit-bool-conversion) */

#endif
