// Calls that take, give back, share, copy and fill memory. What follows an interceptor's own
// parameters is `Rest`, and is only passed on. The runtime's plainest rows have a `Word` as their
// `Result`, and for each argument register.

#include "backends/ascend/check/process.h"

namespace accelscope::ascend {
namespace {

using check::Layout;
using check::Side;
using device::rows_of;

/// ACL promises 64 bytes, and the driver gives this.
constexpr Word alignment = 512;
constexpr Status acl_bad_parameter = 100'000;
constexpr Status runtime_bad_parameter = 107'000;
constexpr Status driver_bad_value = 3;

template <class... Rest>
Status allocate(const Interception& call, bool guards, Address* out, Word bytes, Rest... rest) {
  Driver driver(Process::get().functions(call), false);
  if (!guards || !call.outermost || out == nullptr || bytes == 0 || bytes > INT64_MAX)
    return pass_on(call, out, bytes, rest...);
  const auto padded = [&](Word padding, Layout& made) {
    made = {0, check::round_up(padding, alignment), bytes, padding};
    return pass_on(call, &made.base, made.whole().bytes, rest...);
  };
  return Process::get().checks.allocate(driver, padded, *out);
}

template <class... Rest>
Status acl_allocate(const Interception& call, Address* out, Word bytes, int policy, Rest... rest) {
  const bool has_giant_pages = policy == 6 || policy == 7;
  if (has_giant_pages && check::process_sink().settings().uses_guards())
    check::process_sink().note("blocks of 1 GiB pages have no guard zones");
  return allocate(call, !has_giant_pages, out, bytes, policy, rest...);
}

/// Huawei's own modules hand their blocks to the driver in ways that no hook sees.
Word runtime_allocate(const Interception& call, Address* out, Word bytes, Word type, Word module,
                      Word e, Word f) {
  constexpr Word application = 33;
  const bool is_programs = (module & 0xffffU) == application || (module & 0xffffU) == 0;
  return allocate(call, is_programs, out, bytes, type, module, e, f);
}

template <class Result, Status Refusal, bool Waits, class... Rest>
Result free(const Interception& call, Address block, Rest... rest) {
  const auto real = [call, block, rest...](Address address, bool later) {
    // The layers below would take our address for a block that the trace does not have.
    std::optional<device::Hidden> hidden;
    if (later || address != block) hidden.emplace();
    return pass_on(call, address, rest...);
  };
  Driver driver(Process::get().functions(call), Waits);
  return Process::get().checks.free(driver, block, real).value_or(Refusal);
}

Status get_usage(const Interception& call, int kind, Word* free_bytes, Word* total_bytes) {
  const Status status = pass_on(call, kind, free_bytes, total_bytes);
  Driver driver = Process::get().driver(call);
  if (status == 0 && free_bytes != nullptr && total_bytes != nullptr)
    *free_bytes = std::min(*free_bytes + Process::get().checks.hidden_bytes(driver), *total_bytes);
  return status;
}

template <class... Rest>
Status share(const Interception& call, Address block, Rest... rest) {
  Process::get().checks.stand_aside(block, "that is shared with another process");
  return pass_on(call, block, rest...);
}

Status map(const Interception& call, Address at, Word bytes, Word offset, Word handle, Word flags) {
  const Status status = pass_on(call, at, bytes, offset, handle, flags);
  if (status == 0 && call.outermost)
    Process::get().checks.map(Process::get().driver(call).device(), {at, bytes});
  return status;
}

Status unmap(const Interception& call, Address at) {
  if (call.outermost) Process::get().checks.unmap(Process::get().driver(call).device(), {at, 1});
  return pass_on(call, at);
}

/// Whether it destroys anything depends on how many have set the device.
Status reset(const Interception& call, std::int32_t visible) {
  if (!call.outermost) return pass_on(call, visible);
  Process& process = Process::get();
  Driver driver(process.functions(call), false);
  process.checks.before_reset(driver);
  const Status status = pass_on(call, visible);
  if (status == 0)
    process.checks.after_reset(check::DeviceChecks::Blocks::perhaps_gone,
                               device::services().ascend_driver_device(visible));
  return status;
}

/// A bad one goes ahead, as it would have without us.
void check_transfer(const Interception& call, const check::Transfer& transfer) {
  Driver driver = Process::get().driver(call);
  if (call.outermost) Process::get().checks.check(driver, transfer);
}

check::Transfer copy_of(Address to, Address from, Word bytes, Word direction) {
  const auto kind = static_cast<std::int32_t>(direction);
  const bool between_devices = kind == 3 || kind == 6 || kind == 7;
  return {Side{{to, bytes}, between_devices || kind == 1 || kind == 5},
          Side{{from, bytes}, between_devices || kind == 2}};
}

template <class Result, class Kind, class... Rest>
Result copy(const Interception& call, Address to, Word room, Address from, Word bytes, Kind kind,
            Rest... rest) {
  check_transfer(call, copy_of(to, from, bytes, kind));
  return pass_on<Result>(call, to, room, from, bytes, kind, rest...);
}

template <class... Rest>
Status copy_rows(const Interception& call, Address to, Word to_pitch, Address from, Word from_pitch,
                 Word width, Word height, int kind, Rest... rest) {
  const check::Transfer row = copy_of(to, from, width, kind);
  check_transfer(call,
                 {rows_of(*row.to, height, to_pitch), rows_of(*row.from, height, from_pitch)});
  return pass_on(call, to, to_pitch, from, from_pitch, width, height, kind, rest...);
}

template <class Result, class Value, class... Rest>
Result fill(const Interception& call, Address to, Word room, Value value, Word bytes,
            Rest... rest) {
  check_transfer(call, {.to = Side{{to, bytes}, true}, .is_fill = true});
  return pass_on<Result>(call, to, room, value, bytes, rest...);
}

}  // namespace

std::vector<device::Interceptor> memory_interceptors() {
  using Stream = Word;
  return {{"aclrtMalloc", acl_allocate<>},
          {"aclrtMallocAlign32", acl_allocate<>},
          {"aclrtMallocCached", acl_allocate<>},
          {"aclrtMallocWithCfg", acl_allocate<Word>},
          {"aclrtMallocForTaskScheduler", acl_allocate<Word>},
          {"rtMalloc", runtime_allocate},
          {"aclrtFree", free<Status, acl_bad_parameter, false>},
          {"aclrtFreeWithDevSync", free<Status, acl_bad_parameter, true>},
          {"rtFree", free<Word, runtime_bad_parameter, false, Word, Word, Word, Word, Word>},
          {"halMemFree", free<Status, driver_bad_value, false>},
          {"aclrtGetMemInfo", get_usage},
          {"aclrtIpcMemGetExportKey", share<Word, Word, Word, Word>},
          {"rtIpcSetMemoryName", share<Word, Word, Word>},
          {"aclrtMapMem", map},
          {"halMemMap", map},
          {"aclrtUnmapMem", unmap},
          {"halMemUnmap", unmap},
          {"aclrtResetDevice", reset},
          {"aclrtResetDeviceForce", reset},
          {"rtDeviceReset", reset},
          {"aclrtMemcpy", copy<Status, int>},
          {"aclrtMemcpyAsync", copy<Status, int, Stream>},
          {"aclrtMemcpyAsyncWithCondition", copy<Status, int, Stream>},
          {"rtMemcpy", copy<Word, Word, Word>},
          {"rtMemcpyAsync", copy<Status, Word, Stream>},
          {"aclrtMemcpy2d", copy_rows<>},
          {"aclrtMemcpy2dAsync", copy_rows<Stream>},
          {"aclrtMemset", fill<Status, int>},
          {"aclrtMemsetAsync", fill<Status, int, Stream>},
          {"rtMemset", fill<Word, Word, Word, Word>},
          {"rtMemsetAsync", fill<Status, Word, Stream>}};
}

}  // namespace accelscope::ascend
