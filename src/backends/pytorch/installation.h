#pragma once

#include <optional>

#include "record/loaded_object.h"

namespace accelscope::pytorch {

inline constexpr const char* alloc_cpu_symbol = "_ZN3c109alloc_cpuEm";
inline constexpr const char* free_cpu_symbol = "_ZN3c108free_cpuEPv";

/// The PyTorch that the process has loaded.
struct Installation {
  record::LoadedObject c10;
  record::FixedText<64> version;  ///< Empty where there is no Python package beside the library.

  static std::optional<Installation> find();

  /// Whether libc10 calls its allocator through the loader, which is how the hooks get in.
  [[nodiscard]] bool can_be_hooked() const {
    return c10.imports(alloc_cpu_symbol) && c10.imports(free_cpu_symbol);
  }

  /// Whether its private RecordFunctionCallback has the layout that operators.cpp assumes.
  [[nodiscard]] bool has_known_callbacks() const {
    return version.view().empty() || version.view().starts_with("2.");
  }
};

}  // namespace accelscope::pytorch
