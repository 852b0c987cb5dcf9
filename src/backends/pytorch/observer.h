#pragma once

// What the observers of operators share.

#include <array>
#include <string_view>

#include "record/loaded_object.h"

namespace accelscope::pytorch {

/// `at::RecordFunctionCallback`, by default for the scope of operators alone. The zeros at its end
/// keep it right if PyTorch adds flags.
struct Observer {
  /// An empty `std::unique_ptr`. The destructor makes it travel through memory, like the real one.
  struct Context {  // NOLINT(cppcoreguidelines-special-member-functions)
    void* pointer = nullptr;
    ~Context() {}  // NOLINT(modernize-use-equals-default)
  };

  Context (*start)(const void* function);
  void (*end)(const void* function, void* context);
  double probability = 1;
  std::array<bool, 10> scopes{true};
  bool needs_inputs = false;
  std::array<bool, 93> later_flags{};
};

inline constinit record::Next<std::uint64_t(Observer)> add_observer(
    "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
inline constinit record::Next<const char*(const void*)> observed_name(
    "_ZNK2at14RecordFunction4nameEv");

inline bool can_observe() {
  return add_observer.get() != nullptr && observed_name.get() != nullptr;
}

/// Whether it is a local of our caller's. Any other may end on another thread, and its name with
/// it.
[[gnu::always_inline]] inline bool is_scoped(const void* function) {
  constexpr std::uintptr_t nearby = std::uintptr_t{32} * 1024;
  return record::address_of(function) - record::address_of(__builtin_frame_address(0)) < nearby;
}

/// Whether it is an operator, and not a wrapper around some, and will end on this thread.
[[gnu::always_inline]] inline bool is_plain_operator(const void* function, std::string_view name) {
  return is_scoped(function) && name.find("::") != std::string_view::npos &&
         !name.starts_with("autograd::");
}

}  // namespace accelscope::pytorch
