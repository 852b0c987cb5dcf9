// ACL, the public layer. Only here is the size known that the program asked for.

#include "backends/ascend/ascend.h"
#include "backends/ascend/reader.h"
#include "backends/device/name_table.h"

#include "record/annotations.h"

namespace accelscope::ascend {
namespace {

using device::handle;
using device::output;
using trace::EventKind;

/// `aclrtPhysicalMemProp`.
struct Properties {
  std::array<std::int32_t, 3> types;
  std::int32_t device;
  std::int32_t side;

  /// With 4, `device` is a NUMA node.
  [[nodiscard]] bool is_on_host() const { return side == 0 || side == 4; }
};

void allocate(Call& call, const Word* out, Word bytes) {
  allocate_device(call, out, bytes, application_module);
}

void create(Call& call, const Word* out, Word bytes, const Properties* properties) {
  if (!device::allocates(call)) return;
  PoolId pool = current_pool();
  if (properties != nullptr) {
    pool = properties->is_on_host() ? pinned_pool() : pool_on(driver_device(properties->device));
  }
  device::add_block(call,
                    {handle(output(call, out)), bytes, pool, label(application_module, "virtual")});
  if (pool == current_pool()) sample_usage(call, bytes);
}

void register_host(Call& call, Address at, Word bytes) {
  if (!device::allocates(call)) return;
  device::add_block(call, {call.succeeds() ? handle(at) : 0, bytes, pinned_pool(),
                           label(application_module, "registered")});
}

device::Transfer copy(Word to, Word from, Word bytes, int kind) {
  constexpr int in_through_buffer = 5;
  return device::copy(kind == in_through_buffer ? EventKind::copy_in : device::direction(kind), to,
                      from, bytes);
}

void launch_function(Call& call, Word function, Word stream) {
  const device::WatchedWork watched(reader, stream, EventKind::launch);
  if (!call.succeeds()) return;
  auto* get_name = call.sibling<Status(Word, unsigned, char*)>("aclrtGetFunctionName");
  std::array<char, 1024> name;
  const bool named = get_name != nullptr && get_name(function, name.size(), name.data()) == 0;
  name.back() = '\0';
  launch(call, stream, named ? name.data() : device::names.find({function}));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtMalloc, Impl, (Word* out, Word bytes, int policy),
                     (out, bytes, policy), allocate(call, out, bytes))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtMallocAlign32, Impl, (Word* out, Word bytes, int policy),
                     (out, bytes, policy), allocate(call, out, bytes))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtMallocCached, Impl, (Word* out, Word bytes, int policy),
                     (out, bytes, policy), allocate(call, out, bytes))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtMallocWithCfg, Impl,
                     (Word* out, Word bytes, int policy, Word options),
                     (out, bytes, policy, options), allocate(call, out, bytes))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtMallocForTaskScheduler, Impl,
                     (Word* out, Word bytes, int policy, Word options),
                     (out, bytes, policy, options), allocate(call, out, bytes))
ACCELSCOPE_HOOK(acl, Status, aclrtMemAllocManaged, (Word* out, Word bytes, unsigned flags),
                (out, bytes, flags), allocate(call, out, bytes))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtFree, Impl, (Word block), (block), free_device(call, block))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtFreeWithDevSync, Impl, (Word block), (block),
                     free_device(call, block))
ACCELSCOPE_HOOK(acl, Status, aclrtMemPoolMallocAsync,
                (Word* out, Word bytes, Word pool, Word stream), (out, bytes, pool, stream),
                allocate_device(call, out, bytes, application_module, "stream-ordered"))
ACCELSCOPE_HOOK(acl, Status, aclrtMemPoolFreeAsync, (Word block, Word stream), (block, stream),
                free_device(call, block))
ACCELSCOPE_HOOK(media, Status, acldvppMalloc, (Word* out, Word bytes), (out, bytes),
                allocate_device(call, out, bytes, application_module, "dvpp"))
ACCELSCOPE_HOOK(media, Status, acldvppFree, (Word block), (block), free_device(call, block))
ACCELSCOPE_HOOK(media_v2, Status, hi_mpi_dvpp_malloc, (unsigned unit, Word* out, Word bytes),
                (unit, out, bytes), allocate_device(call, out, bytes, application_module, "dvpp"))
