#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "check/address_map.h"
#include "check/guarded_blocks.h"

namespace accelscope::check {

/// One end of a copy or a fill.
struct Side {
  Range range;
  bool on_device = false;  ///< The call says so. Otherwise it may be any memory of the host's.
  bool dense = true;       ///< Or else it is rows with gaps between them.
};

struct Transfer {
  std::optional<Side> to;
  std::optional<Side> from;  ///< A fill has none, nor has a copy from an array.
  bool is_fill = false;
};

/// A word among a kernel's arguments that may be a pointer.
struct Slot {
  Address value = 0;
  std::int32_t argument = -1;
  bool is_pointer = false;  ///< Or else it may as well be padding in a structure.

  bool operator==(const Slot&) const = default;
};

/// For a launch's memory that has no address. Each returns whether it checked anything.
class LaunchWatcher {
 public:
  LaunchWatcher() = default;
  LaunchWatcher(const LaunchWatcher&) = delete;
  LaunchWatcher& operator=(const LaunchWatcher&) = delete;
  LaunchWatcher(LaunchWatcher&&) = delete;
  LaunchWatcher& operator=(LaunchWatcher&&) = delete;
  virtual ~LaunchWatcher() = default;

  virtual bool check_arguments(const Launch& launch) = 0;

  /// `unverified` counts the launches so far that nothing was verified after.
  virtual bool before_launch(std::uint64_t unverified) = 0;
  virtual bool after_launch(const Launch& launch) = 0;
};

struct LaunchRequest {
  std::string_view kernel;
  std::uint64_t stream = 0;
  std::string_view cannot_wait;  ///< Why the host must not wait for it, if it must not.
  std::optional<std::vector<Slot>> slots;
  std::optional<LaunchScope> scope;  ///< Where the vendor's launches say what they touch.
  LaunchWatcher* watcher = nullptr;
};

/// All checks on the memory of one vendor's devices that is known by address. The program's calls
/// take turns here, so that a change in a guard zone has one kernel to blame.
class DeviceChecks {
 public:
  /// Pinned host memory is kept like one more device.
  static constexpr std::int32_t host_device = -1;

  /// `pool` is the name of the devices' own.
  DeviceChecks(Sink& sink, std::string pool) : sink_(sink), pool_(std::move(pool)) {}

  // What the program has, as it sees it.

  void name_pool(PoolId pool, std::string_view name);

  /// `driver` may be null.
  void add_block(Block block, Driver* driver);

  /// Before the real call, so that no other thread can have the address yet. That call may fail,
  /// so the driver is asked before any use is blamed. `device` is a guess.
  void free_block(std::int32_t device, Address start, Source source, StackId stack);
  void map(std::int32_t device, Range range);
  void unmap(std::int32_t device, Range range);
  void protect(std::int32_t device, Address start, std::optional<std::uint64_t> bytes,
               Permission permission);

  // The program's calls.

  /// Makes the real call with at least `padding` on each side, and says what came of it.
  using Allocate = std::function<Status(std::uint64_t padding, Layout& made)>;
  /// Makes the real call: now, or `later`, when the block leaves the quarantine.
  using Free = std::function<Status(Address, bool later)>;

  /// Sets `out` to the program's address if it succeeds.
  Status allocate(Driver& driver, const Allocate& real, Address& out, bool host_writes = false);

  /// Nothing if the driver would have refused: the block was freed before, or starts elsewhere.
  std::optional<Status> free(Driver& driver, Address address, const Free& real);

  /// The layout of the guarded block that `address` lies in.
  std::optional<Layout> layout_at(Address address);

  /// Stops guarding it. `why` ends a sentence in the report.
  std::optional<Layout> stand_aside(Address address, std::string_view why);

  /// Before a call that frees it in a way of its own.
  std::optional<Layout> give_up(Address address);

  std::uint64_t hidden_bytes(Driver& driver);

  /// Before the real call. False if it is bad, and only a guard zone or the quarantine would let
  /// the driver accept it.
  bool check(Driver& driver, const Transfer& transfer);

  struct Launched {
    Status status = 0;
    Status waited = 0;  ///< The failure that the program's next wait would have been told of.
  };

  Launched launch(Driver& driver, LaunchRequest request, const std::function<Status()>& real);

  /// For work that may touch any block, and is no launch.
  void note_unseen_work();

  void set_capturing(std::uint64_t stream, bool capturing);

  /// PyTorch's pool would have kept what is allocated during a capture, for the graph's replays.
  void stand_in_for_pool() { stands_in_for_pool_ = true; }

  /// Around a call that may destroy a context, and all of `device`'s blocks with it.
  void before_reset(Driver& driver);
  enum class Blocks : std::uint8_t { gone, perhaps_gone };
  void after_reset(Blocks blocks, std::int32_t device,
                   std::optional<std::uint64_t> context = std::nullopt);

  /// At exit. `driver` may be null.
  void finish(Driver* driver);

 private:
  struct Context {
    GuardedBlocks guarded;
    std::int32_t device = 0;
    bool has_work_in_flight = false;
  };

  struct Found {
    Context* context = nullptr;
    GuardedBlocks::Entry* entry = nullptr;
  };

  Context& context_of(Driver& driver);
  Found find(Address address, const Context* preferred = nullptr);
  Found find_on(std::int32_t device, Address address);
  [[nodiscard]] BufferFacts facts_of(const Block& block) const;
  void report_unused(const AddressMap::Freed& freed);
  Status allocate_in_capture(Driver& driver, const Allocate& real, Address& out);
  std::optional<Fault> judge(Driver& driver, const Side& side, Permission needed, const Deed& deed);
  std::optional<Fault> judge_stray(Driver& driver, const Side& side, const Verdict& verdict,
                                   const Deed& deed);
  void follow_contents(Driver& driver, const Transfer& transfer);
  void check_arguments(Driver& driver, const Launch& launch, LaunchRequest& request);
  void describe(std::int32_t device, const LaunchScope& scope);
  Launched launch_guarded(Driver& driver, const Launch& launch, const LaunchRequest& request,
                          const std::function<Status()>& real, Depth depth);
  void report_stop(const Launch& launch, std::int32_t device, Driver::Wait wait);
  void report_dangling(Context& context, const Launch& launch, const LaunchRequest& request,
                       const std::set<Address>& written);

  Sink& sink_;
  std::string pool_;
  std::atomic<bool> stands_in_for_pool_{false};
  std::recursive_mutex turn_;
  AddressMap map_;
  std::map<PoolId, std::string> pool_names_;
  std::map<std::uint64_t, Context> contexts_;
  std::set<std::uint64_t> capturing_;
  std::set<Address> kept_for_graphs_;
  std::set<std::string, std::less<>> late_kernels_;
  std::uint64_t launches_ = 0;
  std::uint64_t unverified_ = 0;
  std::uint64_t guards_ = 0;
  bool finished_ = false;
};

}  // namespace accelscope::check
