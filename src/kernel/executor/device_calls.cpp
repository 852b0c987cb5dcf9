// What compiled kernels call. See `abi.h` and `accelscope_device.h`.

#include <fmt/core.h>

#include <cstdio>

#include "kernel/executor/print.h"
#include "kernel/executor/worker.h"

using accelscope::Address;
using accelscope::FindingKind;
using namespace accelscope::kernel;

namespace {

std::string running_thread(const Worker& worker) {
  const Launch& launch = worker.launch();
  return launch.dialect.name_of(launch.shape, worker.block().id(), worker.block().state().thread);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

const BlockState* __accelscope_block() { return &Worker::current().block().state(); }

Bounds __accelscope_bounds(const void* root, std::uint64_t bytes, std::uint32_t alignment,
                           std::uint32_t writes) {
  return Worker::current().bounds(root, bytes, alignment, writes != 0);
}

[[gnu::flatten]] void* __accelscope_access(Site* site, const void* root, void* address,
                                           std::uint64_t bytes, std::uint64_t value) {
  Worker& worker = Worker::current();
  if (worker.passes(*site, root, reinterpret_cast<Address>(address), bytes)) return address;
  return worker.access(*site, root, address, bytes, value);
}

std::uint32_t __accelscope_admits(Site* site, const void* root, void* address,
                                  std::uint64_t bytes) {
  return Worker::current().admits(*site, root, reinterpret_cast<Address>(address), bytes, nullptr)
             ? 1
             : 0;
}

void* __accelscope_leave_local(Site* site, const Variable* variable, std::int64_t offset,
                               std::uint64_t bytes) {
  Worker& worker = Worker::current();
  worker.leave_local(*site, *variable, offset, bytes);
  return worker.scratch();
}

void __accelscope_push_local(const Variable* variable, const void* address) {
  Worker::current().push_local(*variable, address);
}

void __accelscope_pop_locals(std::uint32_t count) { Worker::current().pop_locals(count); }

void __accelscope_check_time(Site* site) { Worker::current().check_time(site); }

void __accelscope_check_stack(Site* site) { Worker::current().check_stack(*site); }

void __accelscope_trap(Site* site) {
  Worker& worker = Worker::current();
  const std::string place =
      site->depth != 0 ? fmt::format(" at {}:{}", site->lines->file, site->lines->line) : "";
  worker.launch().reporter.note(
      fmt::format("a launch of {} ended in a trap{}", worker.launch().record.kernel, place));
  throw Stop{Outcome::trap};
}

void __accelscope_wild_call(Site* site, const void* target) {
  Worker& worker = Worker::current();
  worker.report(*site,
                {.kind = FindingKind::out_of_bounds,
                 .cause = "call",
                 .message = fmt::format("{} called {}, which is no device function of that type",
                                        running_thread(worker), target),
                 .help = "a function's address, and an object with virtual functions, must "
                         "be made on the device"});
  throw Stop{Outcome::trap};
}

void __accelscope_assert(const char* condition, const char* file, unsigned line,
                         const char* function) {
  const Worker& worker = Worker::current();
  const BlockState& state = worker.block().state();
  const auto& thread = state.thread_indices[state.thread];
  std::ignore = std::fflush(stdout);
  std::ignore = std::fprintf(
      stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file,
      line, function, state.index[0], state.index[1], state.index[2], thread[0], thread[1],
      thread[2], condition);
  throw Stop{Outcome::assertion};
}

int __accelscope_vprintf(Site* site, const char* format, const void* arguments) {
  return print(Worker::current(), *site, format, arguments);
}

void* __accelscope_malloc(Site* site, std::size_t bytes) {
  Launch& launch = Worker::current().launch();
  Allocation* made = launch.memory.allocate(bytes, Space::heap);
  if (made == nullptr) {
    launch.reporter.note("a kernel's `malloc` returned null, since the device's heap was full");
    return nullptr;
  }
  made->name = "a block of the device's heap";
  made->allocated = place_of(*site);
  return made->data();
}

void __accelscope_free(Site* site, void* block) {
  if (block == nullptr) return;
  Worker& worker = Worker::current();
  Allocation* owner = worker.owner_of(block);
  const bool is_start = owner != nullptr && owner->space == Space::heap && owner->data() == block;
  if (is_start && !owner->buffer.freed) {
    owner->freed = place_of(*site);
    return worker.launch().memory.free(*owner);
  }
  if (!worker.wants(accelscope::check::Tool::memcheck)) return;
  accelscope::check::Fault fault{
      .kind = is_start ? FindingKind::double_free : FindingKind::invalid_free,
      .message =
          running_thread(worker) + (is_start ? " freed a block a second time"
                                             : " freed what no kernel's `malloc` has returned"),
      .help = "one thread must free each block, once, by the pointer that `malloc` gave"};
  if (is_start) fault.related = {{"allocated", owner->allocated}, {"freed", owner->freed}};
  worker.report(*site, std::move(fault));
}

long long __accelscope_clock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