ACCELSCOPE_HOOK(media_v2, Status, hi_mpi_dvpp_free, (Word block), (block), free_device(call, block))

ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtMallocHost, Impl, (Word* out, Word bytes), (out, bytes),
                     allocate_pinned(call, out, bytes, application_module))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtMallocHostWithCfg, Impl,
                     (Word* out, Word bytes, Word options), (out, bytes, options),
                     allocate_pinned(call, out, bytes, application_module))
ACCELSCOPE_TWIN_HOOK(acl, Status, aclrtFreeHost, Impl, (Word block), (block),
                     free_pinned(call, block))
ACCELSCOPE_HOOK(acl, Status, aclrtHostRegister, (Word at, Word bytes, int type, Word* out),
                (at, bytes, type, out), register_host(call, at, bytes))
ACCELSCOPE_HOOK(acl, Status, aclrtHostRegisterV2, (Word at, Word bytes, unsigned flags),
                (at, bytes, flags), register_host(call, at, bytes))
ACCELSCOPE_HOOK(acl, Status, aclrtHostUnregister, (Word at), (at), free_pinned(call, handle(at)))

ACCELSCOPE_HOOK(acl, Status, aclrtMallocPhysical,
                (Word* out, Word bytes, const Properties* properties, Word flags),
                (out, bytes, properties, flags), create(call, out, bytes, properties))
// An imported handle has to be released too, but its bytes are another process's.
ACCELSCOPE_HOOK(acl, Status, aclrtMemImportFromShareableHandle,
                (Word shared, int visible, Word* out), (shared, visible, out),
                create(call, out, 0, nullptr))
ACCELSCOPE_HOOK(acl, Status, aclrtMemImportFromShareableHandleV2,
                (Word shared, int type, Word flags, Word* out), (shared, type, flags, out),
                create(call, out, 0, nullptr))
ACCELSCOPE_HOOK(acl, Status, aclrtMemRetainAllocationHandle, (Word at, Word* out), (at, out),
                if (device::shares(call)) device::retain(current_pool(), handle(output(call, out))))
ACCELSCOPE_HOOK(acl, Status, aclrtFreePhysical, (Word physical), (physical),
                free_device(call, handle(physical)))
ACCELSCOPE_HOOK(acl, Status, aclrtMapMem,
                (Word at, Word bytes, Word offset, Word physical, Word flags),
                (at, bytes, offset, physical, flags), map_handle(call, at, physical))
ACCELSCOPE_HOOK(acl, Status, aclrtUnmapMem, (Word at), (at), device::detach(call, at, 1))

ACCELSCOPE_HOOK(acl, Status, aclrtMemcpy, (Word to, Word room, Word from, Word bytes, int kind),
                (to, room, from, bytes, kind), transfer(call, 0, copy(to, from, bytes, kind)))
ACCELSCOPE_HOOK(acl, Status, aclrtMemcpyAsync,
                (Word to, Word room, Word from, Word bytes, int kind, Word stream),
                (to, room, from, bytes, kind, stream),
                transfer(call, stream, copy(to, from, bytes, kind)))
ACCELSCOPE_HOOK(acl, Status, aclrtMemcpyAsyncWithCondition,
                (Word to, Word room, Word from, Word bytes, int kind, Word stream),
                (to, room, from, bytes, kind, stream),
                transfer(call, stream, copy(to, from, bytes, kind)))
ACCELSCOPE_HOOK(
    acl, Status, aclrtMemcpy2d,
    (Word to, Word to_pitch, Word from, Word from_pitch, Word width, Word height, int kind),
    (to, to_pitch, from, from_pitch, width, height, kind),
    transfer(call, 0, device::in_rows(copy(to, from, width, kind), height, to_pitch, from_pitch)))
ACCELSCOPE_HOOK(acl, Status, aclrtMemcpy2dAsync,
                (Word to, Word to_pitch, Word from, Word from_pitch, Word width, Word height,
                 int kind, Word stream),
                (to, to_pitch, from, from_pitch, width, height, kind, stream),
                transfer(call, stream,
                         device::in_rows(copy(to, from, width, kind), height, to_pitch,
                                         from_pitch)))
ACCELSCOPE_HOOK(acl, Status, aclrtMemset, (Word to, Word room, int value, Word bytes),
                (to, room, value, bytes), transfer(call, 0, device::fill(to, bytes)))
