#pragma once

// The driver's structures that both the hooks and the checkers read.

#include <array>
#include <cstdint>

#include "base/ids.h"

namespace accelscope::cuda {

/// One end of a copy in rows.
struct CopiedMemory {
  int type;
  std::uint64_t host;
  std::uint64_t device;
  std::uint64_t array;

  [[nodiscard]] bool is_host() const { return type == 1; }
  [[nodiscard]] bool is_device() const { return type == 2; }
  [[nodiscard]] bool is_array() const { return type == 3; }

  [[nodiscard]] Address at(std::uint64_t offset) const {
    return is_array() ? 0 : (is_host() ? host : device) + offset;
  }
};

/// `CUDA_MEMCPY2D`.
struct FlatCopy {
  struct Side {
    std::uint64_t x, y;
    CopiedMemory memory;
    std::uint64_t pitch;

    [[nodiscard]] Address start() const { return memory.at(y * pitch + x); }
  };

  Side from, to;
  std::uint64_t width, height;
};

/// `CUDA_MEMCPY3D`.
struct DeepCopy {
  struct Side {
    std::uint64_t x, y, z, level;
    CopiedMemory memory;
    std::uint64_t context, pitch, rows;

    [[nodiscard]] Address start() const { return memory.at((z * rows + y) * pitch + x); }
  };

  Side from, to;
  std::uint64_t width, height, depth;
};

/// `CUipcMemHandle`.
struct SharedHandle {
  std::array<char, 64> opaque;
};

/// `CUlaunchConfig`.
struct DriverLaunch {
  std::array<unsigned, 7> sizes;
  std::uint64_t stream;
};

}  // namespace accelscope::cuda
