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

/* An open span. 0 is "no span", which every call accepts and ignores. */
typedef uint64_t accelscope_span;

/* A request that a span or an instant is for, or one of its attributes. Make it with
 * `accelscope_request`, `accelscope_integer`, `accelscope_real` or `accelscope_text`. */
typedef struct accelscope_detail {
  uint32_t type;
  const char* key;
  union {
    int64_t integer;
    double real;
    const char* text;
  } value;
} accelscope_detail;

#define ACCELSCOPE_DETAIL_REQUEST 0u
#define ACCELSCOPE_DETAIL_INTEGER 1u
#define ACCELSCOPE_DETAIL_REAL 2u
#define ACCELSCOPE_DETAIL_TEXT 3u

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
  accelscope_span (*span_begin)(const char* domain, const char* name,
                                const accelscope_detail* details, size_t count);
  void (*span_end)(accelscope_span span, const accelscope_detail* details, size_t count);
  uint64_t (*now)(void);
  void (*span_since)(uint64_t start, const char* domain, const char* name,
                     const accelscope_detail* details, size_t count);
  void (*instant)(const char* domain, const char* name, const accelscope_detail* details,
                  size_t count);
  void (*counter)(const char* domain, const char* name, double value);
  void (*link)(const char* parent, const char* child);
  void (*note)(const char* text);
  void (*component)(const char* name, const char* version, const char* path, const char* lacks);
};

/* A weak reference would be simpler, but linkers resolve it to null for good in some programs. */
static inline const struct accelscope_api* accelscope_find_api(void) {
  static struct accelscope_api absent;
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

#define ACCELSCOPE_HAS_POINTS(api) ((api)->size > offsetof(struct accelscope_api, component))

ACCELSCOPE_CALL accelscope_detail accelscope_text(const char* key, const char* value) {
  accelscope_detail detail;
  detail.type = ACCELSCOPE_DETAIL_TEXT;
  detail.key = key;
  detail.value.text = value;
  return detail;
}

ACCELSCOPE_CALL accelscope_detail accelscope_request(const char* id) {
  accelscope_detail detail = accelscope_text("", id);
  detail.type = ACCELSCOPE_DETAIL_REQUEST;
  return detail;
}

ACCELSCOPE_CALL accelscope_detail accelscope_integer(const char* key, int64_t value) {
  accelscope_detail detail;
  detail.type = ACCELSCOPE_DETAIL_INTEGER;
  detail.key = key;
  detail.value.integer = value;
  return detail;
}

ACCELSCOPE_CALL accelscope_detail accelscope_real(const char* key, double value) {
  accelscope_detail detail;
  detail.type = ACCELSCOPE_DETAIL_REAL;
  detail.key = key;
  detail.value.real = value;
  return detail;
}

/* Times a stage of the requests in `details`, which may be null if `count` is 0. Spans may overlap,
 * and may end on another thread. An attribute that is given several times is a list. */
ACCELSCOPE_CALL accelscope_span accelscope_span_begin(const char* domain, const char* name,
                                                      const accelscope_detail* details,
                                                      size_t count) {
  const struct accelscope_api* api = accelscope_find_api();
  return ACCELSCOPE_HAS_POINTS(api) ? api->span_begin(domain, name, details, count) : 0;
}

/* `details` are added to those that the span began with. */
ACCELSCOPE_CALL void accelscope_span_end(accelscope_span span, const accelscope_detail* details,
                                         size_t count) {
  const struct accelscope_api* api = accelscope_find_api();
  if (ACCELSCOPE_HAS_POINTS(api)) api->span_end(span, details, count);
}

/* The time, in a unit that only `accelscope_span_since` knows. 0 while nothing is recorded. */
ACCELSCOPE_CALL uint64_t accelscope_now(void) {
  const struct accelscope_api* api = accelscope_find_api();
  return ACCELSCOPE_HAS_POINTS(api) ? api->now() : 0;
}

/* A span from `start` until now, for work that turns out to be of interest only once it is done. */
ACCELSCOPE_CALL void accelscope_span_since(uint64_t start, const char* domain, const char* name,
                                           const accelscope_detail* details, size_t count) {
  const struct accelscope_api* api = accelscope_find_api();
  if (ACCELSCOPE_HAS_POINTS(api)) api->span_since(start, domain, name, details, count);
}

ACCELSCOPE_CALL void accelscope_instant(const char* domain, const char* name,
                                        const accelscope_detail* details, size_t count) {
  const struct accelscope_api* api = accelscope_find_api();
  if (ACCELSCOPE_HAS_POINTS(api)) api->instant(domain, name, details, count);
}

/* The value that a quantity has from now on. */
ACCELSCOPE_CALL void accelscope_counter(const char* domain, const char* name, double value) {
  const struct accelscope_api* api = accelscope_find_api();
  if (ACCELSCOPE_HAS_POINTS(api)) api->counter(domain, name, value);
}

/* Says that the work for the request `parent` goes on under the id `child`. */
ACCELSCOPE_CALL void accelscope_link(const char* parent, const char* child) {
  const struct accelscope_api* api = accelscope_find_api();
  if (ACCELSCOPE_HAS_POINTS(api)) api->link(parent, child);
}

#undef ACCELSCOPE_HAS_POINTS
#undef ACCELSCOPE_CALL

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-implicit-bool-conversion) */

#endif
