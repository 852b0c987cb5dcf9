// The host's side of the vendor's CPU mode, for programs built with -DASCENDC_CPU_DEBUG.
#pragma once

#include <accelscope/named_launch.h>
#include <acl/acl.h>

// In a plain C++ source a kernel's declaration is that of any function.
#ifndef __global__
#define __global__
#define __aicore__
#define __gm__
#define GM_ADDR uint8_t*
#endif

enum class KernelMode {
  MIX_MODE,
  AIC_MODE ACCELSCOPE_UNSUPPORTED("matrix kernels"),
  AIV_MODE,
};

namespace AscendC {

// The host may use it directly, so initcheck takes all of it as written.
void* GmAlloc(size_t bytes) ACCELSCOPE_RUNTIME(GmAlloc);
void GmFree(void* address) ACCELSCOPE_RUNTIME(GmFree);

// Each block is one vector core in either mode.
inline void SetKernelMode(KernelMode) {}

}  // namespace AscendC

#ifdef __CUDA__
#define ICPU_RUN_KF(kernel, blocks, ...) (kernel)<<<blocks>>>(__VA_ARGS__)
#else
#define ICPU_RUN_KF(kernel, blocks, ...) ACLRT_LAUNCH_KERNEL(kernel)(blocks, nullptr, ##__VA_ARGS__)
#endif
