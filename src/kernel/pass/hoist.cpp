#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

/// In instructions. A copy of a larger loop costs more to compile than it is likely to save.
constexpr std::size_t largest_loop = 1500;

/// With a count and a step below this, an offset moves by less than 2^60 in the whole loop.
constexpr std::uint64_t small_number = std::uint64_t{1} << 30U;

/// So it cannot leave a range that is smaller than this, wrap around, and end inside it again.
constexpr std::uint64_t large_limit = std::uint64_t{1} << 63U;

/// A branch that calls the executor unless `offset < limit`. It may be one of the program's own,
/// before an access that is known to fail.
struct Check {
  BranchInst* branch;
  bool passing_condition;
  const SCEV* offset;
  Value* limit;
};

bool calls_executor(const BasicBlock& block) {
  return block.getSinglePredecessor() != nullptr && any_of(block, [](const Instruction& each) {
           return is_call_of(each, "__accelscope_access") ||
                  is_call_of(each, "__accelscope_leave_local");
         });
}

std::optional<Check> check_in(BasicBlock& block, const Loop& loop,
                              PredicatedScalarEvolution& evolution) {
  auto* branch = dyn_cast<BranchInst>(block.getTerminator());
  auto* test = branch != nullptr && branch->isConditional()
                   ? dyn_cast<ICmpInst>(branch->getCondition())
                   : nullptr;
  if (test == nullptr || !test->getOperand(0)->getType()->isIntegerTy(64) ||
      loop.isLoopExiting(&block))
    return std::nullopt;
  const bool passes_if_true = calls_executor(*branch->getSuccessor(1));
  if (passes_if_true == calls_executor(*branch->getSuccessor(0))) return std::nullopt;
  const auto passing = passes_if_true ? test->getPredicate() : test->getInversePredicate();
  if (passing != CmpInst::ICMP_ULT && passing != CmpInst::ICMP_UGT) return std::nullopt;
  Value* offset = test->getOperand(passing == CmpInst::ICMP_ULT ? 0 : 1);
  Value* limit = test->getOperand(passing == CmpInst::ICMP_ULT ? 1 : 0);
  if (!loop.isLoopInvariant(limit)) return std::nullopt;
  if (loop.isLoopInvariant(offset))
    return Check{branch, passes_if_true, evolution.getSCEV(offset), limit};
  const SCEVAddRecExpr* steps = evolution.getAsAddRec(offset);
  if (steps == nullptr || !steps->isAffine() || steps->getLoop() != &loop) return std::nullopt;
  return Check{branch, passes_if_true, steps, limit};
}

/// Whether a counter ends where it would if it had more bits. LLVM 19's own test lets every
/// unsigned one pass that starts at 0 and steps upwards.
Value* does_not_wrap(const SCEVWrapPredicate& assumed, Value* first, Value* step, Value* count,
                     Builder& builder) {
  Type* wide = builder.getIntNTy(std::max(64U, first->getType()->getIntegerBitWidth() + 32));
  Value* distance =
      builder.CreateMul(builder.CreateSExt(step, wide), builder.CreateZExt(count, wide));
  Value* result = builder.getTrue();
  for (const bool is_signed : {false, true}) {
    const auto flag =
        is_signed ? SCEVWrapPredicate::IncrementNSSW : SCEVWrapPredicate::IncrementNUSW;
    if ((assumed.getFlags() & flag) == 0) continue;
    Value* last = builder.CreateAdd(builder.CreateIntCast(first, wide, is_signed), distance);
    Value* kept = builder.CreateTrunc(last, first->getType());
    result = builder.CreateAnd(
        result, builder.CreateICmpEQ(builder.CreateIntCast(kept, wide, is_signed), last));
  }
  return result;
}

