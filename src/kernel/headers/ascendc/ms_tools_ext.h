/* The MSTX calls that describe memory to msSanitizer. That tool is not there, which is what
   `mstxGetToolId` says. The others leave a note in the report. */
#ifndef ACCELSCOPE_MS_TOOLS_EXT_H
#define ACCELSCOPE_MS_TOOLS_EXT_H

#include <stddef.h>
#include <stdint.h>

#define MSTX_TOOL_INVALID_ID 0
#define MSTX_TOOL_MSSANITIZER_ID 0x1002
#define MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ 1
#define MSTX_MEM_PERMISSIONS_REGION_FLAGS_WRITE 2
#define MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED 4

typedef struct mstxDomain* mstxDomainHandle_t;
typedef struct mstxMemHeap* mstxMemHeapHandle_t;
typedef struct mstxMemRegion* mstxMemRegionHandle_t;
#define globalDomain ((mstxDomainHandle_t)0)

typedef enum { MSTX_MEM_TYPE_VIRTUAL_ADDRESS } mstxMemType;
typedef enum {
  MSTX_MEM_REGION_REF_TYPE_POINTER,
  MSTX_MEM_REGION_REF_TYPE_HANDLE
} mstxMemRegionRefType;

typedef struct {
  uint32_t deviceId;
  const void* ptr;
  uint64_t size;
} mstxMemVirtualRangeDesc_t;

typedef struct {
  mstxMemHeapHandle_t heap;
  mstxMemType regionType;
  size_t regionCount;
  const void* regionDescArray;
  mstxMemRegionHandle_t* regionHandleArrayOut;
} mstxMemRegionsRegisterBatch_t;

typedef struct {
  mstxMemRegionRefType refType;
  union {
    const void* pointer;
    mstxMemRegionHandle_t handle;
  };
} mstxMemRegionRef_t;

typedef struct {
  size_t refCount;
  const mstxMemRegionRef_t* refArray;
} mstxMemRegionsUnregisterBatch_t;

typedef struct {
  uint32_t flags;
  mstxMemRegionRef_t region;
} mstxMemPermissionsAssignRegionsDesc_t;

typedef struct {
  size_t regionCount;
  const mstxMemPermissionsAssignRegionsDesc_t* regionDescArray;
} mstxMemPermissionsAssignBatch_t;

#ifdef __cplusplus
extern "C"
#endif
    __attribute__((visibility("default"))) void
    accelscope_mstx_ignored(const char* call);

static inline void mstxGetToolId(uint64_t* id) { *id = MSTX_TOOL_INVALID_ID; }

#define ACCELSCOPE_IGNORED(name, Batch)                                    \
  static inline void name(mstxDomainHandle_t domain, const Batch* batch) { \
    (void)domain, (void)batch;                                             \
    accelscope_mstx_ignored(#name);                                        \
  }
ACCELSCOPE_IGNORED(mstxMemRegionsRegister, mstxMemRegionsRegisterBatch_t)
ACCELSCOPE_IGNORED(mstxMemRegionsUnregister, mstxMemRegionsUnregisterBatch_t)
ACCELSCOPE_IGNORED(mstxMemPermissionsAssign, mstxMemPermissionsAssignBatch_t)
#undef ACCELSCOPE_IGNORED

#endif
