#pragma once

#include "kernel/ascendc/accesses.h"
#include "kernel/ascendc/auto_sync.h"
#include "kernel/ascendc/flags.h"
#include "kernel/ascendc/polls.h"
#include "kernel/ascendc/queues.h"
#include "kernel/ascendc/transfers.h"
#include "kernel/ascendc/vector_unit.h"

namespace accelscope::kernel::ascendc {

const Dialect& dialect();

/// A vector core while it runs one block. Its functions are what the scalar pipe does for a call:
/// it settles all that depends on registers, and issues the instruction.
class Core final : public BlockExtension {
 public:
  explicit Core(Worker& worker) : worker_(worker) {}

  static Core& current() { return static_cast<Core&>(*Worker::current().extension()); }

  void issue(Site& site, Instruction instruction);
  void issue(Site& site, Transfer transfer);

  void set(Register which, std::uint64_t value);
  std::uint64_t get(Site& site, Register which);

  void* element(Site& site, Local place, std::uint32_t bytes, std::uint32_t use);
  void before_global_element(Site& site, const void* root, std::uint32_t use);

  void reset_pool(std::uint32_t pool);
  /// What `SyncAll` does before it waits for that many `cores`.
  void meet_cores(Site& site, std::int64_t cores);

  void end(Worker& worker) override;

  Pipes& pipes() { return pipes_; }
  Flags& flags() { return flags_; }
  Polls& polls() { return polls_; }
  ChipMemory& memory() { return memory_; }
  Queues& queues() { return queues_; }
  void refuse(Site& site, const std::string& objection);

 private:
  /// Of an operand that may be absent.
  void announce(Actor actor, Local place, bool writes, bool is_synchronised);
  void check_held(Actor actor, Local place, bool writes);
  void warn_of_lost_end(Site& site, std::uint64_t bytes, std::uint64_t unit, const char* help);

  Worker& worker_;
  Pipes pipes_{worker_};
  Flags flags_{worker_, pipes_};
  Polls polls_{worker_, pipes_};
  AutoSync auto_sync_{pipes_};
  ChipMemory memory_{worker_};
  Queues queues_{worker_, pipes_, memory_};
  Accesses accesses_{worker_, memory_};

  MaskRegister mask_;
  TransferModes modes_;
  double scale_ = 1;
  VectorRegisters vector_registers_;
};

}  // namespace accelscope::kernel::ascendc
