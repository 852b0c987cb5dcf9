// `cuGetProcAddress` takes a name without its suffixes, and the CUDA version that the caller was
// built for decides which signature comes back. A wrapper must have that very signature.

#include "backends/cuda/cuda.h"
#include "backends/device/pools.h"

namespace accelscope::cuda {
namespace {

using device::Hook;

/// The latest release whose signatures the rows have been checked against.
constexpr int newest_known = 13'020;

/// Before this, sizes and pointers had 32 bits. Their successors are called `_v2`.
constexpr int first_64_bit = 3'020;

const Hook* hook_for(const char* name, int version) {
  record::FixedText<96> second_name;
  second_name << name << "_v2";
  const Hook* first = device::find_hook(name);
  const Hook* second = device::find_hook(second_name.c_str());
  if (first == nullptr) return version >= first_64_bit ? second : nullptr;
  const int second_since = record::same_text(name, "cuGetProcAddress") ? 12'000 : 13'000;
  return second != nullptr && version >= second_since ? second : first;
}

/// Both versions accept this: the first ignores the last argument.
using GetAddress = Status(const char* name, void** out, int version, Word flags, Word result);

void wrap_entry_point(Call& call, const char* name, void** out, int version, Word flags) {
  if (!call.succeeds() || name == nullptr || out == nullptr || *out == nullptr) return;
  const Hook* hook = hook_for(name, version);
  if (hook == nullptr || hook->library != &driver) return;
  if (hook->only_checks && device::checker() == nullptr) return;
  if (version > newest_known) {
    void* known = nullptr;
    if (call.real<GetAddress>()(name, &known, newest_known, flags, 0) != 0 || known != *out) {
      record::FixedText<256> reason;
      reason << "this CUDA has a newer form of " << name;
      device::distrust_drivers(reason.view());
      return;
    }
  }
  *out = device::wrap(*hook, *out);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_HOOK(driver, Status, cuGetProcAddress,
                (const char* name, void** out, int version, Word flags),
                (name, out, version, flags), wrap_entry_point(call, name, out, version, flags))
ACCELSCOPE_HOOK(driver, Status, cuGetProcAddress_v2,
                (const char* name, void** out, int version, Word flags, Word result),
                (name, out, version, flags, result),
                wrap_entry_point(call, name, out, version, flags))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::cuda
