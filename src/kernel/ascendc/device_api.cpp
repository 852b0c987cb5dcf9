// ACL's calls for the process, the device, contexts, streams, events and errors.

#include <fmt/format.h>

#include <utility>

#include "kernel/ascendc/host.h"
#include "kernel/ascendc/numbers.h"
#include "kernel/executor/device.h"

using namespace accelscope::kernel;
using namespace accelscope::kernel::ascendc;
using Kind = Host::Kind;

namespace {

thread_local aclrtContext current_context = nullptr;

aclError no_such_device(std::int64_t device) {
  return fail_with(ACL_ERROR_RT_INVALID_DEVICEID,
                   fmt::format("device {} cannot be used here: there is only device 0", device));
}

aclError no_such_handle() {
  return fail_with(ACL_ERROR_RT_PARAM_INVALID,
                   "the handle has been destroyed, or was never created");
}

template <class Value>
aclError give(Value* place, std::type_identity_t<Value> value) {
  if (place == nullptr)
    return fail_with(ACL_ERROR_INVALID_PARAM, "the pointer for the result is null");
  *place = value;
  return ACL_SUCCESS;
}

aclError create(Kind kind, void** handle) {
  if (const aclError error = check_stream(nullptr)) return error;
  return give(handle, handle != nullptr ? process_host().create(kind) : nullptr);
}

aclError destroy(Kind kind, void* handle) {
  return process_host().destroy(kind, handle) ? ACL_SUCCESS : no_such_handle();
}

aclError result_of_launches(aclError fault) {
  if (fault == ACL_SUCCESS) return fault;
  return fail_with(fault, fault == ACL_ERROR_RT_VECTOR_CORE_TIMEOUT
                              ? "a kernel did not end"
                              : "a kernel was ended by a fault");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
aclError aclInit(const char* /*configuration*/) {
  if (process_host().set_initialised(true)) return ACL_SUCCESS;
  return fail_with(ACL_ERROR_REPEAT_INITIALIZE, "aclInit has been called before");
}

aclError aclFinalize() {
  process_host().set_initialised(false);
  return ACL_SUCCESS;
}

aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) {
  return std::exchange(last_error().code, ACL_SUCCESS);
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel /*level*/) { return last_error().code; }

const char* aclGetRecentErrMsg() {
  static thread_local std::string shown;
  shown = std::exchange(last_error().message, {});
  return shown.empty() ? nullptr : shown.c_str();
}

aclError aclrtSetDevice(std::int32_t device) {
  if (device != 0) return no_such_device(device);
  process_host().use_device();
  return ACL_SUCCESS;
}

aclError aclrtResetDevice(std::int32_t device) {
  if (device != 0) return no_such_device(device);
  const std::optional<bool> was_last = process_host().release_device();
  if (!was_last) return fail_with(ACL_ERROR_RT_CONTEXT_NULL, "the device is not in use");
  if (*was_last) {
    current_context = nullptr;
    process_device().free_all(device_pool);
  }
  return ACL_SUCCESS;
}

aclError aclrtGetDevice(std::int32_t* device) {
  if (const aclError error = check_stream(nullptr)) return error;
  return give(device, 0);
}

aclError aclrtGetDeviceCount(std::uint32_t* count) { return give(count, 1); }

aclError aclrtGetDeviceInfo(std::uint32_t device, aclrtDevAttr attribute, std::int64_t* value) {
  if (device != 0) return no_such_device(device);
  return give(value, attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM ? vector_cores : vector_cores / 2);
}

aclError aclrtGetRunMode(aclrtRunMode* mode) { return give(mode, ACL_HOST); }

const char* aclrtGetSocName() { return "Ascend910B1"; }

aclError aclrtSynchronizeDevice() {
  if (const aclError error = check_stream(nullptr)) return error;
  return result_of_launches(process_host().take_faults());
}

aclError aclrtDeviceCanAccessPeer(std::int32_t* /*can*/, std::int32_t device, std::int32_t peer) {
  return no_such_device(device != 0 ? device : peer);
}

aclError aclrtDeviceEnablePeerAccess(std::int32_t peer, std::uint32_t /*flags*/) {
  return no_such_device(peer);
}

aclError aclrtDeviceDisablePeerAccess(std::int32_t peer) { return no_such_device(peer); }

aclError aclrtMemP2PMap(void* /*address*/, std::size_t /*bytes*/, std::int32_t peer,
                        std::uint64_t /*flags*/) {
  return no_such_device(peer);
}

aclError aclrtCreateContext(aclrtContext* context, std::int32_t device) {
  if (device != 0) return no_such_device(device);
  if (context != nullptr) current_context = process_host().create(Kind::context);
  return give(context, current_context);
}

aclError aclrtDestroyContext(aclrtContext context) {
  if (current_context == context) current_context = nullptr;
  return destroy(Kind::context, context);
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  if (!process_host().has(Kind::context, context)) return no_such_handle();
  current_context = context;
  return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  if (const aclError error = check_stream(nullptr)) return error;
  if (current_context == nullptr) current_context = process_host().create(Kind::context);
  return give(context, current_context);
}

aclError aclrtCreateStream(aclrtStream* stream) { return create(Kind::stream, stream); }

aclError aclrtDestroyStream(aclrtStream stream) { return destroy(Kind::stream, stream); }

aclError aclrtSynchronizeStream(aclrtStream stream) {
  if (const aclError error = check_stream(stream)) return error;
  aclError fault = ACL_SUCCESS;
  process_host().visit(Kind::stream, stream,
                       [&](Host::Object& each) { std::swap(each.fault, fault); });
  return result_of_launches(fault);
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, std::int32_t /*milliseconds*/) {
  return aclrtSynchronizeStream(stream);
}

aclError aclrtCreateEvent(aclrtEvent* event) { return create(Kind::event, event); }

aclError aclrtDestroyEvent(aclrtEvent event) { return destroy(Kind::event, event); }

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  if (const aclError error = check_stream(stream)) return error;
  const auto record = [](Host::Object& each) { each.recorded = std::chrono::steady_clock::now(); };
  return process_host().visit(Kind::event, event, record) ? ACL_SUCCESS : no_such_handle();
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return process_host().has(Kind::event, event) ? ACL_SUCCESS : no_such_handle();
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  if (const aclError error = check_stream(stream)) return error;
  return aclrtSynchronizeEvent(event);
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
  const auto time_of = [](aclrtEvent event) {
    std::optional<Host::Time> time;
    process_host().visit(Kind::event, event, [&](Host::Object& each) { time = each.recorded; });
    return time;
  };
  const auto first = time_of(start);
  const auto last = time_of(end);
  if (!first || !last)
    return fail_with(ACL_ERROR_RT_PARAM_INVALID, "an event has not been recorded");
  return give(milliseconds, std::chrono::duration<float, std::milli>(*last - *first).count());
}

float aclFloat16ToFloat(aclFloat16 value) {
  return static_cast<float>(reals_of(Type::f16, std::as_bytes(std::span(&value, 1))).front());
}

aclFloat16 aclFloatToFloat16(float value) {
  const double wide = value;
  return static_cast<aclFloat16>(
      integers_of(Type::u16, convert(std::span(&wide, 1), Type::f16)).front());
}
// NOLINTEND(readability-identifier-naming)
