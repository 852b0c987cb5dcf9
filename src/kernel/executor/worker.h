#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "check/access/checker.h"
#include "kernel/abi.h"
#include "kernel/executor/block.h"
#include "kernel/executor/launch.h"

namespace accelscope::kernel {

/// Thrown through device code to end a launch.
struct Stop {
  Outcome outcome;
};

/// What device code on one of the host's cores can ask of the executor. All of it is about the
/// block that is running.
class Worker {
 public:
  explicit Worker(Launch& launch);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  Worker(Worker&&) = delete;
  Worker& operator=(Worker&&) = delete;
  ~Worker();

  /// The calling thread's. Only device code may ask.
  static Worker& current() { return *running; }

  [[nodiscard]] Launch& launch() const { return launch_; }
  [[nodiscard]] Block& block() const { return *block_; }
  [[nodiscard]] BlockExtension* extension() const { return block_->extension.get(); }

  /// Whether the user asked for that tool, and this launch passes the filters.
  [[nodiscard]] bool wants(check::Tool tool) const { return launch_.wants(tool); }

  check::access::Checker& checker() {
    if (ordered_ != block_) enter_block();
    return checker_;
  }
  check::access::Ordering& ordering() { return checker().ordering(); }
  check::access::SiteId id_of(Site& site) { return launch_.program.id_of(site); }
  check::access::TargetId target_of(Allocation& allocation) {
    return allocation.launch == launch_number_ ? allocation.target : add_target(allocation);
  }
  /// The allocation, live or freed, that a pointer belongs to even if it has left it. May be null.
  [[nodiscard]] Allocation* owner_of(const void* root) const {
    return memory_.owner_of(reinterpret_cast<Address>(root));
  }

  /// On-chip memory for this block, all unwritten. Pointers into it work as any others do.
  Allocation& block_memory(std::string name, std::uint64_t bytes, check::Place declared);

  /// As `Checker::check`, against the owner of `root`. It fills in the batch's site.
  std::span<const std::uint8_t> check(Site& site, const void* root, check::access::Batch batch);
  /// Accesses that start below the limit need no call of `access`.
  [[nodiscard]] Bounds bounds(const void* root, std::uint64_t bytes, std::uint32_t alignment,
                              bool writes) const;
  /// True if the access is plainly right, and the checkers have taken note of it.
  bool passes(const Site& site, const void* root, Address address, std::uint64_t bytes) {
    using check::access::Operation;
    const auto operation = static_cast<Operation>(site.operation);
    // Another core may be giving the site its number.
    const std::uint32_t id = __atomic_load_n(&site.id, __ATOMIC_RELAXED);
    if (ordered_ != block_ || id == 0 || is_atomic(operation) ||
        (site.flags & Site::is_volatile) != 0 || bytes != site.alignment) {
      return false;
    }
    Recent& recent = recent_[id % recent_.size()];
    if (recent.root != root || address - recent.spot.start >= recent.spot.bytes) {
      const Allocation* owner = owner_of(root);
      if (owner == nullptr || owner->launch != launch_number_) return false;
      recent = {root, checker_.spot_at(owner->target, address)};
    }
    return checker_.passes(recent.spot, id, operation == Operation::write, address, site.alignment,
                           block_->state().thread);
  }
  /// Where any other access may go ahead, or else where it does no harm.
  void* access(Site& site, const void* root, void* address, std::uint64_t bytes,
               std::uint64_t value);
  /// Reports the access unless it may go ahead. `value` is what a store writes, and may be null.
  bool admits(Site& site, const void* root, Address address, std::uint64_t bytes,
              const std::uint64_t* value);
  /// Reports an access that has left a local variable.
  void leave_local(Site& site, const Variable& variable, std::int64_t offset, std::uint64_t bytes);

  /// Zeroes, which nothing else uses.
  void* scratch() { return (scratch_ = {}).data(); }

  /// Locals of functions that were not inlined, whose addresses get about.
  void push_local(const Variable& variable, const void* address);
  void pop_locals(std::uint32_t count);

  /// For what the checkers cannot see. The kernel and the place are filled in. Repeats are counted.
  void report(Site& site, check::Fault fault);
  /// Gives the sink the violations that are new, and with `is_last` the final counts.
  void publish(bool is_last = false);

  /// Ends the launch if no block has ended within the time limit. `site` may be null.
  void check_time(Site* site);
  /// Ends it if device code has used up the stack.
  void check_stack(Site& site);

  // For the blocks.
  void switch_to(Block& block) { block_ = &block; }
  void renew(Allocation& allocation);
  void pass_barrier() {
    if (options_.racecheck) ordering().block_barrier();
  }
  void pass_warp_barrier(std::uint32_t warp, std::uint32_t lanes) {
    if (options_.racecheck) ordering().warp_barrier(warp, lanes);
  }
  void count_step() {
    if (++steps_ % 1024 == 0) check_time(nullptr);
  }
  void end_block();

 private:
  /// An instruction tends to come back to where it last was.
  struct Recent {
    const void* root = nullptr;
    check::access::Checker::Spot spot;
  };

  struct Local {
    const Variable* variable;
    Address address;
  };

  [[nodiscard]] Local local_at(Address address, const Allocation* owner) const;
  check::access::TargetId add_target(Allocation& allocation);
  void enter_block();

  [[gnu::tls_model("initial-exec")]] static thread_local constinit Worker* running;

  Launch& launch_;
  const Memory& memory_;
  std::uint64_t launch_number_;
  check::access::CheckerOptions options_;
  check::access::Checker checker_;
  Block* block_ = nullptr;
  /// The block that the ordering is about. Bounds alone need none until they fail.
  Block* ordered_ = nullptr;
  std::uint64_t steps_ = 0;
  bool has_ended_block_ = true;
  bool has_fenced_ = false;
  std::chrono::nanoseconds last_progress_{};
  Address stack_top_ = 0;
  Address stack_limit_ = 0;

  std::array<Recent, 64> recent_;
  std::vector<const Allocation*> allocations_{nullptr};  ///< By target.
  std::unordered_map<const Allocation*, check::access::TargetId> targets_;
  std::unordered_map<const Variable*, Allocation> local_stand_ins_;
  std::vector<Local> stack_locals_;
  std::vector<std::optional<check::Fault>> published_;  ///< By violation. Some are not shown.
  /// Where a refused access goes. Wider ones are calls, which are skipped.
  alignas(widest_access) std::array<std::byte, widest_access> scratch_{};
};

}  // namespace accelscope::kernel
