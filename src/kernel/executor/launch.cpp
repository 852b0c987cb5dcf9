#include "kernel/executor/launch.h"

#include <algorithm>
#include <memory>
#include <span>
#include <thread>

#include "kernel/executor/hangs.h"
#include "kernel/executor/worker.h"

namespace accelscope::kernel {
namespace {

/// About as many as the largest devices hold at once.
constexpr std::size_t most_resident_blocks = 4096;

/// Gives a core's blocks their turns. One runs to its end unless it has to wait for another, so
/// nearly always a single one is resident.
class Grid {
 public:
  explicit Grid(Worker& worker) : worker_(worker), launch_(worker.launch()) {}

  void run() {
    while (!resident_.empty() || admit()) {
      const Pass pass = give_turns();
      if (pass.has_ended_any || admit() || pass.has_moved) continue;
      if (pass.at_barrier != resident_.size() || ended_ != 0 || !has_admitted_all()) {
        report_deadlock(worker_, resident_, ended_, launch_.shape.block_count() - admitted_);
        throw Stop{Outcome::hang};
      }
      worker_.ordering().grid_barrier();
      for (const auto& block : resident_) block->leave_grid_barrier();
    }
  }

 private:
  struct Pass {
    bool has_ended_any = false;
    bool has_moved = false;
    std::size_t at_barrier = 0;
  };

  [[nodiscard]] bool has_admitted_all() const { return admitted_ == launch_.shape.block_count(); }

  bool admit() {
    if (resident_.size() == most_resident_blocks || launch_.outcome != Outcome::done) return false;
    const std::uint64_t id = launch_.is_on_one_core ? admitted_ : launch_.next_block++;
    if (id >= launch_.shape.block_count()) return false;
    ++admitted_;
    if (spare_.empty()) spare_.push_back(std::make_unique<Block>(worker_));
    resident_.push_back(std::move(spare_.back()));
    spare_.pop_back();
    resident_.back()->begin(id);
    return true;
  }

  Pass give_turns() {
    Pass pass;
    for (std::unique_ptr<Block>& block : resident_) {
      Block::Turn turn = block->run();
      pass.has_moved |= turn == Block::Turn::moved;
      // The oldest gets as much time as all the others, so that it ends within the time limit.
      for (std::size_t more = block == resident_.front() ? resident_.size() - 1 : 0;
           more != 0 && turn == Block::Turn::moved; --more) {
        turn = block->run();
      }
      pass.at_barrier += turn == Block::Turn::at_grid_barrier ? 1 : 0;
      if (turn != Block::Turn::ended) continue;
      pass.has_ended_any = true;
      ++ended_;
      spare_.push_back(std::move(block));
    }
    if (pass.has_ended_any) std::erase(resident_, nullptr);
    return pass;
  }

  Worker& worker_;
  Launch& launch_;
  std::vector<std::unique_ptr<Block>> resident_;
  std::vector<std::unique_ptr<Block>> spare_;
  std::uint64_t admitted_ = 0;
  std::uint64_t ended_ = 0;
};

void work(Launch& launch) {
  Worker worker(launch);
  // Its blocks own memory that the worker's last findings may name.
  Grid grid(worker);
  try {
    grid.run();
  } catch (const Stop& stop) {
    launch.outcome = stop.outcome;
  } catch (const std::exception& error) {
    launch.reporter.note(
        fmt::format("a launch of {} was given up: {}", launch.record.kernel, error.what()));
    launch.outcome = Outcome::out_of_resources;
  }
  worker.publish(true);
}

/// The checkers' shadows belong to one core, and so does the proof that blocks wait for ever.
std::uint64_t cores_for(const Launch& launch) {
  const check::Sink& sink = launch.reporter.sink();
  if (sink.settings().kernel_cores == 1 || sink.wants(check::Tool::initcheck) ||
      sink.wants(check::Tool::racecheck) || launch.dialect.begin_block != nullptr) {
    return 1;
  }
  for (const Point& point : std::span(launch.kernel.points, launch.kernel.point_count)) {
    if (point.wait == Wait::turn || point.wait == Wait::grid_barrier) return 1;
  }
  return std::min<std::uint64_t>(sink.settings().kernel_cores, launch.shape.block_count());
}

const char* why_not_whole(Outcome outcome) {
  constexpr std::array reasons{"", "until an assertion failed", "until it trapped", "until it hung",
                               "until it ran out of resources"};
  return reasons.at(static_cast<std::size_t>(outcome));
}

}  // namespace

Outcome run(Launch& launch) {
  const auto [width, height, depth] = launch.shape.threads;
  launch.thread_indices.reserve(launch.shape.thread_count());
  for (std::uint32_t z = 0; z < depth; ++z) {
    for (std::uint32_t y = 0; y < height; ++y) {
      for (std::uint32_t x = 0; x < width; ++x) launch.thread_indices.push_back({x, y, z});
    }
  }

  const std::uint64_t cores = cores_for(launch);
  launch.is_on_one_core = cores <= 1;
  {
    std::vector<std::jthread> others;
    for (std::uint64_t core = 1; core < cores; ++core) others.emplace_back(work, std::ref(launch));
    work(launch);
  }

  using check::Tool;
  if (launch.record.selected) {
    const bool sees_accesses = launch.wants(Tool::memcheck) || launch.wants(Tool::initcheck) ||
                               launch.wants(Tool::racecheck);
    launch.reporter.sink().end_launch(
        launch.record, sees_accesses ? check::by_accesses : check::unchecked,
        sees_accesses ? why_not_whole(launch.outcome) : "but for their synchronisation");
  }
  return launch.outcome;
}

}  // namespace accelscope::kernel
