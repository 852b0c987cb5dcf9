#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

constexpr const char* slot_metadata = "accelscope.slot";

/// A value that takes more instructions than this to compute again is kept instead.
constexpr std::size_t most_recomputed = 24;

/// Where a thread function is cut.
struct Cut {
  Wait wait;
  Constant* site;
  BasicBlock* before;
  BasicBlock* after;
  BasicBlock* entry = nullptr;  ///< It restores what `after` needs.
};

bool is_recomputable(const Instruction& each) {
  if (isa<LoadInst>(each)) return each.hasMetadata(LLVMContext::MD_invariant_load);
  return isa<BinaryOperator, CastInst, GetElementPtrInst, CmpInst, SelectInst, ExtractValueInst>(
      each);
}

/// The instructions that give `value` from the thread's number and the launch's arguments alone,
/// operands first. None if there are no such.
std::vector<Instruction*> recipe_for(Instruction& value) {
  std::vector<Instruction*> recipe;
  std::size_t visits = 0;
  for (std::vector<Instruction*> left{&value}; !left.empty();) {
    Instruction* top = left.back();
    if (!is_recomputable(*top) || ++visits > 2 * most_recomputed) return {};
    const auto* missing = find_if(top->operands(), [&](const Use& operand) {
      return isa<Instruction>(operand) && !is_contained(recipe, operand.get());
    });
    if (missing != top->op_end()) {
      left.push_back(cast<Instruction>(missing->get()));
    } else {
      recipe.push_back(top);
      left.pop_back();
    }
  }
  return recipe;
}

Value* recompute(ArrayRef<Instruction*> recipe, Instruction* before) {
  DenseMap<Value*, Value*> copies;
  for (Instruction* each : recipe) {
    Instruction* copy = each->clone();
    copy->insertBefore(before);
    for (Use& operand : copy->operands()) {
      if (Value* known = copies.lookup(operand)) operand = known;
    }
    copies[each] = copy;
  }
  return copies[recipe.back()];
}

BasicBlock* block_of(const Use& use) {
  auto* phi = dyn_cast<PHINode>(use.getUser());
  return phi != nullptr ? phi->getIncomingBlock(use)
                        : cast<Instruction>(use.getUser())->getParent();
}

class Cutter {
 public:
  Cutter(Unit& unit, KernelInfo& kernel) : unit_(unit), kernel_(kernel), thread_(*kernel.thread) {}

  std::vector<Cut> run() {
    EliminateUnreachableBlocks(thread_);
    std::vector<CallInst*> waits;
    for (Instruction& each : instructions(thread_)) {
      if (is_call_of(each, wait_marker)) waits.push_back(cast<CallInst>(&each));
    }
    if (waits.empty()) return {};
    note_how_threads_end(waits);
    for (CallInst* wait : waits) cut_at(*wait);
    keep_values();
    return std::move(cuts_);
  }

 private:
  /// A value that is needed after some cuts.
  struct Crossing {
    Instruction* value;
    std::vector<Cut*> cuts;
    std::vector<Instruction*> recipe;
    std::uint64_t offset = 0;
    std::vector<Value*> restored;
  };

  static Wait wait_of(const CallInst& call) {
    return static_cast<Wait>(cast<ConstantInt>(call.getArgOperand(0))->getZExtValue());
  }

  /// This thread's row of one of the block's arrays.
  Value* row_of(Builder& builder, std::size_t field, std::uint64_t row_bytes) {
    Builder at_entry(thread_.getEntryBlock().getTerminator());
    return builder.CreateGEP(
        ArrayType::get(builder.getInt8Ty(), row_bytes),
        unit_.load_field(at_entry, unit_.pointer, field),
        builder.CreateZExt(thread_.getArg(thread_parameter), builder.getInt64Ty()));
  }

  void stand_at(Builder& builder, Value* point) {
    builder.CreateStore(point,
                        row_of(builder, offsetof(BlockState, points), sizeof(std::uint16_t)));
  }

