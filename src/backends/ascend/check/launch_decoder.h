#pragma once

// Works out what one launch may touch. Everything that it is given may be short or inconsistent.

#include <functional>
#include <span>

#include "backends/ascend/check/kernel_file.h"
#include "check/device_checks.h"

namespace accelscope::ascend {

/// The runtime copies the data at one offset of the arguments to the device, and puts its address
/// in the slot at the other.
struct Placeholder {
  std::uint32_t address_offset = 0;
  std::uint32_t data_offset = 0;
};

enum class Chip : std::uint8_t { other, ascend_310p, ascend_950 };

struct RawLaunch {
  std::string arguments;
  std::vector<Placeholder> placeholders;
  bool is_acl = false;                ///< Its tiling data is then among the placeholders.
  std::optional<Placeholder> tiling;  ///< Of the runtime's launches.

  // The three sources of sizes.
  std::optional<std::vector<std::uint64_t>> size_info;
  const KernelInfo* kernel = nullptr;
  std::function<std::optional<std::vector<std::uint64_t>>(std::uint64_t key)> dynamic_sizes;

  const KernelFile* file = nullptr;
  Address code_start = 0;
  Address overflow_buffer = 0;
  Chip chip = Chip::other;
  std::function<bool(Address, std::span<std::byte>)> read_device;
};

struct DecodedLaunch {
  check::LaunchScope scope;
  std::vector<check::Slot> unsized;  ///< They may be pointers, to any number of bytes.
  std::vector<std::string> problems;
};

DecodedLaunch decode(const RawLaunch& launch);

}  // namespace accelscope::ascend
