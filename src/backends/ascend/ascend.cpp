#include "backends/ascend/ascend.h"

#include <cstdlib>

#include "backends/ascend/reader.h"
#include "backends/device/annotations.h"
#include "backends/device/name_table.h"
#include "backends/device/pools.h"
#include "base/ascend_modules.h"
#include "record/annotations.h"

namespace accelscope::ascend {

constinit std::atomic<bool> torch_reports{false};

namespace {

using record::LoadedObject;
using trace::EventKind;

constexpr record::PoolKind device_memory{.name = "ascend", .family = "ascend"};
constexpr record::PoolKind pinned_memory{.name = "ascend.pinned", .family = "ascend"};

constexpr std::int32_t no_device = -1;

/// Asking the runtime would leave an error behind in a thread that has no context.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::int32_t thread_device = no_device;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::int32_t hinted_device = no_device;

/// A thread that chose none works on the one that the process chose last.
constinit std::atomic<std::int32_t> process_device{no_device};

/// Whether these check their argument is not documented, so success vouches for nothing.
trace::Outcome outcome_of_free(Status status) {
  return status == 0 ? trace::Outcome::done : trace::Outcome::refused;
}

bool is_out_of_memory(Status status) { return status == 207'001 || status == 200'000; }
bool is_hal_out_of_memory(Status status) { return status == 6; }

/// Each of its modules has its own results, which end in the same number for the same cause.
bool is_mpi_out_of_memory(Status status) { return (static_cast<unsigned>(status) & 0x1fffU) == 12; }

bool is_ascends_runtime(const LoadedObject& object) {
  return object.soname().starts_with("libruntime.") || object.soname().starts_with("libascend") ||
         std::ranges::any_of(std::array{"rtSetDevice", "rtKernelLaunchWithHandleV2", "aclrtMalloc"},
                             [&](const char* name) { return object.symbol(name) != nullptr; });
}

void on_start() { device::note_other_tool("MSTX", "MSTX_INJECTION_PATH"); }

void on_exit(const record::ExitContext& context) {
  if (!context.may_list_objects || torch_reports || process_device == no_device) return;
  LoadedObject::find_if([](const LoadedObject& object) {
    if (object.soname() != "libtorch_npu.so") return false;
    record::note(
        "torch_npu reported no tensors, so only its segments are recorded; it needs "
        "$ASCEND_HOME_PATH/lib64/libms_tools_ext.so, and a release with MSTX memory reports");
    return true;
  });
}

}  // namespace

constinit const record::Backend backend{.on_start = on_start, .on_exit = on_exit};

constinit const device::Library acl{"ascend.acl", "aclrtMalloc", 207'000, is_out_of_memory,
                                    outcome_of_free};
constinit const device::Library runtime{"ascend.runtime",  "rtMalloc",      207'000,
                                        is_out_of_memory,  outcome_of_free, nullptr,
                                        is_ascends_runtime};
constinit const device::Library hal{"ascend.hal",         "halMemAlloc",   0xfffe,
                                    is_hal_out_of_memory, outcome_of_free, "Inner"};

constinit const device::Library media{"ascend.dvpp", "acldvppMalloc", 207'000, is_out_of_memory,
                                      outcome_of_free};
constinit const device::Library media_v2{"ascend.mpi", "hi_mpi_dvpp_malloc", 207'000,
                                         is_mpi_out_of_memory, outcome_of_free};

std::int32_t driver_device(std::int32_t visible) {
  // The runtime reads the list once too, by the time that it accepts a device.
  static constinit std::atomic<const char*> known{nullptr};
  if (known == nullptr) {
    known = device::names.intern(record::text_or_empty(std::getenv("ASCEND_RT_VISIBLE_DEVICES")));
  }
  const std::string_view list = record::text_or_empty(known);
  const char* at = list.data();
  for (std::int32_t index = 0; at < list.end(); ++index) {
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(at, list.end(), number);
    if (error != std::errc()) break;
    if (index == visible) return number;
    at = end + 1;
  }
  return visible;
}

PoolId pool_on(std::int32_t device) { return device::pool(device_memory, device); }
PoolId pinned_pool() { return device::pool(pinned_memory, 0); }

std::int32_t current_device() {
  if (thread_device != no_device) return thread_device;
  return hinted_device != no_device ? hinted_device : std::max(process_device.load(), 0);
}

void enter_device(std::int32_t device) { process_device = thread_device = device; }
void hint_device(std::int32_t device) { hinted_device = device; }

void follow_context(Call& call, const char* get_device) {
  if (!call.succeeds()) return;
  auto* ask = call.sibling<Status(std::int32_t*)>(get_device);
  if (std::int32_t visible = 0; ask != nullptr && ask(&visible) == 0)
    enter_device(driver_device(visible));
}

device::BlockLabel label(unsigned module, const char* space, const char* pages) {
  return {module < ascend_modules.size() ? ascend_modules[module] : "unknown", space, pages};
}

void sample_usage(Call& call, Word bytes) {
  constexpr int hbm = 1;
  using GetInfo = Status(int, std::size_t*, std::size_t*);
  if (&call.library() != &acl || !device::is_usage_due(call, current_pool(), bytes)) return;
  auto* get_info = call.sibling<GetInfo>("aclrtGetMemInfo");
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (get_info != nullptr && get_info(hbm, &free_bytes, &total_bytes) == 0) {
    device::write_usage(current_pool(), free_bytes, total_bytes);
  }
}

void allocate_device(Call& call, const Word* out, Word bytes, unsigned module, const char* space) {
  // With no size, some of these succeed and leave `out` as it was.
  if (bytes == 0 || !device::allocates(call)) return;
  device::add_block(call, {device::output(call, out), bytes, current_pool(), label(module, space)});
  sample_usage(call, bytes);
}

void allocate_pinned(Call& call, const Word* out, Word bytes, unsigned module) {
  if (!device::allocates(call)) return;
  device::add_block(call, {device::output(call, out), bytes, pinned_pool(), label(module, "host")});
}

void free_device(Call& call, Address address) { device::free_block(call, current_pool(), address); }
void free_pinned(Call& call, Address address) { device::free_block(call, pinned_pool(), address); }

void reset_device(Call& call, std::int32_t visible) {
  if (!call.takes_effect()) return;
  device::write_work({pool_on(driver_device(visible))}, EventKind::reset);
}

void map_handle(Call& call, Address at, Word handle) {
  if (device::shares(call)) device::attach(current_pool(), at, device::handle(handle));
}

void transfer(Call& call, Word stream, const device::Transfer& transfer) {
  const device::WatchedWork watched(reader, stream, transfer.kind);
  if (call.takes_effect()) device::write_transfer({current_pool(), stream}, transfer);
}

void act(Call& call, Word stream, EventKind kind) {
  if (call.takes_effect()) device::write_work({current_pool(), stream}, kind);
}

void create_stream(Call& call, const Word* out) {
  act(call, device::output(call, out), EventKind::stream_begin);
}

void launch(Call& call, Word stream, const char* kernel) {
  const device::WatchedWork watched(reader, stream, EventKind::launch);
  if (call.succeeds())
    device::write_launch({current_pool(), stream}, record::text_or_empty(kernel));
}

}  // namespace accelscope::ascend