  void note_how_threads_end(ArrayRef<CallInst*> waits) {
    Builder builder(&thread_.getEntryBlock(), thread_.getEntryBlock().begin());
    AllocaInst* ending = builder.CreateAlloca(builder.getInt16Ty());
    const auto set = [&](Instruction* before, Wait wait) {
      Builder(before).CreateStore(builder.getInt16(static_cast<std::uint16_t>(wait)), ending);
    };
    set(&*unit_.start_of(thread_), Wait::ended);
    for (CallInst* wait : waits) {
      if (wait_of(*wait) == Wait::block_barrier || wait_of(*wait) == Wait::block_count)
        set(wait, Wait::ended);
    }
    for (Instruction& each : instructions(thread_)) {
      if (is_call_of(each, return_marker)) set(&each, Wait::returned);
      if (!isa<ReturnInst>(each)) continue;
      builder.SetInsertPoint(&each);
      stand_at(builder, builder.CreateLoad(builder.getInt16Ty(), ending));
    }
    DominatorTree tree(thread_);
    PromoteMemToReg({ending}, tree);
  }

  void cut_at(CallInst& call) {
    const Wait wait = wait_of(call);
    Builder builder(&call);
    if (wait == Wait::block_count || wait >= Wait::warp_barrier) {
      Value* exchange = row_of(builder, offsetof(BlockState, exchanges), sizeof(Exchange));
      unit_.store_own(builder, call.getArgOperand(1), exchange, offsetof(Exchange, mask));
      unit_.store_own(builder, call.getArgOperand(2), exchange, offsetof(Exchange, value));
      unit_.store_own(builder, call.getArgOperand(3), exchange, offsetof(Exchange, source_lane));
    }
    stand_at(builder,
             builder.getInt16(static_cast<std::uint16_t>(first_waiting_point + cuts_.size())));
    BasicBlock* before = call.getParent();
    cuts_.push_back({wait, unit_.site(call.getDebugLoc()), before, before->splitBasicBlock(&call)});
    builder.SetInsertPoint(&call);
    if (!call.use_empty()) {
      static_assert(offsetof(Exchange, value) == 0);
      call.replaceAllUsesWith(builder.CreateLoad(
          call.getType(), row_of(builder, offsetof(BlockState, exchanges), sizeof(Exchange))));
    }
    call.eraseFromParent();
  }

  std::vector<Crossing> find_crossings() {
    DenseMap<const BasicBlock*, Cut*> cut_before;
    for (Cut& cut : cuts_) cut_before[cut.after] = &cut;
    std::vector<Crossing> crossings;
    for (Instruction& each : instructions(thread_)) {
      // Every region runs the entry.
      if (each.getParent()->isEntryBlock()) continue;
      SmallVector<const BasicBlock*> left;
      for (const Use& use : each.uses()) left.push_back(block_of(use));
      SmallPtrSet<const BasicBlock*, 16> live{each.getParent()};
      std::vector<Cut*> crossed;
      while (!left.empty()) {
        const BasicBlock* block = left.pop_back_val();
        if (!live.insert(block).second) continue;
        if (Cut* cut = cut_before.lookup(block)) crossed.push_back(cut);
        append_range(left, predecessors(block));
      }
      if (!crossed.empty()) crossings.push_back({&each, std::move(crossed), recipe_for(each)});
    }
    return crossings;
  }

  void assign_slots(std::vector<Crossing>& crossings) {
    std::uint64_t bytes = 0;
    for (Crossing& each : crossings) {
      if (!each.recipe.empty()) continue;
      const std::uint64_t size =
          unit_.module.getDataLayout().getTypeAllocSize(each.value->getType());
      each.offset = alignTo(bytes, std::clamp<std::uint64_t>(PowerOf2Ceil(size), 1, 8));
      bytes = each.offset + size;
    }
    kernel_.spill_bytes = static_cast<std::uint32_t>(alignTo(bytes, 4));
  }