ACCELSCOPE_HOOK(acl, Status, aclrtMemsetAsync,
                (Word to, Word room, int value, Word bytes, Word stream),
                (to, room, value, bytes, stream), transfer(call, stream, device::fill(to, bytes)))

ACCELSCOPE_HOOK(acl, Status, aclrtSetDevice, (std::int32_t visible), (visible),
                if (call.succeeds()) enter_device(driver_device(visible)))
ACCELSCOPE_HOOK(acl, Status, aclrtCreateContext, (Word* out, std::int32_t visible), (out, visible),
                if (call.succeeds()) enter_device(driver_device(visible)))
ACCELSCOPE_HOOK(acl, Status, aclrtSetCurrentContext, (Word context), (context),
                if (context != 0) follow_context(call, "aclrtGetDevice"))
ACCELSCOPE_HOOK(acl, Status, aclrtResetDevice, (std::int32_t visible), (visible),
                reset_device(call, visible))
ACCELSCOPE_HOOK(acl, Status, aclrtResetDeviceForce, (std::int32_t visible), (visible),
                reset_device(call, visible))
ACCELSCOPE_HOOK(acl, Status, aclrtSynchronizeDevice, (), (), act(call, 0, EventKind::synchronize))
ACCELSCOPE_HOOK(acl, Status, aclrtSynchronizeDeviceWithTimeout, (int timeout), (timeout),
                act(call, 0, EventKind::synchronize))
ACCELSCOPE_HOOK(acl, Status, aclrtCreateStream, (Word* out), (out), create_stream(call, out))
ACCELSCOPE_HOOK(acl, Status, aclrtCreateStreamWithConfig,
                (Word* out, unsigned priority, unsigned flags), (out, priority, flags),
                create_stream(call, out))
ACCELSCOPE_HOOK(acl, Status, aclrtDestroyStream, (Word stream), (stream),
                act(call, stream, EventKind::stream_end))
ACCELSCOPE_HOOK(acl, Status, aclrtDestroyStreamForce, (Word stream), (stream),
                act(call, stream, EventKind::stream_end))
ACCELSCOPE_HOOK(acl, Status, aclrtSynchronizeStream, (Word stream), (stream),
                act(call, stream, EventKind::synchronize))
ACCELSCOPE_HOOK(acl, Status, aclrtSynchronizeStreamWithTimeout, (Word stream, int timeout),
                (stream, timeout), act(call, stream, EventKind::synchronize))

ACCELSCOPE_HOOK(acl, Status, aclrtBinaryGetFunction, (Word binary, const char* name, Word* out),
                (binary, name, out),
                if (call.succeeds())
                    device::names.copy({output(call, out)}, record::text_or_empty(name)))
ACCELSCOPE_HOOK(acl, Status, aclrtLaunchKernel,
                (Word function, unsigned blocks, Word values, Word bytes, Word stream),
                (function, blocks, values, bytes, stream), launch_function(call, function, stream))
ACCELSCOPE_HOOK(acl, Status, aclrtLaunchKernelV2,
                (Word function, unsigned blocks, Word values, Word bytes, Word options,
                 Word stream),
                (function, blocks, values, bytes, options, stream),
                launch_function(call, function, stream))
ACCELSCOPE_HOOK(acl, Status, aclrtLaunchKernelWithConfig,
                (Word function, unsigned blocks, Word stream, Word options, Word values,
                 Word reserved),
                (function, blocks, stream, options, values, reserved),
                launch_function(call, function, stream))
ACCELSCOPE_HOOK(acl, Status, aclrtLaunchKernelWithHostArgs,
                (Word function, unsigned blocks, Word stream, Word options, Word values, Word bytes,
                 Word slots, Word count),
                (function, blocks, stream, options, values, bytes, slots, count),
                launch_function(call, function, stream))
ACCELSCOPE_HOOK(acl, Status, aclrtLaunchKernelWithArgsArray,
                (Word function, unsigned blocks, Word stream, Word options, Word values),
                (function, blocks, stream, options, values),
                launch_function(call, function, stream))
ACCELSCOPE_HOOK(acl, Status, aclmdlRIExecuteAsync, (Word model, Word stream), (model, stream),
                if (call.succeeds()) device::note_graph_launch())
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::ascend
