#include "kernel/ascendc/core.h"

#include <fmt/format.h>

#include "kernel/ascendc/host.h"
#include "kernel/ascendc/wording.h"

namespace accelscope::kernel::ascendc {
namespace {

using Route = Transfer::Route;

void run(const VectorJob& job) {
  const Opcode opcode = job.instruction.opcode;
  if (job.sweep.stretches.empty() && opcode != Opcode::gather_mask) return;
  if (opcode >= Opcode::gather) return run_gather(job);
  if (opcode >= Opcode::reduce_pairs) return run_reduction(job);
  if (opcode >= Opcode::compare) return run_selection(job);
  run_elementwise(job);
}

std::unique_ptr<BlockExtension> begin_core(Worker& worker) {
  return std::make_unique<Core>(worker);
}

/// One instruction can take as long as thousands of a loop's rounds, which is what the pass counts.
void keep_time(Worker& worker, Site& site, const Pipes& pipes) {
  if (pipes.instructions() % 64 == 0) worker.check_time(&site);
}

}  // namespace

const Dialect& dialect() {
  static constexpr Dialect ascend_c{.pool = device_pool,
                                    .sharers = 4,
                                    .name_of = name_of_party,
                                    .help_for = help_for,
                                    .begin_block = begin_core};
  return ascend_c;
}

void Core::issue(Site& site, Instruction instruction) {
  keep_time(worker_, site, pipes_);
  const Actor actor{site, Pipe::vector};
  Sweep sweep = sweep_of(instruction, mask_);
  if (instruction.opcode == Opcode::gather_mask && instruction.mode > 7)
    sweep.objection = fmt::format("pattern {}, where there are patterns 1 to 7", instruction.mode);
  for (const Local place : {instruction.result.place, instruction.first.place,
                            instruction.second.place, instruction.third}) {
    const ChipBuffer* buffer = memory_.find(place.buffer);
    if (buffer != nullptr && buffer->store != Store::ub)
      sweep.objection = "a vector operand outside UB";
  }
  if (!sweep.objection.empty()) return refuse(site, sweep.objection);
  if (instruction.opcode == Opcode::compare && instruction.lanes.form == Lanes::Form::count) {
    warn_of_lost_end(site, instruction.lanes.low * bytes_in(instruction.first.type), repeat_bytes,
                     "`Compare` takes whole repeats of 256 bytes: round the count up");
  }

  const bool is_synchronised = instruction.is_synchronised;
  announce(actor, instruction.result.place, true, is_synchronised);
  announce(actor, instruction.first.place, false, is_synchronised);
  announce(actor, instruction.second.place, instruction.opcode == Opcode::reduce_all,
           is_synchronised);
  announce(actor, instruction.third, false, is_synchronised);
  if (is_synchronised) pipes_.barrier(actor.pipe);
  pipes_.issue(actor.pipe, [job = VectorJob{actor, instruction, std::move(sweep), scale_, accesses_,
                                            vector_registers_}] { run(job); });
}

void Core::issue(Site& site, Transfer transfer) {
  keep_time(worker_, site, pipes_);
  if (const std::string objection = objection_to(transfer); !objection.empty())
    return refuse(site, objection);
  if (transfer.form == Transfer::Form::count) {
    warn_of_lost_end(
        site, transfer.burst_bytes, block_bytes,
        "`DataCopy` moves whole blocks of 32 bytes: round the count up, or use `DataCopyPad`");
    transfer.burst_bytes -= transfer.burst_bytes % block_bytes;
  }

  Pipe pipe = transfer.route == Route::in ? Pipe::mte2 : Pipe::mte3;
  if (transfer.route == Route::on_chip && memory_.at(site, transfer.to.buffer).store == Store::ub)
    pipe = Pipe::vector;
  const Actor actor{site, pipe};
  announce(actor, transfer.to, true, transfer.is_synchronised);
  announce(actor, transfer.from, false, transfer.is_synchronised);
  if (const Allocation* owner = worker_.owner_of(transfer.global.root))
    auto_sync_.before_instruction(actor, owner->buffer, transfer.route != Route::in);
  if (pipe == Pipe::vector && transfer.is_synchronised) pipes_.barrier(pipe);
  pipes_.issue(pipe, [this, actor, transfer, modes = modes_] {
    run_transfer(actor, transfer, modes, accesses_);
  });
}

void Core::announce(Actor actor, Local place, bool writes, bool is_synchronised) {
  const ChipBuffer* buffer = memory_.find(place.buffer);
  if (buffer == nullptr) return;
  check_held(actor, place, writes);
  if (is_synchronised) auto_sync_.before_instruction(actor, buffer->part().buffer, writes);
}

void Core::check_held(Actor actor, Local place, bool writes) {
  const ChipBuffer& buffer = memory_.at(actor.site, place.buffer);
  if (buffer.freed_at == nullptr) return;
  // It does harm only once the buffer is used again, and then racecheck says so.
  report(worker_, actor.site,
         {FindingKind::use_after_free,
          fmt::format("has pipe {} {} a tensor that it has given back to its queue",
                      name_of(actor.pipe), writes ? "write" : "read"),
          "call `FreeTensor` after the last use: the next `AllocTensor` waits only for what came "
          "before it",
          Severity::warning,
          {{"allocated", buffer.part().allocated}, {"freed", place_of(*buffer.freed_at)}}});
}

void Core::refuse(Site& site, const std::string& objection) {
  give_up(worker_, site,
          {FindingKind::out_of_bounds, "asks for " + objection,
           "the chip would cut the parameter short, or fault; split the work into several calls"});
}

void Core::warn_of_lost_end(Site& site, std::uint64_t bytes, std::uint64_t unit, const char* help) {
  if (bytes % unit == 0) return;
  report(worker_, site,
         {FindingKind::misaligned,
          fmt::format("gives a count of {} bytes, of which the last {} are left out", bytes,
                      bytes % unit),
          help, Severity::warning});
}

void Core::set(Register which, std::uint64_t value) {
  switch (which) {
    case Register::mask_low:
      mask_.low = value;
      break;
    case Register::mask_high:
      mask_.high = value;
      break;
    case Register::mask_counts:
      mask_.counts = value != 0;
      break;
    case Register::atomic:
      modes_.atomic = static_cast<Atomic>(value);
      break;
    case Register::atomic_type:
      modes_.atomic_type = static_cast<Type>(value);
      break;
    case Register::padding:
      modes_.padding = value;
      break;
    default:
      scale_ = reals_of(Type::f16, repeated(value, Type::f16, 2)).front();
  }
}

std::uint64_t Core::get(Site& site, Register which) {
  pipes_.order(Pipe::vector, {site, Pipe::scalar});
  if (which == Register::gathered) return vector_registers_.gathered;
  return which == Register::reduced ? vector_registers_.reduced : vector_registers_.reduced_index;
}

void* Core::element(Site& site, Local place, std::uint32_t bytes, std::uint32_t use) {
  const bool writes = (use & Use::writes) != 0;
  check_held({site, Pipe::scalar}, place, writes);
  if ((use & synchronised) != 0)
    auto_sync_.before_scalar(site, memory_.at(site, place.buffer).part().buffer, writes);
  return accesses_.element(site, place, bytes, use);
}

void Core::before_global_element(Site& site, const void* root, std::uint32_t use) {
  if (const Allocation* owner = worker_.owner_of(root))
    auto_sync_.before_scalar(site, owner->buffer, (use & Use::writes) != 0);
}

void Core::reset_pool(std::uint32_t pool) {
  pipes_.barrier(Pipe::all);
  memory_.reset_pool(pool);
  if (pool == 0) flags_.give_all_back();
}

void Core::meet_cores(Site& site, std::int64_t cores) {
  pipes_.barrier(Pipe::all);
  const auto blocks = static_cast<std::int64_t>(worker_.launch().shape.block_count());
  if (cores > blocks || blocks > vector_cores) {
    give_up(worker_, site,
            {FindingKind::deadlock,
             fmt::format("waits for ever in `SyncAll` for {} cores, of which {} run at once", cores,
                         std::min<std::int64_t>(blocks, vector_cores)),
             "launch as many blocks as wait for each other, and no more than the chip has cores"});
  }
  if (cores != blocks) {
    worker_.launch().reporter.note(
        "`SyncAll` for only some of a launch's cores is not supported; the launch was ended");
    throw Stop{Outcome::out_of_resources};
  }
}

void Core::end(Worker& worker) {
  pipes_.finish();
  flags_.report_unpaired();
  queues_.report_unpaired();
  // The next block may cut up the same memory in another way.
  worker.publish();
}

}  // namespace accelscope::kernel::ascendc
