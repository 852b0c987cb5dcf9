#pragma once

#include "backends/device/blocks.h"
#include "backends/device/hook.h"

namespace accelscope::opencl {

using device::Call;
using device::Status;
using device::StatusOut;
using device::Word;

/// The ICD loader, or a driver that the program links to directly.
extern const device::Library loader;

/// A property of an object, from the function `query` of the library that is being called; or 0.
Word ask(const Call& call, const char* query, Word object, unsigned property);

/// Devices are numbered across platforms in the loader's order. A context counts as its first
/// device.
std::int32_t device_of_context(const Call& call, Word context);
std::int32_t device_of_queue(const Call& call, Word queue);

PoolId pool_on(std::int32_t device);

}  // namespace accelscope::opencl
