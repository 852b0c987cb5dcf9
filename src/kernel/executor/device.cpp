#include "kernel/executor/device.h"

#include <span>

#include "check/buffer_faults.h"
#include "kernel/executor/launch.h"

namespace accelscope::kernel {
namespace {

using trace::EventKind;

AllocationInfo info_of(const Allocation& allocation) {
  return {allocation.data(), allocation.buffer.size, allocation.space};
}

}  // namespace

Device& process_device() {
  static auto* const device = new Device;
  return *device;
}

std::uint64_t static_shared_bytes(const Kernel& kernel) {
  std::uint64_t bytes = 0;
  for (const Variable* each : std::span(kernel.variables, kernel.variable_count)) {
    if (each->kind == Variable::Kind::shared) bytes += each->bytes;
  }
  return bytes;
}

void* Device::allocate(std::uint64_t bytes, Space space, std::string_view pool) {
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  Allocation* made = memory_.allocate(bytes, space);
  if (made == nullptr) {
    reporter_.record(EventKind::out_of_memory, pool, stack, 0, bytes);
    return nullptr;
  }
  made->pool = pool;
  if (space == Space::global && bytes != 0) unreached_.insert(made);
  made->allocated.stack = stack;
  reporter_.record(EventKind::allocate, pool, stack, made->buffer.base, bytes);
  return made->data();
}

bool Device::free(void* address, std::string_view pool) {
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  reporter_.record(EventKind::free, pool, stack, reinterpret_cast<Address>(address));
  Allocation* owner = memory_.owner_of(reinterpret_cast<Address>(address));
  if (owner == nullptr || owner->data() != address || owner->buffer.freed || owner->pool != pool)
    return false;
  if (unreached_.erase(owner) != 0 && reporter_.sink().wants(check::Tool::initcheck)) {
    const std::uint64_t bytes = owner->buffer.size;
    reporter_.report(check::never_used(
        {owner->pool, 0, owner->buffer.base, bytes, owner->allocated.stack}, {0, bytes}));
  }
  owner->freed.stack = stack;
  memory_.free(*owner);
  memory_.sweep();
  return true;
}

void Device::free_all(std::string_view pool) {
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  reporter_.record(EventKind::reset, pool, stack);
  for (Allocation* each : memory_.live_allocations()) {
    if (each->pool != pool) continue;
    unreached_.erase(each);
    each->freed.stack = stack;
    memory_.free(*each);
  }
}

void Device::restart() {
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  program_.restore_variables();
  for (const Allocation* each : std::exchange(registered_, {})) memory_.disown(*each);
  for (Allocation* each : memory_.live_allocations()) {
    if (each->space != Space::heap) continue;
    each->freed.stack = stack;
    memory_.free(*each);
  }
}

bool Device::adopt(void* address, std::uint64_t bytes) {
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  Allocation* made = memory_.adopt(reinterpret_cast<Address>(address), bytes, Space::registered);
  if (made == nullptr) return false;
  made->allocated.stack = stack;
  registered_.push_back(made);
  return true;
}

bool Device::disown(void* address) {
  const std::lock_guard lock(mutex_);
  const Allocation* owner = memory_.owner_of(reinterpret_cast<Address>(address));
  if (owner == nullptr || owner->data() != address || owner->space != Space::registered)
    return false;
  std::erase(registered_, owner);
  memory_.disown(*owner);
  return true;
}

std::optional<AllocationInfo> Device::find(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto at = reinterpret_cast<Address>(address);
  const Allocation* owner = memory_.owner_of(at);
  if (owner == nullptr || owner->buffer.freed || !owner->buffer.holds(at, 1)) return std::nullopt;
  return info_of(*owner);
}

std::optional<AllocationInfo> Device::variable(const void* on_host) {
  const std::lock_guard lock(mutex_);
  const Variable* found = program_.variable(on_host);
  if (found == nullptr) return std::nullopt;
  return AllocationInfo{address_of(*found), found->bytes, Space::variable};
}

std::uint64_t Device::used_bytes() {
  const std::lock_guard lock(mutex_);
  return memory_.used_bytes();
}

void Device::limit_heap(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  memory_.limit_heap(bytes);
}

Program::HostKernel Device::host_kernel(const void* on_host) {
  const std::lock_guard lock(mutex_);
  return program_.kernel(on_host);
}

const Kernel* Device::kernel(const void* on_host) { return host_kernel(on_host).kernel; }

const Kernel* Device::kernel_named(std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  return program_.kernel_named(symbol);
}

Outcome Device::launch(const Kernel& kernel, const Shape& shape, void** arguments,
                       const Dialect& dialect) {
  if (shape.block_count() > UINT32_MAX) {
    refuse(kernel, "it has more than 4,294,967,295 blocks");
    return Outcome::out_of_resources;
  }
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  Launch launch{kernel,  shape,    dialect,   arguments,
                memory_, program_, reporter_, reporter_.sink().begin_launch(kernel.symbol, stack)};
  unreached_.clear();
  const Outcome outcome = run(launch);
  memory_.sweep();
  return outcome;
}

void Device::refuse(const Kernel& kernel, std::string_view why) {
  const std::lock_guard lock(mutex_);
  unreached_.clear();
  check::Sink& sink = reporter_.sink();
  const check::Launch launch = sink.begin_launch(kernel.symbol, reporter_.caller());
  if (launch.selected) sink.end_launch(launch, check::unchecked, "refused by the runtime");
  reporter_.note(fmt::format("a launch of {} was refused: {}", launch.kernel, why));
}

void Device::note(std::string_view text) { reporter_.note(text); }

void Device::add_unit(const Unit& unit) {
  const std::lock_guard lock(mutex_);
  program_.add_unit(unit, memory_);
}

void Device::name_kernel(const void* on_host, std::string_view source, std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  program_.name_kernel(on_host, source, symbol);
}

void Device::name_variable(void* on_host, std::string_view source, std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  program_.name_variable(on_host, source, symbol, memory_);
}

}  // namespace accelscope::kernel
