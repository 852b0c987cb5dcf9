#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "memory/mended_peak.h"
#include "memory/pool_ledger.h"
#include "memory/summary.h"
#include "symbols/origins.h"
#include "trace/process.h"

namespace accelscope::memory {

/// Finds the stretches in which a tensor takes room while no operator needs it, and works out how
/// high each pool's peak would be if one line's stretches of one kind were gone.
class Waste {
 public:
  /// It does nothing unless the process recorded its operators' uses.
  Waste(const trace::ProcessInfo& process, const symbols::Origins* origins);

  void apply(std::span<const trace::Event> events);

  /// The live blocks of a checkpoint take room, but nothing is known of their uses.
  void adopt(PoolId id, const PoolLedger& ledger);

  /// After the last event.
  void finish();

  void add_to(ProcessSummary& summary) const;

 private:
  friend struct Carrier;

  /// A stretch, as the evidence for a finding.
  struct Example {
    std::uint64_t high_bytes = 0;  ///< The most that the pool held during it.
    std::uint64_t size = 0;
    std::uint64_t operators = 0;
    StackId allocated = StackId::none;
    StackId from = StackId::none;
    std::optional<StackId> until;
  };

  /// The blocks from one line of the user's.
  struct Source {
    MendedPeak peak;
    std::array<Example, stretch_kinds> examples;
    std::array<std::uint64_t, stretch_kinds> counts{};
  };

  struct Tensor {
    std::uint64_t size = 0;
    std::uint64_t birth = 0;  ///< The pool's count of allocations, with this one.
    StackId allocated = StackId::none;
    Source* source = nullptr;
    std::optional<StackId> last_use;
    std::uint64_t last_operator = 0;
    std::uint32_t users = 0;  ///< Running operators. With none, it is in a stretch.
    // When the stretch began.
    MendedPeak::Mark mark;
    std::uint64_t instant = 0;
    std::uint64_t allocations = 0;
    std::uint64_t operators = 0;
  };

  struct Tensors {
    trace::PoolInfo info;
    std::map<Address, Tensor> live;
    std::map<symbols::Origins::LineKey, Source> sources;
    Levels levels;
    std::uint64_t bytes = 0;
    std::uint64_t allocations = 0;
    StackId peak_stack = StackId::none;
  };

  struct Operand {
    Tensors* pool;
    Address address;
    std::uint64_t birth;
  };

  struct Operator {
    std::uint64_t number = 0;
    StackId stack = StackId::none;
    bool reads = false;  ///< If not, what it makes is only initialised, and has yet to be used.
    std::vector<Operand> operands;
  };

  void apply(const trace::Event& event);
  void allocate(Tensors& pool, const trace::Event& event);
  void release(Tensors& pool, Address address, std::uint64_t bytes, StackId by);
  void use(Tensors& pool, Operator& user, Address address);
  void end_operator(std::uint32_t thread);
  void begin_stretch(Tensors& pool, Tensor& tensor) const;
  void end_stretch(Tensors& pool, Tensor& tensor, std::optional<Stretch> kind,
                   std::optional<StackId> until) const;
  void forget_all(bool never_used_again);
  [[nodiscard]] Finding describe(const Tensors& pool, const Source& source, Stretch kind) const;

  const symbols::Origins* origins_;
  std::map<PoolId, Tensors> pools_;
  std::unordered_map<std::uint32_t, Operator> running_;  ///< By thread.
  std::uint64_t operators_ = 0;
  bool exited_;
  bool ended_ = false;
  bool any_use_ = false;
  bool compiled_ = false;
};

}  // namespace accelscope::memory
