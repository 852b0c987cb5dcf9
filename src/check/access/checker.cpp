#include "check/access/checker.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace accelscope::check::access {
namespace {

void validate(const Batch& batch) {
  if ((!batch.addresses.empty() && batch.addresses.size() != batch.lanes) ||
      (!batch.active.empty() && batch.active.size() != batch.lanes)) {
    throw std::invalid_argument("a batch needs an address and a flag for each lane");
  }
  const std::uint64_t threads = batch.thread_per_lane ? batch.lanes : 1;
  if (batch.site >= max_sites || batch.thread + threads > max_threads) {
    throw std::out_of_range("a batch has a site or a thread beyond the last");
  }
}

/// Calls `visit(lane, lanes)` for each stretch of active lanes that follow one another.
void for_each_stretch(const Batch& batch, auto visit) {
  if (batch.addresses.empty() && batch.active.empty() &&
      static_cast<std::uint64_t>(batch.stride) == batch.lane_bytes) {
    return visit(0, batch.lanes);
  }
  for (std::uint32_t lane = 0; lane < batch.lanes;) {
    std::uint32_t end = lane + 1;
    if (batch.is_active(lane)) {
      for (Address next = batch.address(lane) + batch.lane_bytes;
           end < batch.lanes && batch.address(end) == next && batch.is_active(end); ++end) {
        next += batch.lane_bytes;
      }
      visit(lane, end - lane);
    }
    lane = end;
  }
}

std::optional<Problem> memcheck(const Buffer* buffer, const Batch& batch, Address address,
                                std::uint32_t lanes) {
  if (buffer == nullptr) return Problem::wild_pointer;
  if (buffer->freed) return Problem::use_after_free;
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(lanes, batch.lane_bytes, &bytes) || !buffer->holds(address, bytes)) {
    return Problem::out_of_bounds;
  }
  if ((reads(batch.operation) && !buffer->readable) ||
      (writes(batch.operation) && !buffer->writable)) {
    return Problem::permission;
  }
  if (((address | (lanes > 1 ? batch.lane_bytes : 0)) & (batch.alignment - 1)) != 0) {
    return Problem::misaligned;
  }
  return std::nullopt;
}

/// A number that starts in its buffer at a wrong address. That it ends outside is the lesser fault.
bool straddles_end(const Buffer& buffer, const Batch& batch, std::uint32_t lane) {
  const Address address = batch.address(lane);
  return batch.lane_bytes == batch.alignment && address % batch.alignment != 0 &&
         buffer.holds(address, 1);
}

std::uint64_t bytes_outside(const Buffer& buffer, Address address, std::uint64_t bytes) {
  if (address >= buffer.base) {
    return bytes - std::min(bytes, buffer.size - std::min(buffer.size, address - buffer.base));
  }
  return bytes - std::min(buffer.size, bytes - std::min(bytes, buffer.base - address));
}

std::uint64_t reach_of(const Buffer& buffer, Address address, std::uint64_t bytes) {
  const auto offset = static_cast<std::int64_t>(address - buffer.base);
  return offset < 0 ? buffer.base - address : address - buffer.base + bytes - buffer.size;
}