/// Whether all `checks` pass in every iteration, computed before the loop.
Value* all_pass(ArrayRef<Check> checks, const Loop& loop, const SCEV* repeats,
                PredicatedScalarEvolution& evolution, SCEVExpander& expander) {
  Instruction* before = loop.getLoopPreheader()->getTerminator();
  Builder builder(before);
  const auto value_of = [&](const SCEV* formula) {
    return expander.expandCodeFor(formula, nullptr, before);
  };
  Value* count = builder.CreateZExt(value_of(repeats), builder.getInt64Ty());
  Value* result = builder.getTrue();
  for (const SCEVPredicate* assumed :
       cast<SCEVUnionPredicate>(evolution.getPredicate()).getPredicates()) {
    const auto* wrap = dyn_cast<SCEVWrapPredicate>(assumed);
    const SCEVAddRecExpr* counter = wrap != nullptr ? wrap->getExpr() : nullptr;
    Value* holds = nullptr;
    if (counter != nullptr && counter->getType()->isIntegerTy() && counter->getLoop() == &loop) {
      Value* first = value_of(counter->getStart());
      Value* step = value_of(counter->getStepRecurrence(*evolution.getSE()));
      holds = does_not_wrap(*wrap, first, step, count, builder);
    } else {
      holds = builder.CreateNot(expander.expandCodeForPredicate(assumed, before));
    }
    result = builder.CreateAnd(result, holds);
  }
  const auto require_below = [&](Value* value, Value* limit) {
    result = builder.CreateAnd(result, builder.CreateICmpULT(value, limit));
  };
  require_below(count, builder.getInt64(small_number));
  for (const Check& check : checks) {
    const auto* steps = dyn_cast<SCEVAddRecExpr>(check.offset);
    if (steps == nullptr || steps->getLoop() != &loop) {
      require_below(value_of(check.offset), check.limit);
      continue;
    }
    Value* first = value_of(steps->getStart());
    Value* step = value_of(steps->getStepRecurrence(*evolution.getSE()));
    require_below(builder.CreateAdd(step, builder.getInt64(small_number)),
                  builder.getInt64(2 * small_number));
    require_below(check.limit, builder.getInt64(large_limit));
    require_below(first, check.limit);
    require_below(builder.CreateAdd(first, builder.CreateMul(step, count)), check.limit);
  }
  return builder.CreateFreeze(result);
}

void add_unchecked_copy(Loop& loop, Value* is_safe, ArrayRef<Check> checks, LoopInfo& loops,
                        DominatorTree& tree) {
  BasicBlock* choice = loop.getLoopPreheader();
  BasicBlock* entry = SplitBlock(choice, choice->getTerminator(), &tree, &loops);
  ValueToValueMapTy copies;
  SmallVector<BasicBlock*> blocks;
  cloneLoopWithPreheader(entry, choice, &loop, copies, "", &loops, &tree, blocks);
  remapInstructionsInBlocks(blocks, copies);
  ReplaceInstWithInst(choice->getTerminator(),
                      BranchInst::Create(cast<BasicBlock>(copies[entry]), entry, is_safe));

  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (const auto& [inside, outside] : exits) {
    for (PHINode& phi : outside->phis()) {
      Value* value = phi.getIncomingValueForBlock(inside);
      Value* copy = copies.lookup(value);
      phi.addIncoming(copy != nullptr ? copy : value, cast<BasicBlock>(copies[inside]));
    }
  }
  for (const Check& check : checks) {
    cast<BranchInst>(copies[check.branch])
        ->setCondition(ConstantInt::getBool(choice->getContext(), check.passing_condition));
  }
  tree.recalculate(*choice->getParent());
}

bool hoist_from(Loop& loop, LoopInfo& loops, DominatorTree& tree, ScalarEvolution& scalars) {
  std::size_t size = 0;
  for (const BasicBlock* block : loop.blocks()) size += block->size();
  if (size > largest_loop || !loop.isLoopSimplifyForm() || !loop.isSafeToClone()) return false;
  PredicatedScalarEvolution evolution(scalars, loop);
  const SCEV* repeats = evolution.getSymbolicMaxBackedgeTakenCount();
  if (isa<SCEVCouldNotCompute>(repeats) || repeats->getType()->getScalarSizeInBits() > 64)
    return false;

  SCEVExpander expander(scalars, loop.getHeader()->getDataLayout(), "", false);
  std::vector<Check> checks;
  for (BasicBlock* block : loop.blocks()) {
    const auto check = check_in(*block, loop, evolution);
    if (check && expander.isSafeToExpand(check->offset)) checks.push_back(*check);
  }
  if (checks.empty() || !expander.isSafeToExpand(repeats)) return false;
  Value* is_safe = all_pass(checks, loop, repeats, evolution, expander);
  expander.clear();
  formLCSSA(loop, tree, &loops, &scalars);
  add_unchecked_copy(loop, is_safe, checks, loops, tree);
  scalars.forgetAllLoops();
  return true;
}

}  // namespace

bool hoist_checks(Function& function, FunctionAnalysisManager& analyses) {
  LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  DominatorTree& tree = analyses.getResult<DominatorTreeAnalysis>(function);
  ScalarEvolution& scalars = analyses.getResult<ScalarEvolutionAnalysis>(function);
  bool has_copied = false;
  for (Loop* loop : loops.getLoopsInPreorder()) {
    if (loop->isInnermost()) has_copied |= hoist_from(*loop, loops, tree, scalars);
  }
  return has_copied;
}

}  // namespace accelscope::kernel::pass
