#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>

#include "check/access/batch.h"
#include "kernel/pass/roots.h"
#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

// In instructions. What is not inlined is checked as well, but more slowly.
constexpr unsigned small_function = 400;
constexpr unsigned large_function = 20'000;

constexpr StringLiteral pin_marker = "__accelscope_pinned";

template <class Kind>
std::vector<Kind*> all_in(Function& function) {
  std::vector<Kind*> found;
  for (Instruction& each : instructions(function)) {
    if (auto* one = dyn_cast<Kind>(&each)) found.push_back(one);
  }
  return found;
}

/// Compares the pointer with each function that it may be. So a wild one is caught, and a barrier
/// behind a virtual call can be inlined.
void make_direct(Unit& unit, CallInst& call, ArrayRef<Function*> candidates) {
  BasicBlock* next = call.getParent();
  BasicBlock* after = next->splitBasicBlock(&call);
  next->getTerminator()->eraseFromParent();
  Builder builder(after, after->begin());
  PHINode* result = call.use_empty() ? nullptr : builder.CreatePHI(call.getType(), 2);
  for (Function* candidate : candidates) {
    if (candidate->getFunctionType() != call.getFunctionType()) continue;
    BasicBlock* taken = BasicBlock::Create(unit.context, "", after->getParent(), after);
    builder.SetInsertPoint(next);
    next = BasicBlock::Create(unit.context, "", after->getParent(), after);
    builder.CreateCondBr(builder.CreateICmpEQ(call.getCalledOperand(), candidate), taken, next);
    builder.SetInsertPoint(taken);
    auto* direct = cast<CallInst>(builder.Insert(call.clone()));
    direct->setCalledFunction(candidate);
    direct->setDebugLoc(call.getDebugLoc());
    builder.CreateBr(after);
    if (result != nullptr) result->addIncoming(direct, taken);
  }
  builder.SetInsertPoint(next);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  Value* site = unit.call(builder, "__accelscope_site", unit.pointer, {});
  unit.call(builder, "__accelscope_wild_call", builder.getVoidTy(),
            {site, call.getCalledOperand()});
  builder.CreateUnreachable();
  if (result != nullptr) call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

void make_calls_direct(Unit& unit) {
  std::vector<Function*> candidates = unit.functions();
  for (Function* each : candidates) each->removeDeadConstantUsers();
  std::erase_if(candidates, [](const Function* each) { return !each->hasAddressTaken(); });
  for (Function* function : unit.functions()) {
    for (CallInst* call : all_in<CallInst>(*function)) {
      if (call->getCalledFunction() == nullptr && !call->isInlineAsm())
        make_direct(unit, *call, candidates);
    }
    EliminateUnreachableBlocks(*function);
  }
  // An address is now only compared, so it need not keep its function from being inlined away.
  for (Function* each : candidates) {
    Type* byte = Type::getInt8Ty(unit.context);
    auto* token = new GlobalVariable(unit.module, byte, false, GlobalValue::PrivateLinkage,
                                     Constant::getNullValue(byte), "accelscope.function");
    token->setAlignment(Align(16));
    each->replaceUsesWithIf(token, [](const Use& use) {
      const auto* call = dyn_cast<CallInst>(use.getUser());
      return call == nullptr || !call->isCallee(&use);
    });
  }
}

/// The code has no trace of the difference between `return` and the end of an `if`. A macro may
/// hide the word, so one counts too.
class ReturnStatements {
 public:
  bool has_one_at(const DILocation* where, bool counts_macros) {
    if (where == nullptr || where->getLine() == 0 || where->getColumn() == 0) return false;
    const auto [entry, is_new] = files_.try_emplace(where->getFile());
    if (is_new) {
      if (auto read = MemoryBuffer::getFile(path_of(where->getFile()))) {
        entry->second.text = std::move(*read);
        entry->second.text->getBuffer().split(entry->second.lines, '\n');
      }
    }
    if (where->getLine() > entry->second.lines.size()) return counts_macros;
    const StringRef text = entry->second.lines[where->getLine() - 1].substr(where->getColumn() - 1);
    const StringRef word = text.take_while([](char each) { return isAlnum(each) || each == '_'; });
    return word == "return" || (counts_macros && word.size() > 2 && word.upper() == word);
  }

 private:
  struct File {
    std::unique_ptr<MemoryBuffer> text;
    SmallVector<StringRef> lines;
  };

  std::map<const DIFile*, File> files_;
};

void mark_early_returns(Unit& unit, Function& function, ReturnStatements& statements) {
  for (BasicBlock& block : function) {
    Instruction* last = block.getTerminator();
    const DILocation* where = last->getDebugLoc();
    // One that is in no `if` and no loop is where the function ends anyway.
    if (where == nullptr || isa<DISubprogram>(where->getScope()) || last->getNumSuccessors() > 1)
      continue;
    const bool leaves =
        last->getNumSuccessors() == 0 || isa<ReturnInst>(last->getSuccessor(0)->getTerminator());
    if (!statements.has_one_at(where, leaves)) continue;
    Builder builder(last);
    unit.call(builder, return_marker, builder.getVoidTy(), {});
  }
}

class Inliner {
 public:
  explicit Inliner(Unit& unit) : unit_(unit) {}

  void run() {
    for (Function* function : callees_first()) {
      PromotePass().run(*function, unit_.fresh_analyses(*function));
      take_stock(*function);
      for (CallInst* call : all_in<CallInst>(*function)) {
        Function* callee = call->getCalledFunction();
        if (callee == nullptr || !should_inline(*callee, *function)) continue;
        sizes_[function] += sizes_[callee];
        InlineFunctionInfo info;
        InlineFunction(*call, info, false, nullptr, false);
      }
      EliminateUnreachableBlocks(*function);
      PromotePass().run(*function, unit_.fresh_analyses(*function));
      sizes_[function] = function->getInstructionCount();
    }
  }

 private:
  std::vector<Function*> callees_first() {
    CallGraph graph(unit_.module);
    for (const KernelInfo& kernel : unit_.kernels)
      graph.getExternalCallingNode()->addCalledFunction(nullptr, graph[kernel.thread]);
    std::vector<Function*> order;
    for (auto group = scc_begin(&graph); !group.isAtEnd(); ++group) {
      for (const CallGraphNode* node : *group) {
        Function* function = node->getFunction();
        if (function == nullptr || function->isDeclaration()) continue;
        if (group.hasCycle()) function->addFnAttr(recursive_attribute);
        order.push_back(function);
      }
    }
    return order;
  }

  void take_stock(Function& function) {
    sizes_[&function] = function.getInstructionCount();
    bool waits = false;
    for (const Instruction& each : instructions(function)) {
      const auto* call = dyn_cast<CallInst>(&each);
      const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      waits |= is_call_of(each, wait_marker) || waiting_.contains(callee);
      if (each.isVolatile() || each.isAtomic() || urgent_.contains(callee))
        urgent_.insert(&function);
    }
    if (!waits) return;
    waiting_.insert(&function);
    if (!is_of_headers(function)) mark_early_returns(unit_, function, statements_);
  }

  static bool is_of_headers(const Function& function) {
    return function.getSubprogram() == nullptr || is_ours(function.getSubprogram()->getFile());
  }

  bool should_inline(Function& callee, Function& caller) {
    if (callee.isDeclaration() || callee.hasFnAttribute(recursive_attribute)) return false;
    if (waiting_.contains(&callee) || urgent_.contains(&callee) || is_of_headers(callee) ||
        caller.getSubprogram() == nullptr) {
      return true;
    }
    return sizes_[&caller] < large_function &&
           (sizes_[&callee] <= small_function || callee.hasOneUse());
  }

  Unit& unit_;
  ReturnStatements statements_;
  DenseMap<const Function*, unsigned> sizes_;
  SmallPtrSet<const Function*, 16> waiting_;
  SmallPtrSet<const Function*, 16>
      urgent_;  ///< They may spin, and only a thread function can yield.
};

/// Splitting a struct into registers would turn its copy into loads, those of its padding too.
void mark_copies(Unit& unit, Function& function) {
  using check::access::Operation;
  const DataLayout& layout = unit.module.getDataLayout();
  for (MemTransferInst* copy : all_in<MemTransferInst>(function)) {
    const auto* length = dyn_cast<ConstantInt>(copy->getLength());
    if (length == nullptr || length->isZero() || length->uge(widest_access + 1)) continue;
    const std::uint64_t bytes = length->getZExtValue();
    const auto mark = [&](Use& address, MaybeAlign alignment, Operation operation) {
      const auto* root = dyn_cast_or_null<Instruction>(origin_of(address, layout).root);
      if (root != nullptr && (isa<AllocaInst>(root) || root->hasMetadata(argument_metadata)))
        return;
      if (operation == Operation::read && is_statically_inside(address, bytes, layout) == true)
        return;
      Builder builder(copy);
      address = unit.call(
          builder, copy_marker, unit.pointer,
          {address, builder.getInt64(bytes), builder.getInt64(alignment.valueOrOne().value()),
           builder.getInt8(static_cast<std::uint8_t>(operation))});
    };
    mark(copy->getRawSourceUse(), copy->getSourceAlign(), Operation::read);
    mark(copy->getRawDestUse(), copy->getDestAlign(), Operation::write);
  }
}

/// Splitting would delete an access that plainly leaves its local, so such a local is kept whole.
void pin_overrun_locals(Unit& unit, Function& function) {
  const DataLayout& layout = unit.module.getDataLayout();
  const auto pin = [&](Instruction& user, Value* address, std::uint64_t bytes) {
    if (is_statically_inside(address, bytes, layout) != false) return;
    Builder builder(&user);
    unit.call(builder, pin_marker, builder.getVoidTy(), {origin_of(address, layout).root});
  };
  for (Instruction& each : instructions(function)) {
    if (isa<LoadInst, StoreInst>(each))
      pin(each, getLoadStorePointerOperand(&each),
          layout.getTypeStoreSize(getLoadStoreType(&each)));
    auto* fill = dyn_cast<MemIntrinsic>(&each);
    const auto* length = fill != nullptr ? dyn_cast<ConstantInt>(fill->getLength()) : nullptr;
    if (length == nullptr) continue;
    pin(each, fill->getRawDest(), length->getZExtValue());
    if (auto* copy = dyn_cast<MemTransferInst>(fill))
      pin(each, copy->getRawSource(), length->getZExtValue());
  }
}

/// A pointer that was kept in a struct may turn out to be a local's.
bool unmark_local_copies(Unit& unit, Function& function) {
  bool has_changed = false;
  for (CallInst* call : all_in<CallInst>(function)) {
    if (!is_call_of(*call, copy_marker)) continue;
    Value* address = call->getArgOperand(0);
    if (!isa_and_nonnull<AllocaInst>(origin_of(address, unit.module.getDataLayout()).root))
      continue;
    call->replaceAllUsesWith(address);
    call->eraseFromParent();
    has_changed = true;
  }
  return has_changed;
}

void split_locals(Unit& unit, Function& function) {
  mark_copies(unit, function);
  do {
    pin_overrun_locals(unit, function);
    SROAPass(SROAOptions::PreserveCFG).run(function, unit.fresh_analyses(function));
  } while (unmark_local_copies(unit, function));
  for (CallInst* call : all_in<CallInst>(function)) {
    if (is_call_of(*call, pin_marker)) call->eraseFromParent();
  }
}

}  // namespace

void flatten(Unit& unit) {
  make_calls_direct(unit);
  Inliner(unit).run();
  unit.remove_unused();
  for (Function* function : unit.functions()) split_locals(unit, *function);
}

}  // namespace accelscope::kernel::pass