/// Whether someone whom we do not see has written there. One byte could have its old value by
/// chance, so whole words are compared.
bool has_lost_fill(const Buffer& buffer, std::uint64_t offset, std::uint64_t bytes) {
  if (!buffer.fill || buffer.contents == nullptr) return false;
  constexpr std::uint64_t word = 4;
  const std::uint64_t end = std::min(buffer.size, (offset + bytes + word - 1) / word * word);
  for (std::uint64_t at = offset / word * word; at < end; ++at) {
    if (buffer.contents[at] != *buffer.fill && buffer.written.count_unwritten(at, 1) != 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

TargetId Checker::add_target(Buffer& buffer, std::optional<View> view) {
  if (view && view->covers(0, buffer.size)) view.reset();
  RaceShadow& shadow = shadows_.try_emplace(&buffer, options_.sharers).first->second;
  targets_.push_back({&buffer, std::move(view), &shadow});
  return static_cast<TargetId>(targets_.size() - 1);
}

void Checker::renew(TargetId id) {
  const Target& renewed = target(id);
  renewed.buffer->written.forget(renewed.buffer->size);
  ordering_.next_instruction();
  renewed.shadow->forget_before(ordering_.now());
}

std::uint64_t Checker::shadow_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [buffer, shadow] : shadows_) bytes += shadow.memory_bytes();
  return bytes;
}

std::span<const std::uint8_t> Checker::check(TargetId id, const Batch& batch) {
  validate(batch);
  const Call call{id, target(id), batch};
  allowed_.clear();
  unwritten_reads_.clear();
  atomic_runs_.clear();
  for_each_stretch(batch, [&](std::uint32_t lane, std::uint32_t lanes) {
    if (lanes != 0) check_stretch(call, lane, lanes);
  });

  if (batch.thread_per_lane) {
    // Each thread acquires what the one before it has released.
    for (const Run run : std::exchange(atomic_runs_, {})) {
      for (std::uint32_t index = 0; index < run.lanes; ++index) {
        atomic_runs_ = {{run.offset + (index * batch.lane_bytes), run.lane + index, 1}};
        check_atomic_races(call);
      }
    }
  } else if (!atomic_runs_.empty()) {
    check_atomic_races(call);
  }
  lanes_before_ += batch.lanes;
  return allowed_;
}

void Checker::reject(Problem problem, TargetId id, const Batch& batch) {
  validate(batch);
  for (std::uint32_t lane = 0; lane < batch.lanes; ++lane) {
    if (batch.is_active(lane) && options_.memcheck) {
      report({id, target(id), batch}, problem, lane, batch.lane_bytes);
    }
  }
  lanes_before_ += batch.lanes;
}

void Checker::check_stretch(const Call& call, std::uint32_t lane, std::uint32_t lanes) {
  const Buffer* buffer = call.target.buffer;
  const Address address = call.batch.address(lane);
  if (!memcheck(buffer, call.batch, address, lanes)) {
    return check_run(call, {address - buffer->base, lane, lanes});
  }
  for (const std::uint32_t end = lane + lanes; lane < end; ++lane) {
    if (const auto problem = memcheck(buffer, call.batch, call.batch.address(lane), 1)) {
      if (*problem == Problem::out_of_bounds && straddles_end(*buffer, call.batch, lane))
        drop(call, Problem::misaligned, lane);
      drop(call, *problem, lane);
    } else {
      check_run(call, {call.batch.address(lane) - buffer->base, lane, 1});
    }
  }
}

void Checker::drop(const Call& call, Problem problem, std::uint32_t lane) {
  const Batch& batch = call.batch;
  if (allowed_.empty()) allowed_.assign(batch.active.begin(), batch.active.end());
  allowed_.resize(batch.lanes, 1);
  allowed_[lane] = 0;
  if (!options_.memcheck) return;
  report(call, problem, lane,
         problem == Problem::out_of_bounds
             ? bytes_outside(*call.target.buffer, batch.address(lane), batch.lane_bytes)
             : batch.lane_bytes);
}

void Checker::check_run(const Call& call, Run run) {
  const Batch& batch = call.batch;
  if (call.target.view && options_.memcheck) check_view(call, *call.target.view, run);
  if (options_.initcheck && !call.target.buffer->written.is_complete()) check_written(call, run);
  if (!options_.racecheck) return;
  if (is_atomic(batch.operation)) return atomic_runs_.push_back(run);
  call.target.shadow->visit(ordering_, batch, run, conflicts_);
  if (!conflicts_.empty()) report_conflicts(call, run);
}

void Checker::check_view(const Call& call, const View& view, Run run) {
  const std::uint64_t size = call.batch.lane_bytes;
  if (view.covers(run.offset, run.lanes * size)) return;
  for (std::uint32_t index = 0; index < run.lanes; ++index) {
    if (!view.covers(run.offset + (index * size), size)) {
      report(call, Problem::outside_view, run.lane + index, size);
    }
  }
}

void Checker::check_written(const Call& call, Run run) {
  Buffer& buffer = *call.target.buffer;
  const Operation operation = call.batch.operation;
  const std::uint64_t size = call.batch.lane_bytes;
  if (reads(operation) && operation != Operation::atomic_exchange &&
      buffer.written.count_unwritten(run.offset, run.lanes * size) != 0) {
    for (std::uint32_t index = 0; index < run.lanes; ++index) {
      const std::uint64_t offset = run.offset + (index * size);
      const std::uint64_t unwritten = buffer.written.count_unwritten(offset, size);
      if (call.batch.may_have_gaps && unwritten != size) continue;
      if (unwritten != 0 && !has_lost_fill(buffer, offset, size)) {
        report(call, Problem::uninitialized, run.lane + index, unwritten);
      }
    }
  }
  if (writes(operation)) buffer.written.mark(run.offset, run.lanes * size);
}

/// The lanes in `atomic_runs_` are of one thread.
void Checker::check_atomic_races(const Call& call) {
  const Batch& batch = call.batch;
  RaceShadow& shadow = *call.target.shadow;
  const bool acquires = batch.acquires && reads(batch.operation);
  for (const Run run : atomic_runs_) {
    if (acquires) shadow.acquire(ordering_, batch, run);
  }
  for (const Run run : atomic_runs_) {
    shadow.visit(ordering_, batch, run, conflicts_);
    report_conflicts(call, run);
  }

  // A store ends a sequence of releases, and an update carries it on.
  const bool is_store = batch.operation == Operation::atomic_write;
  if (!is_store && !(batch.releases && writes(batch.operation))) return;
  const Signal signal =
      batch.releases ? ordering_.release(batch.thread_of(atomic_runs_.front().lane)) : Signal::none;
  for (const Run run : atomic_runs_) {
    shadow.release(ordering_, batch, run, signal, is_store || acquires);
  }
}

void Checker::report_conflicts(const Call& call, Run run) {
  const std::uint64_t size = call.batch.lane_bytes;
  for (const Conflict& conflict : conflicts_) {
    const std::uint64_t from = conflict.offset - run.offset;
    for (std::uint64_t index = from / size; index * size < from + conflict.bytes; ++index) {
      const auto lane = static_cast<std::uint32_t>(run.lane + index);
      const bool harmless = is_harmless(call, conflict, lane);
      report(call, harmless ? Problem::harmless_race : Problem::race, lane, size, &conflict);
    }
  }
  conflicts_.clear();
}

/// Whether the lane stores what another write of this launch has left there.
bool Checker::is_harmless(const Call& call, const Conflict& conflict, std::uint32_t lane) const {
  const Batch& batch = call.batch;
  const Buffer& buffer = *call.target.buffer;
  if (batch.operation != Operation::write || !conflict.was_written ||
      conflict.operation == Operation::atomic_write || batch.values == nullptr ||
      buffer.contents == nullptr) {
    return false;
  }
  const std::byte* old = buffer.contents + (batch.address(lane) - buffer.base);
  // The batch's own lanes have not been stored yet.
  const std::uint32_t rival = conflict.earlier.thread() - batch.thread;
  if (batch.thread_per_lane && conflict.operation == Operation::write && rival < lane &&
      conflict.earlier == Stamp(ordering_.now(), conflict.earlier.thread(), batch.site) &&
      batch.is_active(rival) && batch.address(rival) == batch.address(lane)) {
    old = batch.values + (rival * batch.lane_bytes);
  }
  return std::memcmp(old, batch.values + (lane * batch.lane_bytes), batch.lane_bytes) == 0;
}

void Checker::report(const Call& call, Problem problem, std::uint32_t lane, std::uint64_t bytes,
                     const Conflict* conflict) {
  const Batch& batch = call.batch;
  const SiteId other = conflict != nullptr ? conflict->earlier.site() : 0;
  const auto [cause, is_new] =
      causes_.try_emplace({problem, call.id, batch.site, other}, violations_.size());
  if (is_new) {
    violations_.push_back(
        {.problem = problem,
         .target = call.id,
         .access = {batch.site, batch.operation, ordering_.block(), batch.thread_of(lane)},
         .address = batch.address(lane),
         .lane_bytes = batch.lane_bytes,
         .alignment = batch.alignment,
         .first_bytes = bytes});
    if (conflict != nullptr) {
      violations_.back().earlier = {other, conflict->operation,
                                    ordering_.block_of(conflict->earlier),
                                    conflict->earlier.thread()};
    }
    counted_lanes_.push_back(0);
  }
  if (problem == Problem::uninitialized) unwritten_reads_.emplace_back(lane, cause->second);
  std::uint64_t& counted = counted_lanes_[cause->second];
  if (counted > lanes_before_ + lane) return;
  counted = lanes_before_ + lane + 1;
  Violation& violation = violations_[cause->second];
  ++violation.lanes;
  violation.bytes += bytes;
  if (problem == Problem::out_of_bounds) {
    violation.reach = std::max(
        violation.reach, reach_of(*call.target.buffer, batch.address(lane), batch.lane_bytes));
  }
}

}  // namespace accelscope::check::access
