#pragma once

// What the vendors' interceptors share. See backends/device/checker.h.

#include <cstdint>
#include <span>

#include "backends/device/checker.h"
#include "check/device_checks.h"

namespace accelscope::device {

using check::Status;
using Word = std::uint64_t;

/// The recorder's. There are none before the first hooked call.
const CheckServices& services();

/// Calls the real function.
template <class Result = Status, class... Arguments>
Result pass_on(const Interception& call, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(call.real)(arguments...);
}

/// While it lives, the thread's calls are ours and not the program's.
class Hidden {
 public:
  Hidden() : outer_(services().hide_calls(true)) {}
  Hidden(const Hidden&) = delete;
  Hidden& operator=(const Hidden&) = delete;
  Hidden(Hidden&&) = delete;
  Hidden& operator=(Hidden&&) = delete;
  ~Hidden() { services().hide_calls(outer_); }

 private:
  bool outer_;
};

/// A function of the vendor's that we call for ourselves. A release may lack it.
template <bool Hides, class... Parameters>
class BasicOwnCall {
 public:
  static constexpr Status absent = -1;

  BasicOwnCall(const void* neighbour, const char* name)
      : name_(name), function_(services().find(neighbour, name)) {}

  explicit operator bool() const { return function_ != nullptr; }

  Status operator()(Parameters... arguments) const {
    if (function_ == nullptr) return absent;
    std::optional<Hidden> hidden;
    if (Hides) hidden.emplace();
    return reinterpret_cast<Status (*)(Parameters...)>(function_)(arguments...);
  }

  [[nodiscard]] bool is_still_loaded() const {
    return function_ != nullptr && services().find(function_, name_) == function_;
  }

 private:
  const char* name_;
  void* function_;
};

/// For a vendor whose layers call each other through the hooks.
template <class... Parameters>
using OwnCall = BasicOwnCall<true, Parameters...>;

struct Interceptor {
  template <class Result, class... Parameters>
  Interceptor(std::string_view row, Result (*intercept)(const Interception&, Parameters...))
      : name(row), function(reinterpret_cast<void*>(intercept)) {}

  std::string_view name;  ///< Of the hook's row.
  void* function;
};

/// One vendor's part of the checkers.
struct VendorChecks {
  std::string_view family;  ///< The name of its devices' pool.
  std::vector<Interceptor> (*interceptors)();
  void (*observe)(const trace::Event& event, std::string_view pool, std::int32_t device,
                  std::string_view space);
};

/// For a vendor whose interceptors are in two tables.
template <auto First, auto Second>
std::vector<Interceptor> joined() {
  std::vector<Interceptor> all = First();
  for (const Interceptor& each : Second()) all.push_back(each);
  return all;
}

/// Enters an event about a block that has an address.
void observe_block(check::DeviceChecks& checks, check::Driver* driver, const trace::Event& event,
                   std::string_view pool, std::int32_t device, std::string_view space);

/// Says what was done about the pool of `library`, a part of PyTorch, if that is loaded.
void note_pytorch_pool(check::DeviceChecks& checks, std::string_view library, const char* variable);

/// Whether one of `libraries` is loaded, so that a block may be written with no sign of it.
bool has_unseen_writer(std::initializer_list<std::string_view> libraries);

/// From the first byte of the first row to the last of the last.
check::Side rows_of(check::Side row, Word count, Word pitch);

/// Copies memory that a suspect program points to. False if not all of it is there.
bool read_own_memory(Address from, std::span<std::byte> to);

}  // namespace accelscope::device
