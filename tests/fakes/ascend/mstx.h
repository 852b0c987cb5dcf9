/* An MSTX client. Like the real one it lives in a header, so each file that includes it has slots
 * of its own and asks the tool to fill them. */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  uint32_t device;
  const void* address;
  uint64_t size;
} mstxRange;

typedef struct {
  uint32_t usage, type;
  const mstxRange* range;
} mstxHeapDesc;

typedef struct {
  void* heap;
  uint32_t type;
  size_t count;
  const mstxRange* ranges;
  void** handles;
} mstxRegions;

enum { MSTX_BY_POINTER, MSTX_BY_HANDLE };
typedef struct {
  uint32_t kind;
  const void* value;
} mstxRef;

typedef struct {
  size_t count;
  const mstxRef* refs;
} mstxRefs;

enum { MSTX_READ = 1, MSTX_WRITE = 2, MSTX_SHARED = 4 };
typedef struct {
  uint32_t flags;
  mstxRef ref;
} mstxPermission;

typedef struct {
  size_t count;
  const mstxPermission* permissions;
} mstxPermissions;

/* An older client has fewer modules, and shorter tables. */
#ifndef MSTX_TABLE_SIZES
#define MSTX_TABLE_SIZES 0, 5, 6, 6
#endif

enum { MSTX_CORE = 1, MSTX_DOMAIN, MSTX_MEMORY, MSTX_MODULES, MSTX_SLOTS = 6 };
typedef void (*mstxFunction)(void);
static mstxFunction mstx_slots[MSTX_MODULES][MSTX_SLOTS];

static inline int mstx_get_table(int module, mstxFunction*** table, unsigned* size) {
  static const unsigned sizes[MSTX_MODULES] = {MSTX_TABLE_SIZES};
  /* Entry 0 and those past the end stay null, so a tool that writes through them crashes. */
  static mstxFunction* tables[MSTX_MODULES][MSTX_SLOTS + 1];
  if (module <= 0 || module >= MSTX_MODULES || sizes[module] == 0) return 1;
  for (unsigned id = 1; id < sizes[module]; ++id) tables[module][id] = &mstx_slots[module][id];
  *table = tables[module];
  *size = sizes[module];
  return 0;
}

static inline void mstx_attach(void) {
  typedef int (*Inject)(int (*)(int, mstxFunction***, unsigned*));
  const char* path = getenv("MSTX_INJECTION_PATH");
  void* tool = dlopen(path, RTLD_LAZY);
  if (!tool) return;
  const Inject inject = (Inject)dlsym(tool, "InitInjectionMstx");
  if (inject && inject(mstx_get_table) != 0) memset(mstx_slots, 0, sizeof mstx_slots);
}

static inline mstxFunction mstx_slot(int module, int id) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, mstx_attach);
  return mstx_slots[module][id];
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists. */
#define MSTX_CALL(module, id, Result, name, parameters, arguments)           \
  static inline Result name parameters {                                     \
    const mstxFunction function = mstx_slot(module, id);                     \
    return function ? ((Result(*) parameters)function)arguments : (Result)0; \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

// clang-format off
MSTX_CALL(MSTX_CORE, 1, void, mstxMarkA, (const char* name, void* stream), (name, stream))
MSTX_CALL(MSTX_CORE, 2, uint64_t, mstxRangeStartA, (const char* name, void* stream), (name, stream))
MSTX_CALL(MSTX_CORE, 3, void, mstxRangeEnd, (uint64_t id), (id))
MSTX_CALL(MSTX_CORE, 4, void, mstxGetToolId, (uint64_t* id), (id))
MSTX_CALL(MSTX_DOMAIN, 1, void*, mstxDomainCreateA, (const char* name), (name))
MSTX_CALL(MSTX_DOMAIN, 2, void, mstxDomainDestroy, (void* domain), (domain))
MSTX_CALL(MSTX_DOMAIN, 3, void, mstxDomainMarkA,
          (void* domain, const char* name, void* stream), (domain, name, stream))
MSTX_CALL(MSTX_DOMAIN, 4, uint64_t, mstxDomainRangeStartA,
          (void* domain, const char* name, void* stream), (domain, name, stream))
MSTX_CALL(MSTX_DOMAIN, 5, void, mstxDomainRangeEnd, (void* domain, uint64_t id), (domain, id))
MSTX_CALL(MSTX_MEMORY, 1, void*, mstxMemHeapRegister,
          (void* domain, const mstxHeapDesc* heap), (domain, heap))
MSTX_CALL(MSTX_MEMORY, 2, void, mstxMemHeapUnregister, (void* domain, void* heap), (domain, heap))
MSTX_CALL(MSTX_MEMORY, 3, void, mstxMemRegionsRegister,
          (void* domain, const mstxRegions* regions), (domain, regions))
MSTX_CALL(MSTX_MEMORY, 4, void, mstxMemRegionsUnregister,
          (void* domain, const mstxRefs* refs), (domain, refs))
MSTX_CALL(MSTX_MEMORY, 5, void, mstxMemPermissionsAssign,
          (void* domain, const mstxPermissions* permissions), (domain, permissions))
// clang-format on