  Value* save_and_restore(const Crossing& crossing, const Cut& cut, Value* spills) {
    Builder builder(cut.before->getTerminator());
    MDNode* slot =
        MDNode::get(unit_.context, ConstantAsMetadata::get(builder.getInt64(crossing.offset)));
    const auto address = [&] {
      return builder.CreateConstGEP1_64(builder.getInt8Ty(), spills, crossing.offset);
    };
    builder.CreateAlignedStore(crossing.value, address(), Align(1))
        ->setMetadata(slot_metadata, slot);
    builder.SetInsertPoint(cut.entry->getTerminator());
    LoadInst* restored = builder.CreateAlignedLoad(crossing.value->getType(), address(), Align(1));
    restored->setMetadata(slot_metadata, slot);
    return restored;
  }

  void keep_values() {
    std::vector<Crossing> crossings = find_crossings();
    assign_slots(crossings);
    Instruction* to_start = thread_.getEntryBlock().getTerminator();
    Builder builder(to_start);
    SwitchInst* choice =
        builder.CreateSwitch(thread_.getArg(point_parameter), to_start->getSuccessor(0));
    to_start->eraseFromParent();
    builder.SetInsertPoint(choice);
    Value* spills = row_of(builder, offsetof(BlockState, spills), kernel_.spill_bytes);
    for (Cut& cut : cuts_) {
      cut.entry = BasicBlock::Create(unit_.context, "", &thread_, cut.after);
      choice->addCase(builder.getInt32(first_waiting_point + choice->getNumCases()), cut.entry);
      BranchInst::Create(cut.after, cut.entry);
      cut.before->getTerminator()->eraseFromParent();
      ReturnInst::Create(unit_.context, cut.before);
    }
    // All recipes are copied before any of their instructions gets other operands.
    for (Crossing& each : crossings) {
      for (const Cut* cut : each.cuts) {
        each.restored.push_back(each.recipe.empty()
                                    ? save_and_restore(each, *cut, spills)
                                    : recompute(each.recipe, cut->entry->getTerminator()));
      }
    }
    for (const Crossing& each : crossings) {
      SSAUpdater updater;
      updater.Initialize(each.value->getType(), "");
      updater.AddAvailableValue(each.value->getParent(), each.value);
      for (const auto& [cut, value] : zip(each.cuts, each.restored))
        updater.AddAvailableValue(cut->entry, value);
      SmallVector<Use*> uses;
      for (Use& use : each.value->uses()) uses.push_back(&use);
      for (Use* use : uses) updater.RewriteUseAfterInsertions(*use);
    }
  }

  Unit& unit_;
  KernelInfo& kernel_;
  Function& thread_;
  std::vector<Cut> cuts_;
};

/// The executor needs to know who calls it.
void announce_thread(Unit& unit, Function& thread) {
  for (Instruction& each : make_early_inc_range(instructions(thread))) {
    if (is_call_of(each, return_marker)) {
      each.eraseFromParent();
    } else if (isa<CallInst>(each) && !isa<IntrinsicInst>(each) &&
               !cast<CallInst>(each).doesNotAccessMemory()) {
      Builder builder(&each);
      unit.store_own(builder, thread.getArg(thread_parameter), thread.getArg(block_parameter),
                     offsetof(BlockState, thread));
    }
  }
}

void drop_unchanged_spills(Function& region) {
  for (Instruction& each : make_early_inc_range(instructions(region))) {
    const MDNode* slot = isa<StoreInst>(each) ? each.getMetadata(slot_metadata) : nullptr;
    const auto* stored = slot != nullptr ? dyn_cast<LoadInst>(each.getOperand(0)) : nullptr;
    if (stored != nullptr && stored->getMetadata(slot_metadata) == slot) each.eraseFromParent();
  }
}

