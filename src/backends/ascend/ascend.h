#pragma once

// What the hooks of ACL, the runtime (RT) and the driver (HAL) share.

#include "backends/device/blocks.h"
#include "backends/device/hook.h"
#include "backends/device/work.h"

namespace accelscope::ascend {

using device::Call;
using device::Status;
using device::Word;

extern const record::Backend backend;

extern const device::Library acl;
extern const device::Library runtime;
extern const device::Library hal;
extern const device::Library media;
extern const device::Library media_v2;

/// The module that ACL allocates under.
inline constexpr unsigned application_module = 33;

/// The driver's number for a device that the program knows by ASCEND_RT_VISIBLE_DEVICES.
std::int32_t driver_device(std::int32_t visible);

/// The one that this thread last chose.
std::int32_t current_device();

PoolId pool_on(std::int32_t device);
inline PoolId current_pool() { return pool_on(current_device()); }
PoolId pinned_pool();

/// Makes that device the thread's current one.
void enter_device(std::int32_t device);

/// The driver's word for the device, which counts where the thread has chosen none.
void hint_device(std::int32_t device);

/// After a call that may have changed the thread's context.
void follow_context(Call& call, const char* get_device);

device::BlockLabel label(unsigned module, const char* space, const char* pages = "");

/// After an allocation on the current device.
void sample_usage(Call& call, Word bytes);

void allocate_device(Call& call, const Word* out, Word bytes, unsigned module,
                     const char* space = "device");
void allocate_pinned(Call& call, const Word* out, Word bytes, unsigned module);
void free_device(Call& call, Address address);
void free_pinned(Call& call, Address address);
void reset_device(Call& call, std::int32_t visible);
void map_handle(Call& call, Address at, Word handle);

void transfer(Call& call, Word stream, const device::Transfer& transfer);
void act(Call& call, Word stream, trace::EventKind kind);
void create_stream(Call& call, const Word* out);
void launch(Call& call, Word stream, const char* kernel);

/// Set once torch_npu has reported its pool.
extern constinit std::atomic<bool> torch_reports;

}  // namespace accelscope::ascend
