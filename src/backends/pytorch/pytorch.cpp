#include "backends/pytorch/pytorch.h"

#include <new>

#include "backends/device/pools.h"
#include "backends/host/host.h"
#include "backends/pytorch/forward_lines.h"
#include "backends/pytorch/installation.h"
#include "backends/pytorch/operators.h"
#include "backends/pytorch/uses.h"
#include "backends/pytorch/watching.h"
#include "record/recording.h"
#include "record/watch.h"

namespace accelscope::pytorch {

/// `c10::Device`.
struct Device {
  std::int8_t type;
  std::int8_t index;
};
constexpr std::int8_t cpu_device = 0;
constexpr std::int8_t cuda_device = 1;
constexpr std::int8_t plug_in_device = 20;  ///< torch_npu's, which reports through MSTX.

/// `std::optional<at::StepCallbacks>`, which is at least this large. The destructor makes the real
/// function build it straight in our caller's storage.
struct StepCallbacks {  // NOLINT(cppcoreguidelines-special-member-functions)
  std::array<std::uintptr_t, 12> words;
  ~StepCallbacks() {}  // NOLINT(modernize-use-equals-default)
};

namespace {

using trace::EventKind;

#define ACCELSCOPE_REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define ACCELSCOPE_REPORT_SHORTAGE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define ACCELSCOPE_NUMBER_NODE "_ZN2at15sequence_number17get_and_incrementEv"
#define ACCELSCOPE_STEP_CALLBACKS "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"

constinit record::Next<void*(std::size_t)> real_alloc_cpu(alloc_cpu_symbol);
constinit record::Next<void(void*)> real_free_cpu(free_cpu_symbol);
constinit record::Next<void(void*, std::int64_t, std::size_t, std::size_t, Device)>
    real_report_usage(ACCELSCOPE_REPORT_USAGE);
constinit record::Next<void(std::int64_t, std::size_t, std::size_t, Device)> real_report_shortage(
    ACCELSCOPE_REPORT_SHORTAGE);
constinit record::Next<std::uint64_t()> real_number_node(ACCELSCOPE_NUMBER_NODE);
constinit record::Next<StepCallbacks(std::uint8_t)> real_step_callbacks(ACCELSCOPE_STEP_CALLBACKS);

struct State {
  std::atomic<PoolId> pool{PoolId::none};
  std::atomic<bool> operators_tried{false};
  std::atomic<bool> device_noted{false};
};

constinit State state;

void describe(const Installation& torch) {
  record::note_component("pytorch", torch.version.view(), torch.c10.path().view());
  if (!torch.can_be_hooked()) {
    record::note(
        "this build of PyTorch binds its allocator internally, so its tensors are not in "
        "torch.cpu; they are counted under host");
  }
}

void write_cpu_shortage(std::size_t bytes, const record::CallSite& site);

/// None if the process is not traced, or the hooks would see only some of the calls.
PoolId open_tensor_pool() {
  static constinit std::atomic<bool> refused{false};
  if (refused || !record::start()) return PoolId::none;
  const auto torch = Installation::find();
  if (torch) describe(*torch);
  refused = !torch || !torch->can_be_hooked();
  host::hear_of_failed_claims(write_cpu_shortage);
  if (!refused) state.pool = record::open_pool({.name = "torch.cpu", .host_memory = true}, 0);
  return state.pool;
}

PoolId tensor_pool() {
  const PoolId pool = state.pool.load(std::memory_order_relaxed);
  return pool != PoolId::none ? pool : open_tensor_pool();
}

[[gnu::noinline]] void attach_operators() {
  if (state.operators_tried.exchange(true) || tensor_pool() == PoolId::none) return;
  const auto torch = Installation::find();
  if (record::settings().stacks != trace::StackMode::none &&
      (!torch || !torch->has_known_callbacks() || !follow_operators())) {
    record::note("operator names are not recorded: they need PyTorch 2");
  }
  if ((record::settings().flags & trace::record_uses) != 0) follow_uses();
  follow_watches();
}

void write_tensor(EventKind kind, const void* data, std::size_t bytes, PoolId pool,
                  const record::CallSite& site) {
  record::Recording recording;
  if (!recording) return;
  record::Recording::prepare_for(record::address_of(data));
  const StackId stack = tensor_stack(recording, site);
  recording.write({.address = record::address_of(data),
                   .value = bytes,
                   .stack = stack,
                   .pool = pool,
                   .kind = kind});
}

void write_cpu_shortage(std::size_t bytes, const record::CallSite& site) {
  write_tensor(EventKind::out_of_memory, nullptr, bytes, state.pool, site);
}

void write_tensor_free(const void* data, PoolId pool, const record::CallSite& site) {
  if (record::is_watching()) record::end_watches_in(record::address_of(data), 1, site);
  if (record::Recording recording; recording) {
    recording.write({.address = record::address_of(data),
                     .value = static_cast<std::uint64_t>(current_phase()),
                     .stack = recording.stack({.site = site, .freeing = true}),
                     .pool = pool,
                     .kind = EventKind::free});
  }
}

/// The caching allocator's pool, after noting how much it has reserved. It reports under its own
/// lock, so its events are in order whenever they are written.
PoolId cuda_pool(Device device, std::size_t reserved) {
  tensor_pool();
  if (!record::start()) return PoolId::none;
  const PoolId pool = device::pool({.name = "torch.cuda", .parent = "cuda"}, device.index);
  if (record::Recording recording; recording && pool != PoolId::none) {
    recording.write({.value = reserved, .pool = pool, .kind = EventKind::reserved});
  }
  return pool;
}

/// Covers a PyTorch whose calls never reached a hook.
void on_exit(const record::ExitContext& context) {
  if (!context.may_list_objects || state.pool != PoolId::none) return;
  if (const auto torch = Installation::find()) describe(*torch);
}

}  // namespace

constinit const record::Backend backend{.on_watch = follow_watches, .on_exit = on_exit};

ACCELSCOPE_EXPORT void* alloc_cpu(std::size_t bytes) asm("_ZN3c109alloc_cpuEm");
void* alloc_cpu(std::size_t bytes) {
  const PoolId pool = tensor_pool();
  if (pool == PoolId::none) return real_alloc_cpu(bytes);
  host::claim_next_allocation(bytes);
  void* data = real_alloc_cpu(bytes);
  host::claim_next_allocation(0);
  if (data != nullptr) write_tensor(EventKind::allocate, data, bytes, pool, record::caller());
  return data;
}

ACCELSCOPE_EXPORT void free_cpu(void* data) asm("_ZN3c108free_cpuEPv");
void free_cpu(void* data) {
  const PoolId pool = tensor_pool();
  if (pool == PoolId::none || data == nullptr) return real_free_cpu(data);
  write_tensor_free(data, pool, record::caller());
  record::forward(real_free_cpu, data);
}

/// Storages in shared memory or mapped files are announced only here. Their release is announced
/// after `munmap`, when the address may be another thread's already, so `munmap` itself ends them.
ACCELSCOPE_EXPORT void report_usage(void* data, std::int64_t bytes, std::size_t allocated,
                                    std::size_t reserved,
                                    Device device) asm(ACCELSCOPE_REPORT_USAGE);
void report_usage(void* data, std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                  Device device) {
  const auto size = static_cast<std::size_t>(bytes);
  if (device.type == cuda_device) {
    const PoolId pool = cuda_pool(device, reserved);
    if (pool != PoolId::none && bytes > 0)
      write_tensor(EventKind::allocate, data, size, pool, record::caller());
    if (bytes < 0 && record::is_watching())
      record::end_watches_in(record::address_of(data), -size, record::caller());
    if (pool != PoolId::none && bytes < 0) write_tensor_free(data, pool, record::caller());
  } else if (const PoolId pool = bytes > 0 ? tensor_pool() : PoolId::none; pool != PoolId::none) {
    // While torch.profiler runs, ordinary tensors are announced too, but with a running total.
    if (device.type == cpu_device && allocated == 0) {
      host::watch_unmapping();
      write_tensor(EventKind::map, data, size, pool, record::caller());
    } else if (device.type != cpu_device && device.type != plug_in_device &&
               !state.device_noted.exchange(true)) {
      record::note("tensors on devices other than CUDA's and Ascend's are not recorded");
    }
  }
  real_report_usage(data, bytes, allocated, reserved, device);
}

ACCELSCOPE_EXPORT void report_shortage(std::int64_t bytes, std::size_t allocated,
                                       std::size_t reserved,
                                       Device device) asm(ACCELSCOPE_REPORT_SHORTAGE);
void report_shortage(std::int64_t bytes, std::size_t allocated, std::size_t reserved,
                     Device device) {
  const PoolId pool = device.type == cuda_device ? cuda_pool(device, reserved) : PoolId::none;
  if (pool != PoolId::none) {
    write_tensor(EventKind::out_of_memory, nullptr, static_cast<std::size_t>(bytes), pool,
                 record::caller());
  }
  real_report_shortage(bytes, allocated, reserved, device);
}

ACCELSCOPE_EXPORT std::uint64_t number_node() asm(ACCELSCOPE_NUMBER_NODE);
std::uint64_t number_node() {
  const std::uint64_t number = real_number_node();
  if (tensor_pool() != PoolId::none) note_node(number, record::caller());
  return number;
}

/// The dispatcher calls this before each operator, so the very first one is named too.
ACCELSCOPE_EXPORT StepCallbacks step_callbacks(std::uint8_t scope) asm(ACCELSCOPE_STEP_CALLBACKS);
StepCallbacks step_callbacks(std::uint8_t scope) {
  if (!state.operators_tried.load(std::memory_order_relaxed)) [[unlikely]] {
    attach_operators();
  }
  StepCallbacks callbacks = real_step_callbacks(scope);
  if (scope == 0 && goes_unannounced(record::caller(), callbacks.words)) {
    constexpr std::uint8_t unused_scope = 5;
    new (&callbacks) StepCallbacks(real_step_callbacks(unused_scope));
  }
  return callbacks;
}

}  // namespace accelscope::pytorch
