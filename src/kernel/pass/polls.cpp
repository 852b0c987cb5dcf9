#include "kernel/pass/polls.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>

#include "kernel/pass/roots.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

/// 0 unless `access` is a plain one, of one number that may be in GM.
std::uint32_t flag_bytes(Instruction& access, const DataLayout& layout) {
  if (!isa<LoadInst, StoreInst>(access) || access.isAtomic() || access.hasMetadata(own_metadata))
    return 0;
  const Value* root = origin_of(getLoadStorePointerOperand(&access), layout).root;
  const auto* made = dyn_cast_or_null<Instruction>(root);
  if (made != nullptr && (isa<AllocaInst>(made) || made->hasMetadata(argument_metadata))) return 0;
  Type* type = getLoadStoreType(&access);
  const std::uint64_t bytes = layout.getTypeStoreSize(type);
  const bool is_number = type->isIntegerTy() || type->isFloatingPointTy();
  return is_number && bytes <= 8 ? static_cast<std::uint32_t>(bytes) : 0;
}

/// Adds the loads of `loop` that its ways out are computed from.
void add_deciding_loads(const Loop& loop, SetVector<LoadInst*>& loads) {
  SmallVector<BasicBlock*> exiting;
  loop.getExitingBlocks(exiting);
  SetVector<Instruction*> reached;
  for (BasicBlock* block : exiting) reached.insert(block->getTerminator());
  for (std::size_t next = 0; next < reached.size(); ++next) {
    Instruction* each = reached[next];
    if (auto* load = dyn_cast<LoadInst>(each)) loads.insert(load);
    if (isa<LoadInst, CallInst>(each)) continue;
    for (Value* operand : each->operands()) {
      auto* source = dyn_cast<Instruction>(operand);
      if (source != nullptr && loop.contains(source)) reached.insert(source);
    }
  }
}

}  // namespace

void mark_polls(Unit& unit, Function& thread) {
  SmallVector<Instruction*> markers;
  for (Instruction& each : instructions(thread)) {
    if (is_call_of(each, refresh_marker)) markers.push_back(&each);
  }
  if (markers.empty()) return;
  const LoopInfo& loops = unit.fresh_analyses(thread).getResult<LoopAnalysis>(thread);
  SetVector<LoadInst*> polls;
  for (Instruction* marker : markers) {
    for (const Loop* loop = loops.getLoopFor(marker->getParent()); loop != nullptr;
         loop = loop->getParentLoop())
      add_deciding_loads(*loop, polls);
    marker->eraseFromParent();
  }
  const DataLayout& layout = unit.module.getDataLayout();
  polls.remove_if([&](LoadInst* load) { return flag_bytes(*load, layout) == 0; });
  if (polls.empty()) return;

  const auto tell = [&](Builder& builder, StringRef name, Type* result, Instruction& access) {
    Value* address = builder.CreatePointerBitCastOrAddrSpaceCast(
        getLoadStorePointerOperand(&access), unit.pointer);
    return unit.call(builder, name, result,
                     {address, builder.getInt32(flag_bytes(access, layout))});
  };
  for (Instruction& each : make_early_inc_range(instructions(thread))) {
    if (!isa<StoreInst>(each) || flag_bytes(each, layout) == 0) continue;
    Builder builder(each.getNextNode());
    tell(builder, "__accelscope_ascend_stored", builder.getVoidTy(), each);
  }
  for (LoadInst* poll : polls) {
    Builder builder(poll);
    Value* given = tell(builder, "__accelscope_ascend_polls", unit.pointer, *poll);
    poll->setOperand(
        0, builder.CreatePointerBitCastOrAddrSpaceCast(given, poll->getPointerOperandType()));
  }
}

}  // namespace accelscope::kernel::pass
