#pragma once

// What a kernel's ELF file says about its launches.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/launch.h"

namespace accelscope::ascend {

/// What a kernel expects in one slot of its arguments.
struct Parameter {
  /// The numbers are those of the file.
  enum class Role : std::uint16_t {
    general = 1,
    input,
    output,
    workspace,
    log,
    mc2,
    tiling,
    l1,
    l2,
    overflow,
    ffts,
    shape,
  };
  enum class Form : std::uint16_t { direct = 1, list, list_with_shapes, shape_placeholder };

  Role role = Role::general;
  Form form = Form::direct;
  std::optional<std::uint64_t> bytes;
  std::uint64_t element_bytes = 0;
  std::optional<std::vector<std::uint64_t>> member_bytes;  ///< Of a list, where they are stated.
};

struct KernelInfo {
  bool is_tik = false;
  bool is_mixed = false;
  std::optional<std::vector<Parameter>> parameters;
};

struct KernelFile {
  /// Those that are loaded to the device, by their offset from the start of the code.
  std::vector<check::LaunchRange> sections;
  std::map<std::string, KernelInfo, std::less<>> kernels;
  bool is_mixed = false;
  std::string damage;  ///< The first thing that could not be read.

  static KernelFile parse(std::string_view image);

  /// By name, or else by the tiling key that ends a name. May be null.
  [[nodiscard]] const KernelInfo* find(std::string_view name,
                                       std::optional<std::uint64_t> key) const;
};

}  // namespace accelscope::ascend
