// DeviceChecks: copies, fills and launches.

#include "check/device_checks.h"

namespace accelscope::check {
namespace {

using End = Driver::Wait::End;
using Kind = Verdict::Kind;

/// A launch without sizes may touch all there is, which is listed only if it is not too much.
constexpr std::size_t most_listed_blocks = 1024;

std::int64_t offset_in(Range block, Address address) {
  return static_cast<std::int64_t>(address - block.start);
}

Permission needed_by(const LaunchRange& argument) {
  if (argument.role == "input") return readable;
  return argument.role == "output" || argument.role == "workspace" ? writable : 0;
}

std::optional<std::vector<Address>> pointers_of(const LaunchRequest& request) {
  if (!request.slots) return std::nullopt;
  std::vector<Address> pointers;
  for (const Slot& slot : *request.slots) pointers.push_back(slot.value);
  if (!request.scope) return pointers;
  for (const LaunchRange& argument : request.scope->arguments) pointers.push_back(argument.address);
  return pointers;
}

}  // namespace

/// For an access that starts in no live allocation.
std::optional<Fault> DeviceChecks::judge_stray(Driver& driver, const Side& side,
                                               const Verdict& verdict, const Deed& deed) {
  const Range access = side.range;
  if (const GuardedBlocks::Entry* entry = find(access.start, &context_of(driver)).entry) {
    const Range block = entry->guard.layout().block();
    if (entry->is_freed())
      return after_free(entry->guard.buffer, deed, {access.start - block.start, access.bytes});
    if (block.contains(access)) return std::nullopt;
    return overrun(entry->guard.buffer, deed, offset_in(block, access.start), access.bytes);
  }
  // The address may be a module's, another process's, or in use again by the host.
  if (!side.on_device || !capturing_.empty() ||
      driver.locate(access.start) != Driver::Location::unknown)
    return std::nullopt;
  if (!verdict.block && verdict.nearest) {
    constexpr std::uint64_t near = 4096;
    const Range block = verdict.nearest->range;
    if (access.start - block.end() < near || block.start - access.start <= near)
      return overrun(facts_of(*verdict.nearest), deed, offset_in(block, access.start),
                     access.bytes);
  }
  if (!verdict.block) return wild({pool_, driver.device()}, deed, access);
  return after_free(facts_of(*verdict.block), deed,
                    {access.start - verdict.block->range.start, access.bytes});
}

std::optional<Fault> DeviceChecks::judge(Driver& driver, const Side& side, Permission needed,
                                         const Deed& deed) {
  const Range access = side.range;
  const std::int32_t device = map_.device_of(access.start, driver.device());
  const Verdict verdict = map_.check(device, access, needed);
  if (verdict.kind == Kind::allowed) return std::nullopt;
  if (!verdict.block || (!verdict.block->live && verdict.block->source <= Source::mapping))
    return judge_stray(driver, side, verdict, deed);

  const Block& block = *verdict.block;
  const Range offsets{access.start - block.range.start, access.bytes};
  if (verdict.kind == Kind::permission) {
    // What one device may do with a mapping says nothing of another.
    if (block.source == Source::mapping && device != driver.device()) return std::nullopt;
    return forbidden(facts_of(block), deed, offsets, needed, verdict.bad_bytes);
  }
  // A pool may clear or copy all that it has, whatever it has handed out.
  if (verdict.is_whole_block) return std::nullopt;
  if (verdict.kind == Kind::use_after_free) return after_free(facts_of(block), deed, offsets);
  if (block.range.contains(access))
    return in_heap_gap(facts_of(block), deed, offsets, verdict.bad_bytes);
  BufferFacts facts = facts_of(block);
  if (block.source == Source::mapping) facts.bytes = offsets.end() - verdict.bad_bytes;
  return overrun(facts, deed, offset_in(block.range, access.start), access.bytes);
}

void DeviceChecks::follow_contents(Driver& driver, const Transfer& transfer) {
  const auto block_of = [&](const std::optional<Side>& side) {
    const Address start = side ? side->range.start : 0;
    const Verdict verdict = map_.check(map_.device_of(start, driver.device()), {start}, 0);
    return verdict.block.value_or(Block{.device = host_device});
  };
  const auto is_unreached = [&](const Block& block) {
    return block.live && block.follows_contents && block.launches_before == launches_;
  };
  const Block to = block_of(transfer.to);
  const Block from = block_of(transfer.from);
  bool carries_data = true;
  if (is_unreached(from)) {
    const Range range = transfer.from->range;
    const Scatter unwritten = map_.touch(from.device, range, false);
    carries_data = unwritten.bytes != range.bytes || range.bytes == 0;
    const bool leaves_device = transfer.to && !transfer.to->on_device && to.device == host_device;
    if (leaves_device && (transfer.from->dense ? unwritten.bytes != 0 : !carries_data) &&
        sink_.wants(Tool::initcheck)) {
      const Deed deed{"a copy", "reads", sink_.host_stack()};
      sink_.report(never_written(facts_of(from), deed, unwritten));
    }
  }
  if (is_unreached(to)) map_.touch(to.device, transfer.to->range, carries_data);
}

bool DeviceChecks::check(Driver& driver, const Transfer& transfer) {
  const std::lock_guard lock(turn_);
  const char* subject = transfer.is_fill ? "a memset" : "a copy";
  bool acceptable = true;
  for (const Permission needed : {writable, readable}) {
    const std::optional<Side>& side = needed == writable ? transfer.to : transfer.from;
    if (!side || side->range.bytes == 0) continue;
    auto fault = judge(driver, *side, needed, {subject, needed == writable ? "writes" : "reads"});
    if (!fault) continue;
    fault->place.stack = sink_.host_stack();
    if (sink_.wants(Tool::memcheck)) sink_.report(*fault);
    const auto [context, entry] = find(side->range.start, &context_of(driver));
    if (entry == nullptr) continue;
    acceptable =
        acceptable && !entry->is_freed() && entry->guard.layout().block().contains(side->range);
    if (needed == readable) continue;
    context->guarded.excuse(side->range);
    context->has_work_in_flight = true;
  }
  follow_contents(driver, transfer);
  return acceptable;
}

void DeviceChecks::check_arguments(Driver& driver, const Launch& launch, LaunchRequest& request) {
  LaunchScope& scope = *request.scope;
  for (const LaunchRange& argument : scope.arguments) {
    // A peer's window is mapped in a way that no hook sees.
    const Side side{{argument.address, argument.bytes}, argument.role != "mc2"};
    const Deed deed = argument_of(launch, argument.argument);
    if (const auto fault = judge(driver, side, needed_by(argument), deed)) sink_.report(*fault);
  }
  for (const Slot& slot : request.slots.value_or(std::vector<Slot>())) {
    const Verdict verdict =
        map_.check(map_.device_of(slot.value, driver.device()), {slot.value}, 0);
    if (!verdict.block) continue;
    const Block& block = *verdict.block;
    if (verdict.kind == Kind::allowed) {
      scope.arguments.push_back(
          {slot.value, block.range.end() - slot.value, read_write, "pointer", slot.argument});
    } else if (!block.live) {
      const Deed deed = argument_of(launch, slot.argument);
      if (const auto fault = judge(driver, {{slot.value}, true}, 0, deed)) sink_.report(*fault);
    }
  }
  describe(driver.device(), scope);
}

void DeviceChecks::describe(std::int32_t device, const LaunchScope& scope) {
  std::vector<LaunchRange> arguments = scope.arguments;
  for (LaunchRange& argument : arguments) {
    for (const Permission bit : {readable, writable}) {
      if (map_.check(device, {argument.address, argument.bytes}, bit).kind == Kind::permission)
        argument.permission &= static_cast<Permission>(~bit);
    }
  }
  sink_.describe_launch(arguments);
  sink_.describe_launch(scope.granted);
  const bool has_few = scope.sized || map_.live_outermost_blocks(device) <= most_listed_blocks;
  std::vector<LaunchRange> allowed;
  if (has_few) allowed = map_.allowed(device, &scope);
  if (!has_few || (!scope.sized && allowed.size() > most_listed_blocks)) {
    const LaunchScope pointed_to{true, scope.arguments, scope.granted};
    allowed = map_.allowed(device, &pointed_to);
    sink_.note(
        "a launch without sizes may touch any block; where there are more than 1,024, only those "
        "that its arguments point to are listed");
  }
  sink_.describe_launch(allowed);
}

void DeviceChecks::report_stop(const Launch& launch, std::int32_t device, Driver::Wait wait) {
  if (wait.end == End::failed) {
    sink_.note(fmt::format("{} failed on the device, with status {}", quoted_kernel(launch.kernel),
                           wait.status));
    return;
  }
  const bool misaligned = wait.end == End::misaligned;
  sink_.report(
      {.kind = misaligned ? FindingKind::misaligned : FindingKind::out_of_bounds,
       .kernel = launch.kernel,
       .cause = "stopped",
       .message = fmt::format("the device stopped {} at {} address", quoted_kernel(launch.kernel),
                              misaligned ? "a misaligned" : "an illegal"),
       .help = misaligned ? "is a pointer cast to a wider type than its offset allows?"
                          : "look for an unset pointer, or an index far out of range",
       .pool = pool_,
       .device = device,
       .place = {.stack = launch.stack},
       .evidence = {{"status", std::int64_t{wait.status}},
                    {"launch", static_cast<std::int64_t>(launch.number)}}});
}

/// A kernel that only reads a freed block changes nothing, but its argument gives it away.
void DeviceChecks::report_dangling(Context& context, const Launch& launch,
                                   const LaunchRequest& request, const std::set<Address>& written) {
  if (request.scope || !request.slots) return;
  for (const Slot& slot : *request.slots) {
    const GuardedBlocks::Entry* entry = context.guarded.containing(slot.value);
    if (!slot.is_pointer || entry == nullptr || !entry->is_freed()) continue;
    const Range block = entry->guard.layout().block();
    if (!block.contains(slot.value) || written.contains(block.start)) continue;
    Deed deed = argument_of(launch, slot.argument);
    deed.verb = "points into";
    Fault fault = after_free(entry->guard.buffer, deed, {slot.value - block.start});
    fault.severity = Severity::warning;
    fault.details.emplace_back("the kernel did not write there; whether it read cannot be seen");
    sink_.report(fault);
  }
}

DeviceChecks::Launched DeviceChecks::launch_guarded(Driver& driver, const Launch& launch,
                                                    const LaunchRequest& request,
                                                    const std::function<Status()>& real,
                                                    Depth depth) {
  Context& context = context_of(driver);
  LaunchWatcher* watcher = request.watcher;
  bool is_guarded = context.guarded.before_launch(driver, pointers_of(request));
  is_guarded |= watcher != nullptr && watcher->before_launch(unverified_);
  const Status status = real();
  const Driver::Wait wait = status == 0 ? driver.wait_for(request.stream) : Driver::Wait{};
  std::string_view why_not = request.scope && !request.scope->sized ? "no sizes were given" : "";
  if (status != 0) {
    context.guarded.cancel_launch();
    why_not = "the launch failed";
  } else if (wait.end != End::done) {
    ++unverified_;
    context.guarded.miss_launch(false);
    why_not = wait.end == End::late ? "it did not end in time" : "the device stopped it";
    if (wait.end == End::late) late_kernels_.emplace(request.kernel);
    if (wait.end != End::late) report_stop(launch, driver.device(), wait);
  } else if (const auto written = context.guarded.after_launch(driver, launch);
             written && (watcher == nullptr || watcher->after_launch(launch))) {
    report_dangling(context, launch, request, *written);
    if (is_guarded) depth |= by_guards;
    if (!is_guarded) why_not = "no buffer had guard zones";
  } else {
    why_not = "its guard zones could not be read";
  }
  sink_.end_launch(launch, depth, why_not);
  return {status, wait.status};
}

DeviceChecks::Launched DeviceChecks::launch(Driver& driver, LaunchRequest request,
                                            const std::function<Status()>& real) {
  std::unique_lock lock(turn_);
  const Launch launch = sink_.begin_launch(request.kernel);
  ++launches_;
  const bool is_captured = !capturing_.empty() || driver.is_capturing(request.stream);
  std::string_view why_not = request.cannot_wait;
  if (late_kernels_.contains(request.kernel)) why_not = "it did not end in time";
  if (is_captured) why_not = "during graph capture";
  if (!sink_.settings().uses_guards()) why_not = "guard zones are off";
  if (!sink_.wants(Tool::memcheck)) why_not = "a device's launches need memcheck";

  Depth depth = unchecked;
  if (launch.selected && request.scope && sink_.wants(Tool::memcheck)) {
    check_arguments(driver, launch, request);
    if (request.scope->sized) depth = by_arguments;
  }
  if (launch.selected && request.watcher != nullptr && sink_.wants(Tool::memcheck) &&
      request.watcher->check_arguments(launch))
    depth = by_arguments;
  Context& context = context_of(driver);
  if (launch.selected && why_not.empty()) {
    if (std::exchange(context.has_work_in_flight, false)) {
      // That work may be waiting for another thread's launch.
      lock.unlock();
      driver.settle();
      lock.lock();
    }
    return launch_guarded(driver, launch, request, real, depth);
  }

  ++unverified_;
  context.guarded.miss_launch(!launch.selected);
  if (!launch.selected && why_not.empty()) context.has_work_in_flight = true;
  if (launch.selected) sink_.end_launch(launch, depth, why_not);
  // One that waits for another thread's launch must not keep that from its turn.
  if (!request.cannot_wait.empty()) lock.unlock();
  return {real()};
}

}  // namespace accelscope::check
