// The runtime, which Huawei's own libraries and older kernel launchers call without ACL.

#include "backends/ascend/ascend.h"
#include "backends/ascend/kernel_binary.h"
#include "backends/device/name_table.h"
#include "record/annotations.h"

namespace accelscope::ascend {
namespace {

using device::names;
using trace::EventKind;

/// `rtDevBinary_t`.
struct Binary {
  std::uint32_t magic;
  std::uint32_t version;
  const char* image;
  std::uint64_t bytes;
};

void register_kernels(Call& call, const Binary* binary, const Word* out) {
  const Word handle = device::output(call, out);
  if (handle == 0 || binary == nullptr || binary->image == nullptr) return;
  register_binary(handle, {binary->image, binary->bytes});
}

device::Transfer copy(Word to, Word from, Word bytes, Word kind) {
  return device::copy(device::direction(static_cast<std::int32_t>(kind)), to, from, bytes);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
// These four names may be another library's, so every argument register is passed on whole.
ACCELSCOPE_HOOK(runtime, Word, rtMalloc,
                (Word* out, Word bytes, Word type, Word module, Word e, Word f),
                (out, bytes, type, module, e, f),
                allocate_device(call, out, bytes, module & 0xffffU))
ACCELSCOPE_HOOK(runtime, Word, rtFree, (Word block, Word b, Word c, Word d, Word e, Word f),
                (block, b, c, d, e, f), free_device(call, block))
ACCELSCOPE_HOOK(runtime, Word, rtMemcpy,
                (Word to, Word room, Word from, Word bytes, Word kind, Word f),
                (to, room, from, bytes, kind, f), transfer(call, 0, copy(to, from, bytes, kind)))
ACCELSCOPE_HOOK(runtime, Word, rtMemset,
                (Word to, Word room, Word value, Word bytes, Word e, Word f),
                (to, room, value, bytes, e, f), transfer(call, 0, device::fill(to, bytes)))

ACCELSCOPE_HOOK(runtime, Status, rtMallocHost, (Word* out, Word bytes, Word module),
                (out, bytes, module), allocate_pinned(call, out, bytes, module & 0xffffU))
ACCELSCOPE_HOOK(runtime, Status, rtFreeHost, (Word block), (block), free_pinned(call, block))
ACCELSCOPE_HOOK(runtime, Status, rtMemcpyAsync,
                (Word to, Word room, Word from, Word bytes, Word kind, Word stream),
                (to, room, from, bytes, kind, stream),
                transfer(call, stream, copy(to, from, bytes, kind)))
ACCELSCOPE_HOOK(runtime, Status, rtMemsetAsync,
                (Word to, Word room, Word value, Word bytes, Word stream),
                (to, room, value, bytes, stream), transfer(call, stream, device::fill(to, bytes)))

ACCELSCOPE_HOOK(runtime, Status, rtSetDevice, (std::int32_t visible), (visible),
                if (call.succeeds()) enter_device(driver_device(visible)))
ACCELSCOPE_HOOK(runtime, Status, rtCtxSetCurrent, (Word context), (context),
                if (context != 0) follow_context(call, "rtGetDevice"))
ACCELSCOPE_HOOK(runtime, Status, rtDeviceReset, (std::int32_t visible), (visible),
                reset_device(call, visible))
ACCELSCOPE_HOOK(runtime, Status, rtDeviceSynchronize, (), (), act(call, 0, EventKind::synchronize))
ACCELSCOPE_HOOK(runtime, Status, rtStreamCreate, (Word* out, int priority), (out, priority),
                create_stream(call, out))
ACCELSCOPE_HOOK(runtime, Status, rtStreamCreateWithFlags, (Word* out, int priority, unsigned flags),
                (out, priority, flags), create_stream(call, out))
ACCELSCOPE_HOOK(runtime, Status, rtStreamDestroy, (Word stream), (stream),
                act(call, stream, EventKind::stream_end))
ACCELSCOPE_HOOK(runtime, Status, rtStreamSynchronize, (Word stream), (stream),
                act(call, stream, EventKind::synchronize))

ACCELSCOPE_HOOK(runtime, Status, rtRegisterAllKernel, (const Binary* binary, Word* out),
                (binary, out), register_kernels(call, binary, out))
ACCELSCOPE_HOOK(runtime, Status, rtFunctionRegister,
                (Word binary, Word stub, const char* name, Word info, unsigned mode),
                (binary, stub, name, info, mode),
                if (call.succeeds()) names.copy({stub}, record::text_or_empty(name)))
ACCELSCOPE_HOOK(runtime, Status, rtKernelLaunch,
                (Word stub, unsigned blocks, Word values, unsigned bytes, Word shared, Word stream),
                (stub, blocks, values, bytes, shared, stream),
                launch(call, stream, names.find({stub})))
ACCELSCOPE_HOOK(runtime, Status, rtKernelLaunchWithFlag,
                (Word stub, unsigned blocks, Word values, Word shared, Word stream, unsigned flags),
                (stub, blocks, values, shared, stream, flags),
                launch(call, stream, names.find({stub})))
ACCELSCOPE_HOOK(runtime, Status, rtKernelLaunchWithFlagV2,
                (Word stub, unsigned blocks, Word values, Word shared, Word stream, unsigned flags,
                 Word options),
                (stub, blocks, values, shared, stream, flags, options),
                launch(call, stream, names.find({stub})))
ACCELSCOPE_HOOK(runtime, Status, rtKernelLaunchWithHandle,
                (Word binary, Word key, unsigned blocks, Word values, Word shared, Word stream,
                 Word info),
                (binary, key, blocks, values, shared, stream, info),
                launch(call, stream, kernel_name(binary, key)))
ACCELSCOPE_HOOK(runtime, Status, rtKernelLaunchWithHandleV2,
                (Word binary, Word key, unsigned blocks, Word values, Word shared, Word stream,
                 Word options),
                (binary, key, blocks, values, shared, stream, options),
                launch(call, stream, kernel_name(binary, key)))
ACCELSCOPE_HOOK(runtime, Status, rtAicpuKernelLaunchExWithArgs,
                (unsigned type, const char* name, unsigned blocks, Word values, Word shared,
                 Word stream, unsigned flags),
                (type, name, blocks, values, shared, stream, flags), launch(call, stream, name))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::ascend
