#include "kernel/executor/worker.h"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "kernel/executor/hangs.h"
#include "kernel/executor/violations.h"

namespace accelscope::kernel {
namespace {

using check::Tool;
using check::access::Batch;
using check::access::Operation;
using check::access::TargetId;

/// For two of the device's largest frames, and the executor's own calls below them.
constexpr std::uint64_t spare_stack_bytes = std::uint64_t{1280} << 10U;

/// Locals have no allocations. A finding about one uses a buffer of its size at this address.
constexpr Address stand_in_base = Address{1} << 62U;

/// A launch that is left out still has to mark what it writes.
check::access::CheckerOptions options_for(const Launch& launch) {
  return {.memcheck = launch.wants(Tool::memcheck),
          .initcheck = launch.reporter.sink().wants(Tool::initcheck),
          .racecheck = launch.wants(Tool::racecheck),
          .sharers = launch.dialect.sharers};
}

const Allocation* part_at(const Allocation* whole, Address address) {
  if (whole == nullptr) return nullptr;
  for (const Allocation& part : std::views::reverse(whole->parts)) {
    if (part.buffer.holds(address, 1)) return &part;
  }
  return whole;
}

/// Not the wall's, or a busy machine would make a kernel seem to hang.
std::chrono::nanoseconds time_on_core() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

/// For the main thread the C library reads a file to tell.
Address lowest_stack_address() {
  static thread_local Address lowest = 0;
  pthread_attr_t attributes;
  if (lowest == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* start = nullptr;
    std::size_t bytes = 0;
    pthread_attr_getstack(&attributes, &start, &bytes);
    pthread_attr_destroy(&attributes);
    lowest = reinterpret_cast<Address>(start);
  }
  return lowest;
}

}  // namespace

thread_local constinit Worker* Worker::running = nullptr;

Worker::Worker(Launch& launch)
    : launch_(launch),
      memory_(launch.memory),
      launch_number_(launch.record.number),
      options_(options_for(launch)),
      checker_(options_),
      stack_top_(reinterpret_cast<Address>(this)) {
  // With no limit set, the main thread's stack would seem to reach the heap.
  constexpr std::uint64_t most_stack_bytes = std::uint64_t{256} << 20U;
  const Address lowest = std::max(lowest_stack_address(), stack_top_ - most_stack_bytes);
  stack_limit_ = lowest + std::min(spare_stack_bytes, (stack_top_ - lowest) / 2);
  running = this;
}

Worker::~Worker() { running = nullptr; }

void Worker::enter_block() {
  checker_.ordering().enter(block_->id());
  ordered_ = block_;
}

void Worker::end_block() {
  has_ended_block_ = true;
  has_fenced_ |= block_->state().has_fenced != 0;
  if (ordered_ != block_) return;
  checker_.ordering().leave();
  ordered_ = nullptr;
}

TargetId Worker::add_target(Allocation& allocation) {
  const auto [entry, is_new] = targets_.try_emplace(&allocation);
  if (is_new) {
    entry->second = checker_.add_target(allocation.buffer);
    allocations_.push_back(&allocation);
  }
  if (launch_.is_on_one_core) {
    allocation.launch = launch_.record.number;
    allocation.target = entry->second;
  }
  return entry->second;
}

void Worker::renew(Allocation& allocation) {
  if (options_.initcheck || options_.racecheck) checker().renew(target_of(allocation));
}

Allocation& Worker::block_memory(std::string name, std::uint64_t bytes, check::Place declared) {
  return block_->take_memory(std::move(name), bytes, std::move(declared));
}

Worker::Local Worker::local_at(Address address, const Allocation* owner) const {
  if (owner == nullptr) {
    if (address > stack_top_) return {};
    for (const Local& local : std::views::reverse(stack_locals_)) {
      if (address - local.address <= local.variable->bytes) return local;
    }
    return {};
  }
  if (owner->space != Space::locals || address - owner->buffer.base >= owner->buffer.size)
    return {};
  const Kernel& kernel = launch_.kernel;
  const std::uint64_t offset = (address - owner->buffer.base) % kernel.local_bytes;
  for (const Variable* each :
       std::views::reverse(std::span(kernel.variables, kernel.variable_count))) {
    if (each->index <= offset) return {each, address - offset + each->index};
  }
  return {};
}

Bounds Worker::bounds(const void* root, std::uint64_t bytes, std::uint32_t alignment,
                      bool writes) const {
  const auto address = reinterpret_cast<Address>(root);
  const Allocation* owner = owner_of(root);
  const auto limit = [&](std::uint64_t size) { return size >= bytes ? size - bytes + 1 : 0; };
  if ((address & (alignment - 1)) != 0) return {};
  if (owner == nullptr || owner->space == Space::locals) {
    const Local local = local_at(address, owner);
    if (local.variable == nullptr) return {};
    return {local.address, limit(local.variable->bytes)};
  }
  const check::access::Buffer& buffer = owner->buffer;
  // The caller keeps the result, and a kernel may free its heap's blocks at any time.
  const bool is_watched = (options_.racecheck && buffer.writable) || owner->space == Space::heap ||
                          (options_.initcheck && !buffer.written.is_complete());
  if (is_watched || buffer.freed || (writes && !buffer.writable)) return {};
  return {buffer.base, limit(buffer.size)};
}

std::span<const std::uint8_t> Worker::check(Site& site, const void* root, Batch batch) {
  Allocation* owner = owner_of(root);
  batch.site = id_of(site);
  return checker().check(owner != nullptr ? target_of(*owner) : TargetId::none, batch);
}

void* Worker::access(Site& site, const void* root, void* address, std::uint64_t bytes,
                     std::uint64_t value) {
  const bool has_value = (site.flags & Site::has_value) != 0;
  const bool is_admitted =
      admits(site, root, reinterpret_cast<Address>(address), bytes, has_value ? &value : nullptr);
  return is_admitted ? address : scratch();
}

bool Worker::admits(Site& site, const void* root, Address address, std::uint64_t bytes,
                    const std::uint64_t* value) {
  if (bytes == 0) return true;
  const Allocation* owner = owner_of(root);
  if (const Local local = local_at(reinterpret_cast<Address>(root), owner); local.variable) {
    const std::uint64_t offset = address - local.address;
    const std::uint64_t size = local.variable->bytes;
    if (offset <= size && bytes <= size - offset && address % site.alignment == 0) return true;
    leave_local(site, *local.variable, static_cast<std::int64_t>(offset), bytes);
    return false;
  }

  const BlockState& state = block_->state();
  auto operation = static_cast<Operation>(site.operation);
  // A volatile access is a relaxed atomic. But in shared memory, unless there are fences, it is
  // nearly always there because a warp is thought to run in lockstep.
  if ((site.flags & Site::is_volatile) != 0 && !is_atomic(operation) && owner != nullptr &&
      (owner->space != Space::block || state.has_fenced != 0)) {
    operation = writes(operation) ? Operation::atomic_write : Operation::atomic_read;
  }
  const Batch batch{.operation = operation,
                    .acquires = is_atomic(operation),
                    .releases = is_atomic(operation) &&
                                ((site.flags & Site::releases) != 0 || state.has_fenced != 0),
                    .may_have_gaps = (site.flags & Site::is_copy) != 0,
                    .lane_bytes = bytes,
                    .alignment = site.alignment,
                    .first = address,
                    .values = reinterpret_cast<const std::byte*>(value),
                    .thread = state.thread};
  const bool is_stray_local = owner != nullptr && owner->space == Space::locals;
  return check(site, is_stray_local ? nullptr : root, batch).empty();
}

void Worker::leave_local(Site& site, const Variable& variable, std::int64_t offset,
                         std::uint64_t bytes) {
  const auto [entry, is_new] = local_stand_ins_.try_emplace(&variable);
  Allocation& stand_in = entry->second;
  if (is_new) {
    stand_in.buffer.base = stand_in_base;
    stand_in.buffer.size = variable.bytes;
    stand_in.space = Space::locals;
    stand_in.name = name_of(variable);
    stand_in.allocated = place_of(*variable.declared);
  }
  const Address address = stand_in_base + static_cast<Address>(offset);
  using check::access::Problem;
  checker().reject(
      stand_in.buffer.holds(address, bytes) ? Problem::misaligned : Problem::out_of_bounds,
      target_of(stand_in),
      {.site = id_of(site),
       .operation = static_cast<Operation>(site.operation),
       .lane_bytes = bytes,
       .alignment = site.alignment,
       .first = address,
       .thread = block_->state().thread});
}

void Worker::push_local(const Variable& variable, const void* address) {
  stack_locals_.push_back({&variable, reinterpret_cast<Address>(address)});
}

void Worker::pop_locals(std::uint32_t count) { stack_locals_.resize(stack_locals_.size() - count); }

void Worker::report(Site& site, check::Fault fault) {
  if (!launch_.record.selected) return;
  // An earlier fault is often the cause of this one.
  publish();
  fault.kernel = launch_.record.kernel;
  fault.place = place_of(site);
  fault.related.push_back({"launched", {.stack = launch_.record.stack}});
  if (std::ranges::count(fault.evidence, "block", &Evidence::name) == 0)
    fault.evidence.push_back({"block", std::int64_t{block_->id()}});
  launch_.reporter.report(fault);
}

void Worker::publish(bool is_last) {
  if (!launch_.record.selected) return;
  const auto& violations = checker_.violations();
  for (std::size_t index = 0; is_last && index < published_.size(); ++index) {
    std::optional<check::Fault>& fault = published_[index];
    if (!fault) continue;
    fault->count = violations[index].lanes - fault->count;
    if (fault->count != 0) launch_.reporter.report(*fault);
  }
  while (published_.size() < violations.size()) {
    const check::access::Violation& violation = violations[published_.size()];
    const Allocation* part = part_at(allocations_[row(violation.target)], violation.address);
    const auto& fault = published_.emplace_back(describe(
        violation, {.buffer = part ? const_cast<check::access::Buffer*>(&part->buffer) : nullptr},
        part, launch_, has_fenced_ || block_->state().has_fenced != 0));
    if (fault) launch_.reporter.report(*fault);
  }
}

void Worker::check_time(Site* site) {
  if (launch_.outcome != Outcome::done) throw Stop{launch_.outcome};
  const std::chrono::nanoseconds now = time_on_core();
  if (std::exchange(has_ended_block_, false)) last_progress_ = now;
  // Whoever loses patience and ends the program should still get what was found.
  if (now - last_progress_ > std::chrono::seconds(1)) publish();
  const std::chrono::milliseconds limit(launch_.reporter.sink().settings().kernel_milliseconds);
  if (limit.count() == 0 || now - last_progress_ < limit) return;
  report_overtime(*this, site);
  throw Stop{Outcome::hang};
}

void Worker::check_stack(Site& site) {
  if (++steps_ % 65536 == 0) check_time(&site);
  if (reinterpret_cast<Address>(__builtin_frame_address(0)) > stack_limit_) return;
  report(site,
         {.kind = FindingKind::out_of_bounds,
          .cause = "stack",
          .message = launch_.dialect.name_of(launch_.shape, block_->id(), block_->state().thread) +
                     " overflowed its stack",
          .help = "does the recursion end?"});
  throw Stop{Outcome::trap};
}

}  // namespace accelscope::kernel