/// Runs the threads a row at a time, so that in the inner loop only x changes. With no `point`, it
/// serves all points.
Function* make_region(Unit& unit, Function& thread, std::optional<std::uint32_t> point) {
  Builder builder(unit.context);
  Type* number = builder.getInt32Ty();
  Function* region = Function::Create(
      FunctionType::get(builder.getVoidTy(), {unit.pointer, number, number}, false),
      GlobalValue::InternalLinkage, thread.getName() + "s", unit.module);
  Value* block = region->getArg(0);
  Value* end = region->getArg(2);
  const auto new_block = [&] { return BasicBlock::Create(unit.context, "", region); };
  BasicBlock* entry = new_block();
  BasicBlock* row = new_block();
  BasicBlock* body = new_block();
  BasicBlock* next_row = new_block();
  BasicBlock* done = new_block();

  builder.SetInsertPoint(entry);
  Value* from = builder.getInt32(point.value_or(0));
  if (!point) {
    Value* points = unit.load_fixed(builder, unit.pointer, block, offsetof(BlockState, points));
    from = builder.CreateZExt(
        builder.CreateLoad(builder.getInt16Ty(),
                           builder.CreateGEP(builder.getInt16Ty(), points, region->getArg(1))),
        number);
  }
  Value* width = unit.load_fixed(builder, number, block, offsetof(BlockState, threads));
  Value* indices =
      unit.load_fixed(builder, unit.pointer, block, offsetof(BlockState, thread_indices));
  builder.CreateBr(row);

  builder.SetInsertPoint(row);
  PHINode* first = builder.CreatePHI(number, 2);
  Value* index = builder.CreateGEP(ArrayType::get(number, 3), indices, first);
  std::array<Value*, 3> axes{};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis] =
        builder.CreateAnd(unit.load_fixed(builder, number, index, axis * sizeof(std::uint32_t)),
                          max_block_threads - 1);
  }
  Value* row_start = builder.CreateNUWSub(first, axes[0]);
  Value* x_end =
      builder.CreateBinaryIntrinsic(Intrinsic::umin, width, builder.CreateNUWSub(end, row_start));
  builder.CreateBr(body);

  builder.SetInsertPoint(body);
  PHINode* x = builder.CreatePHI(number, 2);
  CallInst* call = builder.CreateCall(
      &thread, {block, builder.CreateAdd(row_start, x, "", true, true), x, axes[1], axes[2], from});
  Value* next_x = builder.CreateAdd(x, builder.getInt32(1), "", true, true);
  builder.CreateCondBr(builder.CreateICmpULT(next_x, x_end), body, next_row);
  x->addIncoming(axes[0], row);
  x->addIncoming(next_x, body);

  builder.SetInsertPoint(next_row);
  Value* next_first = builder.CreateAdd(row_start, x_end);
  builder.CreateCondBr(builder.CreateICmpULT(next_first, end), row, done);
  first->addIncoming(region->getArg(1), entry);
  first->addIncoming(next_first, next_row);
  ReturnInst::Create(unit.context, done);

  InlineFunctionInfo info;
  InlineFunction(*call, info, false, nullptr, false);
  drop_unchanged_spills(*region);
  return region;
}

/// Regions overlap where a wait is conditional, and copies of them could grow with its square.
bool is_worth_copying(Function& thread, ArrayRef<Cut> cuts) {
  std::size_t copied = 0;
  for (const Cut& cut : cuts) {
    for (const BasicBlock* block : depth_first(cut.entry)) copied += block->size();
  }
  return copied <= (std::size_t{2} * thread.getInstructionCount()) + 4000 && cuts.size() <= 64;
}

}  // namespace

void make_regions(Unit& unit, KernelInfo& kernel) {
  Function& thread = *kernel.thread;
  const std::vector<Cut> cuts = Cutter(unit, kernel).run();
  if (cuts.size() > UINT16_MAX - first_waiting_point)
    return unit.error(nullptr, "the kernel " + kernel.symbol + " has more than 65,532 waits");
  announce_thread(unit, thread);

  Function* common =
      is_worth_copying(thread, cuts) ? nullptr : make_region(unit, thread, std::nullopt);
  const auto add_point = [&](Constant* site, Wait wait) {
    const auto number = static_cast<std::uint32_t>(kernel.points.size());
    const bool is_last = wait == Wait::ended || wait == Wait::returned;
    Function* region = common != nullptr || is_last ? common : make_region(unit, thread, number);
    kernel.points.push_back(unit.point(region, site, wait));
  };
  for (const Wait wait : {Wait::start, Wait::ended, Wait::returned}) add_point(kernel.site, wait);
  for (const Cut& cut : cuts) add_point(cut.site, cut.wait);
  std::exchange(kernel.thread, nullptr)->eraseFromParent();
}

}  // namespace accelscope::kernel::pass
