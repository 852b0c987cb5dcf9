#include "kernel/executor/block.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "kernel/executor/collectives.h"
#include "kernel/executor/hangs.h"
#include "kernel/executor/worker.h"

namespace accelscope::kernel {
namespace {

using check::access::warp_threads;

/// A block whose threads keep taking turns lets the others run after so many rounds.
constexpr std::uint32_t rounds_in_turn = 1024;
/// By then a spin has settled into its cycle.
constexpr std::uint32_t round_of_snapshot = 32;

constexpr bool is_gone(Wait wait) { return wait == Wait::ended || wait == Wait::returned; }

}  // namespace

Block::Block(Worker& worker)
    : worker_(worker),
      kernel_(worker.launch().kernel),
      threads_(worker.launch().shape.thread_count()),
      points_(threads_),
      spills_(std::size_t{threads_} * kernel_.spill_bytes),
      shared_(kernel_.shared_slots) {
  const Launch& launch = worker.launch();
  const bool has_waits = kernel_.point_count > first_waiting_point;
  if (has_waits) exchanges_.resize(threads_);
  state_ = {.threads = launch.shape.threads,
            .blocks = launch.shape.blocks,
            .arguments = launch.arguments,
            .thread_indices = launch.thread_indices.data(),
            .points = points_.data(),
            .exchanges = exchanges_.data(),
            .spills = spills_.data(),
            .shared = shared_.data()};
  if (kernel_.local_bytes != 0) {
    const std::uint64_t frames = has_waits ? threads_ : 1;
    state_.locals = allocate(frames * kernel_.local_bytes, Space::locals).data();
  }

  // All `extern __shared__` arrays start at the same address.
  Allocation* dynamic = nullptr;
  for (const Variable* variable : std::span(kernel_.variables, kernel_.variable_count)) {
    if (variable->kind == Variable::Kind::local) break;
    const bool is_dynamic = variable->kind == Variable::Kind::dynamic;
    Allocation* memory = is_dynamic ? dynamic : nullptr;
    if (memory == nullptr) {
      memory = &allocate(is_dynamic ? launch.shape.dynamic_bytes : variable->bytes, Space::block);
      memory->name = name_of(*variable);
      memory->allocated = place_of(*variable->declared);
      variables_.push_back(memory);
    }
    if (is_dynamic) dynamic = memory;
    shared_[variable->index] = memory->data();
  }
}

Block::~Block() {
  extension.reset();
  for (Allocation* each : owned_) worker_.launch().memory.give_back(*each);
}

Allocation& Block::allocate(std::uint64_t bytes, Space space) {
  Allocation* made = worker_.launch().memory.allocate(bytes, space);
  if (made == nullptr) throw std::bad_alloc();
  // What a kernel reads there by mistake must not depend on an earlier launch.
  std::memset(made->data(), 0, bytes);
  return *owned_.emplace_back(made);
}

Allocation& Block::take_memory(std::string name, std::uint64_t bytes, check::Place declared) {
  const auto spare = extras_.begin() + static_cast<std::ptrdiff_t>(taken_);
  const auto same = std::find_if(spare, extras_.end(), [&](const Allocation* each) {
    return each->buffer.size == bytes && each->name == name &&
           each->allocated.lines == declared.lines;
  });
  if (same != extras_.end()) {
    std::iter_swap(spare, same);
  } else {
    Allocation& made = **extras_.insert(spare, &allocate(bytes, Space::block));
    made.name = std::move(name);
    made.allocated = std::move(declared);
  }
  Allocation& taken = *extras_[taken_++];
  worker_.renew(taken);
  return taken;
}

void Block::begin(std::uint64_t id) {
  const Launch& launch = worker_.launch();
  id_ = static_cast<check::access::BlockId>(id);
  const std::uint64_t row = id / state_.blocks[0];
  state_.index = {static_cast<std::uint32_t>(id % state_.blocks[0]),
                  static_cast<std::uint32_t>(row % state_.blocks[1]),
                  static_cast<std::uint32_t>(row / state_.blocks[1])};
  state_.has_fenced = 0;
  if (!exchanges_.empty()) std::ranges::fill(points_, 0);
  are_all_ready_ = true;
  converges_ = true;
  taken_ = 0;
  worker_.switch_to(*this);
  for (Allocation* each : variables_) worker_.renew(*each);
  if (launch.dialect.begin_block != nullptr) extension = launch.dialect.begin_block(worker_);
}

Block::Turn Block::end() {
  if (extension) extension->end(worker_);
  extension.reset();
  worker_.end_block();
  return Turn::ended;
}

bool Block::is_uniform() const {
  return std::memcmp(points_.data(), points_.data() + 1, (threads_ - 1) * sizeof points_[0]) == 0;
}

Block::Lanes Block::lanes_of(std::uint32_t warp) const {
  const std::uint32_t lanes = threads_ - (warp * warp_threads);
  return lanes >= warp_threads ? ~Lanes{0} : (Lanes{1} << lanes) - 1;
}

void Block::make_all_ready() {
  are_all_ready_ = is_uniform();
  for (std::uint32_t thread = 0; !are_all_ready_ && thread < threads_; ++thread) {
    if (!is_gone(wait_of(thread))) ready_[thread / warp_threads] |= 1U << (thread % warp_threads);
  }
}

void Block::leave_grid_barrier() {
  is_at_grid_barrier_ = false;
  make_all_ready();
}

Block::Turn Block::run() {
  if (is_at_grid_barrier_) return Turn::at_grid_barrier;
  worker_.switch_to(*this);
  if (exchanges_.empty()) {
    kernel_.points[0].region(&state_, 0, threads_);
    return end();
  }

  is_snapshot_of_start_ = points_[0] != 0;
  state_.has_changed = 1;
  if (is_snapshot_of_start_) take_snapshot();
  for (std::uint32_t round = 0;;) {
    worker_.count_step();
    if (are_all_ready_ && run_together()) continue;
    const std::optional<Turn> turn = run_warps() ? end_round(++round) : meet_in_block();
    if (turn) return *turn;
  }
}

/// True if all have met at a barrier, and are ready again.
bool Block::run_together() {
  kernel_.points[points_[0]].region(&state_, 0, threads_);
  are_all_ready_ = wait_of(0) == Wait::block_barrier && is_uniform();
  if (are_all_ready_) worker_.pass_barrier();
  return are_all_ready_;
}

/// True if any thread is ready for another round.
bool Block::run_warps() {
  if (is_gone(wait_of(0)) && is_uniform()) return false;
  Lanes any = 0;
  for (std::uint32_t warp = 0; warp * warp_threads < threads_; ++warp) {
    Lanes lanes = std::exchange(ready_[warp], 0);
    do {
      worker_.count_step();
      run_lanes(warp, lanes);
      lanes = meet_in_warp(warp, false);
    } while (lanes != 0);
    ready_[warp] = lanes_in_turn(warp, Wait::turn);
    any |= ready_[warp];
  }
  return any != 0;
}

/// The lanes at a `turn` or an `active_mask`, whichever is asked for, that may go on now.
Block::Lanes Block::lanes_in_turn(std::uint32_t warp, Wait wait) const {
  const std::uint32_t first = warp * warp_threads;
  std::uint16_t earliest = UINT16_MAX;
  Lanes lanes = 0;
  for (std::uint32_t thread = first; thread < std::min(first + warp_threads, threads_); ++thread) {
    const Wait own = wait_of(thread);
    if (own != Wait::turn && own != Wait::active_mask) continue;
    if (converges_ && points_[thread] > earliest) continue;
    if (converges_ && points_[thread] < earliest) lanes = 0;
    earliest = points_[thread];
    if (own == wait) lanes |= 1U << (thread - first);
  }
  return lanes;
}

void Block::run_lanes(std::uint32_t warp, Lanes lanes) {
  const std::uint32_t base = warp * warp_threads;
  while (lanes != 0) {
    const std::uint32_t first = base + std::countr_zero(lanes);
    std::uint32_t end = first;
    do {
      lanes &= lanes - 1;
      ++end;
    } while (lanes != 0 && base + std::countr_zero(lanes) == end && points_[end] == points_[first]);
    kernel_.points[points_[first]].region(&state_, first, end);
  }
}

/// Completes the warp's collectives whose lanes have all come, and returns those lanes. By force,
/// it reports the first that cannot be completed, and completes it all the same.
Block::Lanes Block::meet_in_warp(std::uint32_t warp, bool by_force) {
  const std::uint32_t first = warp * warp_threads;
  const std::uint32_t count = std::min(warp_threads, threads_ - first);
  Lanes gone = ~lanes_of(warp);
  Lanes waiting = 0;
  for (std::uint32_t lane = 0; lane < count; ++lane) {
    const Wait wait = wait_of(first + lane);
    if (is_gone(wait)) gone |= 1U << lane;
    if (wait >= Wait::warp_barrier) waiting |= 1U << lane;
  }

  const std::span exchanges(&exchanges_[first], count);
  Lanes released = 0;
  while (waiting != 0) {
    const auto leader = static_cast<std::uint32_t>(std::countr_zero(waiting));
    const Wait wait = wait_of(first + leader);
    const Lanes mask = exchanges[leader].mask;
    Lanes met = 0;
    for (Lanes left = waiting; left != 0; left &= left - 1) {
      const auto lane = static_cast<std::uint32_t>(std::countr_zero(left));
      if (wait_of(first + lane) == wait && exchanges[lane].mask == mask) met |= 1U << lane;
    }
    waiting &= ~met;
    const Lanes absent = mask & ~met & ~gone;
    if (absent != 0 && !by_force) continue;
    if (absent != 0) report_absent_lanes(worker_, first + leader, mask, absent);
    if ((met & ~mask) != 0) report_unnamed_lanes(worker_, first, mask, met & ~mask);
    // Lanes that have left stay unordered with the others. Those that never were do not count.
    worker_.pass_warp_barrier(warp, met | ~lanes_of(warp));
    complete(wait, met, exchanges);
    released |= met;
    if (by_force) break;
  }
  return released != 0 ? released : count_active_lanes(warp);
}

/// Tells the lanes at one `active_mask` of each other, and returns them.
Block::Lanes Block::count_active_lanes(std::uint32_t warp) {
  const std::uint32_t first = warp * warp_threads;
  const Lanes asking = lanes_in_turn(warp, Wait::active_mask);
  Lanes met = 0;
  for (Lanes left = asking; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    if (points_[first + lane] == points_[first + std::countr_zero(asking)]) met |= 1U << lane;
  }
  complete(Wait::active_mask, met, std::span(exchanges_).subspan(first));
  return met;
}

/// No thread can go on by itself.
std::optional<Block::Turn> Block::meet_in_block() {
  bool is_alive = false;
  bool wants_grid = true;
  const std::uint32_t distinct = is_uniform() ? 1 : threads_;
  for (std::uint32_t thread = 0; thread < distinct; ++thread) {
    const Wait wait = wait_of(thread);
    if (wait >= Wait::warp_barrier) {
      ready_[thread / warp_threads] = meet_in_warp(thread / warp_threads, true);
      return std::nullopt;
    }
    is_alive |= !is_gone(wait);
    wants_grid &= is_gone(wait) || wait == Wait::grid_barrier;
  }
  if (!is_alive) return end();
  if (distinct != 1) report_divergence(worker_);
  pass_block_barrier();
  if (wants_grid) {
    is_at_grid_barrier_ = true;
    // What it did on its way here may be what another block is waiting for.
    return Turn::moved;
  }
  make_all_ready();
  return std::nullopt;
}

void Block::pass_block_barrier() {
  worker_.pass_barrier();
  std::uint64_t count = 0;
  for (std::uint32_t thread = 0; thread < threads_; ++thread) {
    if (wait_of(thread) == Wait::block_count && exchanges_[thread].value != 0) ++count;
  }
  for (Exchange& exchange : exchanges_) exchange.value = count;
}

void Block::take_snapshot() {
  snapshot_.points = points_;
  snapshot_.spills = spills_;
  state_.has_changed = 0;
}

std::optional<Block::Turn> Block::end_round(std::uint32_t round) {
  const bool has_come_back =
      state_.has_changed == 0 && snapshot_.points == points_ && snapshot_.spills == spills_;
  if (has_come_back || round == rounds_in_turn) {
    if (!std::exchange(converges_, false))
      return has_come_back && is_snapshot_of_start_ ? Turn::stuck : Turn::moved;
    for (std::uint32_t warp = 0; warp * warp_threads < threads_; ++warp)
      ready_[warp] = lanes_in_turn(warp, Wait::turn);
    return Turn::moved;
  }
  if (round == round_of_snapshot) {
    take_snapshot();
    is_snapshot_of_start_ = false;
  }
  return std::nullopt;
}

}  // namespace accelscope::kernel
