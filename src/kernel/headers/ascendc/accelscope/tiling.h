// A kernel's tiling data, and the kind of core that it asks for.
#pragma once

#include <accelscope/calls.h>

#define GET_TILING_DATA_WITH_STRUCT(Tiling, name, address) \
  Tiling name;                                             \
  __builtin_memcpy(&name, address, sizeof(Tiling))
#define GET_TILING_DATA_MEMBER(Tiling, member, name, address) \
  const auto name = reinterpret_cast<const Tiling*>(address)->member
#define GET_TILING_DATA_PTR_WITH_STRUCT(Tiling, name, address) \
  const Tiling* name = reinterpret_cast<const Tiling*>(address)
#define REGISTER_TILING_DEFAULT(Tiling) using __accelscope_tiling [[maybe_unused]] = Tiling
#define GET_TILING_DATA(name, address) \
  GET_TILING_DATA_WITH_STRUCT(__accelscope_tiling, name, address)

// REGISTER_TILING_DEFAULT hides it.
struct ACCELSCOPE_UNSUPPORTED("GET_TILING_DATA without REGISTER_TILING_DEFAULT")
    __accelscope_tiling {};

enum KernelMetaType {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_AIC_ONLY ACCELSCOPE_UNSUPPORTED("matrix kernels"),
  KERNEL_TYPE_MIX_AIC_1_0 ACCELSCOPE_UNSUPPORTED("matrix kernels"),
  KERNEL_TYPE_MIX_AIC_1_1 ACCELSCOPE_UNSUPPORTED("kernels that mix cube and vector cores"),
  KERNEL_TYPE_MIX_AIC_1_2 ACCELSCOPE_UNSUPPORTED("kernels that mix cube and vector cores"),
};
#define KERNEL_TASK_TYPE_DEFAULT(type) static_cast<void>(type)

namespace AscendC {
inline constexpr int32_t MIX = 0;
inline constexpr int32_t AIC = 1;
inline constexpr int32_t AIV = 2;
}  // namespace AscendC

// The driver makes it the second of these in a source that has a `__cube__` kernel.
inline constexpr int32_t __accelscope_vector_core = AscendC::AIV;
ACCELSCOPE_UNSUPPORTED("asking for the kind of core beside a __cube__ kernel")
inline constexpr int32_t __accelscope_unknown_core = AscendC::MIX;
#define g_coreType __accelscope_core_type__
#define ASCEND_IS_AIV constexpr(g_coreType == ::AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == ::AscendC::AIC)
