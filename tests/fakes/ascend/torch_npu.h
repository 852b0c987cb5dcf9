/* A caching allocator that reaches ACL and reports through MSTX the way torch_npu's does. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each block has a segment of its own, and both sizes are rounded up. */
enum { NPU_BLOCK_UNIT = 512, NPU_SEGMENT_UNIT = 2 << 20 };

/* On the thread's current device. Null when that is full even after the cache was emptied. */
void* npu_allocate(const char* domain, size_t size);
void npu_free(void* block);
void npu_empty_cache(void);

#ifdef __cplusplus
}
#endif
