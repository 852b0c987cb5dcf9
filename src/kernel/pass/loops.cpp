// What keeps a kernel that waits, or never ends, from holding up the executor.

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "kernel/pass/polls.h"
#include "kernel/pass/roots.h"
#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

constexpr unsigned short_loop = 256;
constexpr std::uint32_t iterations_between_looks = 16'384;

void add_turn(Unit& unit, Instruction& before, const DebugLoc& where) {
  Builder builder(&before);
  builder.SetCurrentDebugLocation(where);
  unit.call(builder, wait_marker, builder.getInt64Ty(),
            {builder.getInt32(static_cast<std::uint32_t>(Wait::turn)), builder.getInt32(0),
             builder.getInt64(0), builder.getInt32(0)});
}

bool is_turn(const Instruction& instruction) {
  return is_call_of(instruction, wait_marker) &&
         cast<ConstantInt>(instruction.getOperand(0))
             ->equalsInt(static_cast<std::uint64_t>(Wait::turn));
}

/// A lock is tried again and again, and leaves memory as it was while it fails.
void note_change(Unit& unit, Instruction& write) {
  Builder builder(write.getNextNode());
  Value* state = unit.block_state(builder);
  Value* has_changed = builder.getInt32(1);
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(write)) {
    Value* old = isa<AtomicRMWInst>(write) ? &write : builder.CreateExtractValue(&write, 0);
    Value* given = write.getOperand(write.getNumOperands() - 1);
    const auto bits = [&](Value* value) {
      return builder.CreateBitOrPointerCast(
          value, builder.getIntNTy(static_cast<unsigned>(
                     unit.module.getDataLayout().getTypeSizeInBits(value->getType()))));
    };
    Value* differs = builder.CreateICmpNE(bits(old), bits(given));
    if (const auto* update = dyn_cast<AtomicRMWInst>(&write); update == nullptr) {
      differs = builder.CreateAnd(differs, builder.CreateExtractValue(&write, 1));
    } else if (update->getOperation() == AtomicRMWInst::Or) {
      differs = builder.CreateICmpNE(builder.CreateOr(old, given), old);
    } else if (update->getOperation() == AtomicRMWInst::Add) {
      differs = builder.CreateIsNotNull(given);
    } else if (update->getOperation() != AtomicRMWInst::Xchg) {
      differs = builder.getTrue();
    }
    LoadInst* before = builder.CreateLoad(
        builder.getInt32Ty(),
        builder.CreateConstGEP1_64(builder.getInt8Ty(), state, offsetof(BlockState, has_changed)));
    unit.mark(*before, own_metadata);
    has_changed = builder.CreateOr(before, builder.CreateZExt(differs, builder.getInt32Ty()));
  }
  unit.store_own(builder, has_changed, state, offsetof(BlockState, has_changed));
}

bool may_change_memory(const Instruction& each) {
  if (isa<CallInst>(each)) {
    return !is_call_of(each, wait_marker) && !is_call_of(each, return_marker) &&
           !is_call_of(each, copy_marker) && !is_call_of(each, refresh_marker) &&
           each.mayWriteToMemory();
  }
  return isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(each) && !each.hasMetadata(own_metadata);
}

/// A thread that comes back to the same turn can only have run the code of that turn's cycle.
void note_changes(Unit& unit, Function& thread) {
  std::vector<Instruction*> writes;
  for (auto cycle = scc_begin(&thread); !cycle.isAtEnd(); ++cycle) {
    const auto has_turn = [](const BasicBlock* block) { return any_of(*block, is_turn); };
    if (!cycle.hasCycle() || none_of(*cycle, has_turn)) continue;
    for (BasicBlock* block : *cycle) {
      for (Instruction& each : *block) {
        if (may_change_memory(each)) writes.push_back(&each);
      }
    }
  }
  for (Instruction* write : writes) note_change(unit, *write);
}

DebugLoc first_line_in(const BasicBlock& block) {
  for (const Instruction& each : block) {
    if (!isa<PHINode>(each) && each.getDebugLoc() && each.getDebugLoc().getLine() != 0)
      return each.getDebugLoc();
  }
  return {};
}

