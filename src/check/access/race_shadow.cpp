#include "check/access/race_shadow.h"

#include <algorithm>
#include <bit>

namespace accelscope::check::access {
namespace {

/// The first four operations are the kinds of stamp. Any other is an atomic write.
constexpr std::size_t kind_of(Operation operation) {
  return static_cast<std::size_t>(std::min(operation, Operation::atomic_write));
}

/// A bit for each kind that `operation` must be ordered after.
constexpr std::uint32_t rivals_of(Operation operation) {
  std::uint32_t rivals = 0;
  for (const Operation other :
       {Operation::read, Operation::write, Operation::atomic_read, Operation::atomic_write}) {
    if ((writes(operation) || writes(other)) && !(is_atomic(operation) && is_atomic(other))) {
      rivals |= 1U << kind_of(other);
    }
  }
  return rivals;
}

template <class Value>
std::uint64_t repeat_each(std::vector<Value>& values, std::size_t times) {
  std::vector<Value> repeated(values.size() * times);
  for (std::size_t index = 0; index < values.size(); ++index) {
    std::fill_n(&repeated[index * times], times, values[index]);
  }
  values.swap(repeated);
  return (values.size() - repeated.size()) * sizeof(Value);
}

}  // namespace

void RaceShadow::narrow_cells(Page& page, std::uint32_t shift) {
  const std::size_t times = std::size_t{1} << (page.cell_shift - shift);
  for (std::vector<Stamp>& stamps : page.stamps) memory_bytes_ += repeat_each(stamps, times);
  memory_bytes_ += repeat_each(page.released, times);
  page.cell_shift = shift;
}

void RaceShadow::add_row(Page& page, std::size_t kind) {
  if (page.depths == decltype(page.depths){}) memory_bytes_ += sizeof(Page);
  const std::size_t size = ++page.depths[kind] * page.cells();
  page.stamps[kind].reserve(size);
  page.stamps[kind].resize(size);
  memory_bytes_ += page.cells() * sizeof(Stamp);
}

/// Calls `visit(page, cell, offset, thread)`.
[[gnu::always_inline]] inline void RaceShadow::for_each_cell(const Batch& batch, Run run,
                                                             auto visit) {
  const std::uint64_t end = run.offset + (run.lanes * batch.lane_bytes);
  const std::uint64_t thread_bytes = batch.thread_per_lane ? batch.lane_bytes : end - run.offset;
  std::uint64_t thread_end = run.offset + thread_bytes;
  ThreadId thread = batch.thread_of(run.lane);
  for (std::uint64_t offset = run.offset; offset < end;) {
    Page& page = pages_[offset / page_bytes];
    const std::uint64_t stop = std::min(end, (offset | (page_bytes - 1)) + 1);
    const std::uint64_t edges =
        offset | stop | (batch.thread_per_lane ? thread_end | thread_bytes : 0);
    const auto shift = static_cast<std::uint32_t>(std::countr_zero(edges));
    if (shift < page.cell_shift) narrow_cells(page, shift);

    const std::uint64_t step = std::uint64_t{1} << page.cell_shift;
    for (std::size_t cell = offset % page_bytes >> page.cell_shift; offset < stop; ++cell) {
      visit(page, cell, offset, thread);
      offset += step;
      if (offset == thread_end) {
        thread_end += thread_bytes;
        ++thread;
      }
    }
  }
}

void RaceShadow::visit(Ordering& ordering, const Batch& batch, Run run,
                       std::vector<Conflict>& conflicts) {
  const std::size_t kind = kind_of(batch.operation);
  const std::uint32_t rivals = rivals_of(batch.operation);
  const auto check = [&](Page& page, std::size_t cell, std::uint64_t offset, ThreadId thread) {
    for (std::uint32_t left = rivals; left != 0; left &= left - 1) {
      const auto rival = static_cast<std::size_t>(std::countr_zero(left));
      for (std::size_t row = 0; row < page.depths[rival]; ++row) {
        const Stamp earlier = page.stamps[rival][(row * page.cells()) + cell];
        if (earlier.time() < floor_ || ordering.precedes(earlier, thread)) continue;
        conflicts.push_back({.offset = offset,
                             .bytes = std::uint64_t{1} << page.cell_shift,
                             .earlier = earlier,
                             .operation = static_cast<Operation>(rival),
                             .was_written = page.depths[plain_write] != 0 &&
                                            page.stamps[plain_write][cell].time() >= floor_});
      }
    }
    remember(ordering, page, kind, cell, Stamp(ordering.now(), thread, batch.site));
    if (kind == plain_write && !page.released.empty()) page.released[cell] = Signal::none;
  };
  for_each_cell(batch, run, check);
}

void RaceShadow::acquire(Ordering& ordering, const Batch& batch, Run run) {
  for_each_cell(batch, run, [&](Page& page, std::size_t cell, std::uint64_t, ThreadId thread) {
    if (!page.released.empty()) ordering.acquire(thread, page.released[cell]);
  });
}

void RaceShadow::release(Ordering& ordering, const Batch& batch, Run run, Signal signal,
                         bool replaces) {
  Signal before = Signal::none;
  Signal joined = signal;
  for_each_cell(batch, run, [&](Page& page, std::size_t cell, std::uint64_t, ThreadId) {
    if (page.released.empty()) {
      if (signal == Signal::none) return;
      page.released.resize(page.cells());
      memory_bytes_ += page.cells() * sizeof(Signal);
    }
    if (!replaces && page.released[cell] != before) {
      before = page.released[cell];
      joined = ordering.join(before, signal);
    }
    page.released[cell] = joined;
  });
}

}  // namespace accelscope::check::access
