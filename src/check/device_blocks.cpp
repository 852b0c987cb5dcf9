// DeviceChecks: blocks as they come and go.

#include "check/device_checks.h"

namespace accelscope::check {
namespace {

/// The device may be waiting for another thread's launch, which needs the turn.
bool settle_out_of_turn(Driver& driver, std::unique_lock<std::recursive_mutex>& turn) {
  turn.unlock();
  const bool settled = driver.settle();
  turn.lock();
  return settled;
}

}  // namespace

DeviceChecks::Context& DeviceChecks::context_of(Driver& driver) {
  Context& context =
      contexts_.try_emplace(driver.context(), Context{GuardedBlocks(sink_)}).first->second;
  context.device = driver.device();
  return context;
}

/// Two devices may hand out the same address.
DeviceChecks::Found DeviceChecks::find(Address address, const Context* preferred) {
  Found found;
  for (auto& [id, context] : contexts_) {
    GuardedBlocks::Entry* entry = context.guarded.containing(address);
    if (entry != nullptr && (found.entry == nullptr || &context == preferred))
      found = {&context, entry};
  }
  return found;
}

DeviceChecks::Found DeviceChecks::find_on(std::int32_t device, Address address) {
  for (auto& [id, context] : contexts_) {
    GuardedBlocks::Entry* entry = context.guarded.containing(address);
    if (entry != nullptr && context.device == device) return {&context, entry};
  }
  return {};
}

BufferFacts DeviceChecks::facts_of(const Block& block) const {
  const auto name = pool_names_.find(block.pool);
  return {name != pool_names_.end() ? name->second : pool_,
          std::max(block.device, 0),
          block.range.start,
          block.range.bytes,
          block.allocated,
          block.freed};
}

void DeviceChecks::name_pool(PoolId pool, std::string_view name) {
  const std::lock_guard lock(turn_);
  pool_names_[pool] = name;
}

void DeviceChecks::add_block(Block block, Driver* driver) {
  const std::lock_guard lock(turn_);
  block.launches_before = launches_;
  block.follows_contents = block.follows_contents && capturing_.empty();
  const auto added = map_.add(block);
  if (block.source <= Source::mapping && added) {
    const Found found = find(block.range.start, find_on(block.device, block.range.start).context);
    if (found.entry != nullptr && found.entry->guard.buffer.allocated == StackId::none &&
        found.entry->guard.layout().block() == block.range) {
      found.entry->guard.buffer = facts_of(block);
      return;
    }
    for (auto& [id, context] : contexts_) {
      if (context.device == block.device) context.guarded.forget(block.range);
    }
  }
  if (added || block.source != Source::heap || added.error() == Refusal::too_deep) return;

  const Verdict verdict = map_.check(block.device, block.range, 0);
  // Memory from a call that is not hooked can hold a heap too, and so can several mappings.
  const bool is_unseen =
      verdict.kind == Verdict::Kind::wild && !block.range.wraps() &&
      (driver == nullptr || driver->locate(block.range.start) != Driver::Location::unknown);
  if (!sink_.wants(Tool::memcheck) || added.error() == Refusal::empty || is_unseen) return;
  const Deed deed{"a pool's heap", "reaches", block.allocated};
  const auto fault = driver != nullptr ? judge(*driver, {block.range, true}, 0, deed)
                                       : std::optional(wild(facts_of(block), deed, block.range));
  if (fault) sink_.report(*fault);
}

void DeviceChecks::report_unused(const AddressMap::Freed& freed) {
  if (freed.unused.bytes != 0 && freed.block.launches_before == launches_ && !finished_ &&
      sink_.wants(Tool::memcheck))
    sink_.report(never_used(facts_of(freed.block), freed.unused));
}

void DeviceChecks::free_block(std::int32_t device, Address start, Source source, StackId stack) {
  const std::lock_guard lock(turn_);
  device = map_.device_of(start, device);
  const auto freed = map_.free(device, start, source, stack);
  if (!freed) return;
  report_unused(*freed);
  if (source > Source::mapping) return;
  if (const Found found = find(start, find_on(device, start).context); found.entry != nullptr)
    found.entry->guard.buffer.freed = stack;
  // The host may use the address again, for memory that no hook sees.
  if (device == host_device) map_.forget(device, freed->block.range, true);
}

void DeviceChecks::map(std::int32_t device, Range range) {
  if (sink_.settings().uses_guards()) sink_.note("mapped virtual memory has no guard zones");
  add_block({.device = device,
             .range = range,
             .source = Source::mapping,
             .allocated = sink_.host_stack()},
            nullptr);
}

void DeviceChecks::unmap(std::int32_t device, Range range) {
  const std::lock_guard lock(turn_);
  device = map_.device_of(range.start, device);
  const StackId stack = sink_.host_stack();
  for (Address at = range.start; at < range.end();) {
    const auto freed = map_.free(device, at, Source::mapping, stack);
    if (!freed) return map_.forget(device, Range::between(at, range.end()));
    at = freed->block.range.end();
  }
}

void DeviceChecks::protect(std::int32_t device, Address start, std::optional<std::uint64_t> bytes,
                           Permission permission) {
  const std::lock_guard lock(turn_);
  device = map_.device_of(start, device);
  const std::optional<Block> block = map_.check(device, {start}, 0).block;
  if (!bytes && block && block->range.start == start) bytes = block->range.bytes;
  if (bytes) map_.protect(device, {start, *bytes}, permission);
}

Status DeviceChecks::allocate_in_capture(Driver& driver, const Allocate& real, Address& out) {
  constexpr int relaxed = 2;
  sink_.note(stands_in_for_pool_
                 ? "blocks allocated during graph capture have no guard zones, and are kept for "
                   "the graph's replays until the process ends"
                 : "blocks allocated during graph capture have no guard zones");
  const int mode = stands_in_for_pool_ ? driver.exchange_capture_mode(relaxed) : 0;
  Layout made;
  const Status status = real(0, made);
  if (stands_in_for_pool_) driver.exchange_capture_mode(mode);
  if (status != 0) return status;
  out = made.base;
  if (stands_in_for_pool_) kept_for_graphs_.insert(out);
  return 0;
}

Status DeviceChecks::allocate(Driver& driver, const Allocate& real, Address& out,
                              bool host_writes) {
  std::unique_lock lock(turn_);
  if (!capturing_.empty() && sink_.settings().uses_guards())
    return allocate_in_capture(driver, real, out);
  const std::uint64_t padding = sink_.settings().uses_guards() ? sink_.settings().guard_bytes : 0;
  Layout made;
  Status status = real(padding, made);
  GuardedBlocks& guarded = context_of(driver).guarded;
  if (status != 0 && guarded.hidden_bytes() != 0 &&
      guarded.empty_quarantine(settle_out_of_turn(driver, lock) ? &driver : nullptr))
    status = real(padding, made);
  if (status != 0 && padding != 0) {
    status = real(0, made);
    if (status == 0) sink_.note("some blocks have no guard zones: the device had no room for them");
  }
  if (status != 0) return status;
  out = made.block().start;
  if (made.front == 0 || made.base == 0) return 0;
  Guard guard(made, ++guards_);
  guard.buffer = {pool_, driver.device(), out, made.bytes};
  guarded.forget(made.whole());
  map_.forget(driver.device(), made.whole(), true);
  guarded.add(std::move(guard), host_writes);
  return 0;
}

std::optional<Status> DeviceChecks::free(Driver& driver, Address address, const Free& real) {
  std::unique_lock lock(turn_);
  if (kept_for_graphs_.contains(address)) return 0;
  Context& current = context_of(driver);
  const Found first = find(address, &current);
  const bool is_settled = first.context == &current && !first.entry->stands_aside &&
                          capturing_.empty() && settle_out_of_turn(driver, lock);
  const auto [context, entry] = find(address, &current);
  if (entry == nullptr) {
    lock.unlock();
    return real(address, false);
  }
  const Layout layout = entry->guard.layout();
  if (entry->is_freed() || address != layout.block().start) return std::nullopt;
  const auto release = [real](Address base) { real(base, true); };
  if (!capturing_.empty()) {
    // The graph may have captured work on it, so what is written to it later is no fault.
    entry->stands_aside = true;
    context->guarded.quarantine(*entry, release, nullptr, false);
    return 0;
  }
  if (is_settled && context == &current && !entry->stands_aside) {
    context->guarded.quarantine(*entry, release, &driver, true);
    return 0;
  }
  if (context != &current && !entry->stands_aside)
    sink_.note("blocks that were freed while another device was current were not quarantined");
  context->guarded.forget(layout.whole());
  lock.unlock();
  return real(layout.base, false);
}

std::optional<Layout> DeviceChecks::layout_at(Address address) {
  const std::lock_guard lock(turn_);
  const GuardedBlocks::Entry* entry = find(address).entry;
  return entry != nullptr ? std::optional(entry->guard.layout()) : std::nullopt;
}

std::optional<Layout> DeviceChecks::stand_aside(Address address, std::string_view why) {
  const std::lock_guard lock(turn_);
  note_unseen_work();
  GuardedBlocks::Entry* entry = find(address).entry;
  if (entry == nullptr) return std::nullopt;
  entry->stands_aside = true;
  sink_.note(fmt::format("guard zones stand aside for memory {}", why));
  return entry->guard.layout();
}

std::optional<Layout> DeviceChecks::give_up(Address address) {
  const std::lock_guard lock(turn_);
  const auto [context, entry] = find(address);
  if (entry == nullptr || entry->is_freed() || entry->guard.layout().block().start != address)
    return std::nullopt;
  const Layout layout = entry->guard.layout();
  context->guarded.forget(layout.whole());
  return layout;
}

std::uint64_t DeviceChecks::hidden_bytes(Driver& driver) {
  const std::lock_guard lock(turn_);
  return context_of(driver).guarded.hidden_bytes();
}

void DeviceChecks::note_unseen_work() {
  const std::lock_guard lock(turn_);
  ++launches_;
}

void DeviceChecks::set_capturing(std::uint64_t stream, bool capturing) {
  const std::lock_guard lock(turn_);
  ++launches_;
  if (capturing) {
    capturing_.insert(stream);
  } else {
    capturing_.erase(stream);
  }
}

void DeviceChecks::before_reset(Driver& driver) {
  const std::lock_guard lock(turn_);
  GuardedBlocks& guarded = context_of(driver).guarded;
  if (guarded.hidden_bytes() == 0 || !capturing_.empty() || !driver.settle()) return;
  guarded.verify_all(driver);
  guarded.empty_quarantine(&driver);
}

void DeviceChecks::after_reset(Blocks blocks, std::int32_t device,
                               std::optional<std::uint64_t> context) {
  const std::lock_guard lock(turn_);
  for (auto& [id, each] : contexts_) {
    if (context ? id != *context : each.device != device) continue;
    each.guarded.abandon();
    if (blocks == Blocks::gone) each.guarded.forget({0, UINT64_MAX});
    device = each.device;
  }
  kept_for_graphs_.clear();
  map_.forget(device, {0, UINT64_MAX});
  map_.forget(host_device, {0, UINT64_MAX});
}

void DeviceChecks::finish(Driver* driver) {
  const std::lock_guard lock(turn_);
  for (const AddressMap::Freed& block : map_.unused()) report_unused(block);
  finished_ = true;
  if (driver == nullptr || !capturing_.empty()) return;
  // Nothing is waited for: the program itself would not have.
  Context& context = context_of(*driver);
  if (!context.has_work_in_flight) context.guarded.verify_all(*driver);
}

}  // namespace accelscope::check
