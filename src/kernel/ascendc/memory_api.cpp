// ACL's calls for memory, and the allocator of the vendor's CPU mode.

#include <fmt/format.h>
#include <ms_tools_ext.h>
#include <tikicpulib.h>

#include "kernel/ascendc/host.h"
#include "kernel/ascendc/vocabulary.h"
#include "kernel/executor/device.h"

using namespace accelscope::kernel;
using namespace accelscope::kernel::ascendc;

namespace {

using Side = CopyEnd::Side;

constexpr std::uint64_t device_bytes = std::uint64_t{64} << 30U;

aclError allocate(void** address, std::size_t bytes, Space space, const char* pool) {
  if (address == nullptr || bytes == 0)
    return fail_with(ACL_ERROR_INVALID_PARAM,
                     "an allocation needs a pointer, and more than 0 bytes");
  if (const aclError error = check_stream(nullptr)) return error;
  *address = process_device().allocate(bytes, space, pool);
  if (*address != nullptr) return ACL_SUCCESS;
  return fail_with(ACL_ERROR_RT_MEMORY_ALLOCATION,
                   fmt::format("there is no room for {} bytes", bytes));
}

aclError release(void* address, const char* pool) {
  if (address == nullptr) return fail_with(ACL_ERROR_INVALID_PARAM, "the pointer to free is null");
  if (process_device().free(address, pool)) return ACL_SUCCESS;
  return fail_with(ACL_ERROR_RT_PARAM_INVALID, "the pointer to free starts no live allocation");
}

aclError too_long(const char* call, std::size_t bytes, std::size_t room) {
  const std::string message =
      fmt::format("{} was refused: {} bytes do not fit into {}", call, bytes, room);
  // Few programs look at the result, and the data is then simply missing.
  process_device().note(message);
  return fail_with(ACL_ERROR_INVALID_PARAM, message);
}

aclError copy(const char* call, CopyEnd to, CopyEnd from, Extent extent, aclrtMemcpyKind kind) {
  if (kind > ACL_MEMCPY_DEFAULT)
    return fail_with(ACL_ERROR_INVALID_PARAM, "there is no such kind of copy");
  if (kind != ACL_MEMCPY_DEFAULT) {
    to.side = kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE
                  ? Side::device
                  : Side::host;
    from.side = kind >= ACL_MEMCPY_DEVICE_TO_HOST ? Side::device : Side::host;
  }
  if (process_device().copy(call, to, from, extent)) return ACL_SUCCESS;
  return fail_with(ACL_ERROR_RT_PARAM_INVALID,
                   fmt::format("{} was given bytes outside any allocation", call));
}

aclError fill(const char* call, void* to, std::size_t room, std::int32_t value, std::size_t bytes) {
  if (bytes > room) return too_long(call, bytes, room);
  if (process_device().fill(call, {to}, static_cast<std::byte>(value), {bytes})) return ACL_SUCCESS;
  return fail_with(ACL_ERROR_RT_PARAM_INVALID,
                   fmt::format("{} was given bytes outside any allocation", call));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
aclError aclrtMalloc(void** address, std::size_t bytes, aclrtMemMallocPolicy /*policy*/) {
  return allocate(address, bytes, Space::global, device_pool);
}

aclError aclrtMallocAlign32(void** address, std::size_t bytes, aclrtMemMallocPolicy policy) {
  return aclrtMalloc(address, std::max(bytes, round_up(bytes, block_bytes)), policy);
}

aclError aclrtFree(void* address) { return release(address, device_pool); }

aclError aclrtMallocHost(void** address, std::size_t bytes) {
  return allocate(address, bytes, Space::pinned, pinned_pool);
}

aclError aclrtFreeHost(void* address) { return release(address, pinned_pool); }

aclError aclrtGetMemInfo(aclrtMemAttr /*memory*/, std::size_t* free_bytes,
                         std::size_t* total_bytes) {
  if (free_bytes == nullptr || total_bytes == nullptr)
    return fail_with(ACL_ERROR_INVALID_PARAM, "a pointer for a result is null");
  *total_bytes = device_bytes;
  *free_bytes = device_bytes - std::min(device_bytes, process_device().used_bytes());
  return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* to, std::size_t room, const void* from, std::size_t bytes,
                     aclrtMemcpyKind kind) {
  if (bytes > room) return too_long("aclrtMemcpy", bytes, room);
  return copy("aclrtMemcpy", {to}, {from}, {bytes}, kind);
}

aclError aclrtMemcpyAsync(void* to, std::size_t room, const void* from, std::size_t bytes,
                          aclrtMemcpyKind kind, aclrtStream stream) {
  if (const aclError error = check_stream(stream)) return error;
  if (bytes > room) return too_long("aclrtMemcpyAsync", bytes, room);
  return copy("aclrtMemcpyAsync", {to}, {from}, {bytes}, kind);
}

aclError aclrtMemcpy2d(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                       std::size_t width, std::size_t height, aclrtMemcpyKind kind) {
  const std::size_t pitch = std::min(to_pitch, from_pitch);
  if (width > pitch) return too_long("aclrtMemcpy2d", width, pitch);
  return copy("aclrtMemcpy2d", {to, Side::either, to_pitch}, {from, Side::either, from_pitch},
              {width, height}, kind);
}

aclError aclrtMemset(void* to, std::size_t room, std::int32_t value, std::size_t bytes) {
  return fill("aclrtMemset", to, room, value, bytes);
}

aclError aclrtMemsetAsync(void* to, std::size_t room, std::int32_t value, std::size_t bytes,
                          aclrtStream stream) {
  if (const aclError error = check_stream(stream)) return error;
  return fill("aclrtMemsetAsync", to, room, value, bytes);
}

void* AscendC::GmAlloc(std::size_t bytes) {
  // Programs for the CPU mode never choose a device.
  if (!process_host().has_context()) process_host().use_device();
  return process_device().allocate(bytes, Space::managed, device_pool);
}

void AscendC::GmFree(void* address) { release(address, device_pool); }

void accelscope_mstx_ignored(const char* call) {
  process_device().note(fmt::format("{} has no effect in a program from `accelscope cc`", call));
}
// NOLINTEND(readability-identifier-naming)