void look_at_clock(Unit& unit, BasicBlock& header, AllocaInst& fuel, const DebugLoc& where) {
  Builder builder(&header, header.getFirstInsertionPt());
  Value* left =
      builder.CreateSub(builder.CreateLoad(builder.getInt32Ty(), &fuel), builder.getInt32(1));
  builder.CreateStore(left, &fuel);
  Value* is_empty = builder.CreateIsNull(left);
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(is_empty, builder.GetInsertPoint(), false,
                                MDBuilder(unit.context).createUnlikelyBranchWeights()));
  unit.call(builder, "__accelscope_check_time", builder.getVoidTy(), {unit.site(where)});
  builder.CreateStore(builder.getInt32(iterations_between_looks), &fuel);
}

}  // namespace

void add_turns(Unit& unit, Function& thread) {
  const LoopInfo& loops = unit.fresh_analyses(thread).getResult<LoopAnalysis>(thread);
  MapVector<const Loop*, DebugLoc> spins;
  for (Instruction& each : instructions(thread)) {
    // With a turn at each volatile access, threads that count on lockstep get it.
    if (isa<LoadInst, StoreInst>(each) && each.isVolatile() &&
        !isa_and_nonnull<AllocaInst>(
            origin_of(getLoadStorePointerOperand(&each), unit.module.getDataLayout()).root)) {
      add_turn(unit, each, each.getDebugLoc());
    } else if (each.isAtomic() && !each.use_empty()) {
      for (const Loop* loop = loops.getLoopFor(each.getParent()); loop != nullptr;
           loop = loop->getParentLoop())
        spins.insert({loop, each.getDebugLoc()});
    }
  }
  // On the way back, so that an attempt that succeeds at once costs none.
  std::vector<std::tuple<BasicBlock*, BasicBlock*, DebugLoc>> edges;
  for (const auto& [loop, where] : spins) {
    SmallVector<BasicBlock*> latches;
    loop->getLoopLatches(latches);
    for (BasicBlock* latch : SetVector<BasicBlock*>(latches.begin(), latches.end()))
      edges.emplace_back(latch, loop->getHeader(), where);
  }
  for (const auto& [latch, header, where] : edges)
    add_turn(unit, *SplitBlockPredecessors(header, {latch}, "")->getTerminator(), where);
  note_changes(unit, thread);
}

void add_limits(Unit& unit, Function& function) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(function, back_edges);
  FunctionAnalysisManager& analyses = unit.fresh_analyses(function);
  MapVector<BasicBlock*, DebugLoc> headers;
  for (const auto& [latch, header] : back_edges) {
    const Loop* loop = analyses.getResult<LoopAnalysis>(function).getLoopFor(header);
    if (loop != nullptr && loop->getHeader() == header) {
      const unsigned most =
          analyses.getResult<ScalarEvolutionAnalysis>(function).getSmallConstantMaxTripCount(loop);
      if (most != 0 && most <= short_loop + 1) continue;
    }
    const DebugLoc where = first_line_in(*header);
    headers.insert(
        {const_cast<BasicBlock*>(header), where ? where : latch->getTerminator()->getDebugLoc()});
  }
  analyses.clear();

  Builder builder(&function.getEntryBlock(),
                  function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  AllocaInst* fuel = builder.CreateAlloca(builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(iterations_between_looks), fuel);
  for (const auto& [header, where] : headers) look_at_clock(unit, *header, *fuel, where);

  if (function.hasFnAttribute(recursive_attribute)) {
    const DISubprogram* source = function.getSubprogram();
    Constant* site = source != nullptr
                         ? unit.site(source->getFile(), source->getLine(), source->getName())
                         : unit.site(nullptr);
    unit.call(builder, "__accelscope_check_stack", builder.getVoidTy(), {site});
    // Or the optimiser turns it into a loop that never looks at the stack's depth.
    function.addFnAttr("disable-tail-calls", "true");
  }
}

}  // namespace accelscope::kernel::pass
