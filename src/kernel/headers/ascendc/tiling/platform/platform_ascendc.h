// What a host's tiling code may ask about the chip.
#pragma once

#include <accelscope/operands.h>

namespace platform_ascendc {

enum class CoreMemType { L1, UB };
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B };

class PlatformAscendC {
 public:
  uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
  uint32_t GetCoreNumAiv() const { return __accelscope::ascend::vector_cores; }
  uint32_t GetCoreNumAic() const { return GetCoreNumAiv() / 2; }
  SocVersion GetSocVersion() const { return SocVersion::ASCEND910B; }
  uint32_t GetLibApiWorkSpaceSize() const { return 16 << 20; }
  void GetCoreMemSize(CoreMemType memory, uint64_t& bytes) const {
    bytes =
        memory == CoreMemType::UB ? __accelscope::ascend::ub_bytes : __accelscope::ascend::l1_bytes;
  }
};

struct PlatformAscendCManager {
  static PlatformAscendC* GetInstance(const char* = nullptr) {
    static PlatformAscendC chip;
    return &chip;
  }
};

}  // namespace platform_ascendc
