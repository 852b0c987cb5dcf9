#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>

#include "check/access/batch.h"
#include "kernel/pass/locals.h"
#include "kernel/pass/roots.h"
#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;
using check::access::Operation;

namespace {

/// A GPU's widest load.
constexpr std::uint64_t most_alignment = 16;

struct Access {
  Instruction* instruction = nullptr;
  unsigned operand = 0;  ///< The one that is its address.
  Operation operation{};
  std::uint64_t bytes = 0;  ///< 0 if they are not known, or more than `widest_access`.
  std::uint64_t alignment = 1;
  std::uint8_t flags = 0;

  Value* root = nullptr;
  std::uint64_t step = 1;

  [[nodiscard]] Value* address() const { return instruction->getOperand(operand); }
};

std::uint8_t flags_for(AtomicOrdering ordering) {
  return isReleaseOrStronger(ordering) ? Site::releases : 0;
}

/// What an instruction does to memory. Its types promise more alignment than a GPU needs.
SmallVector<Access, 2> accesses_of(Instruction& each, const DataLayout& layout) {
  const auto one = [&](unsigned operand, Operation operation, std::uint64_t bytes, Align promised,
                       unsigned flags) {
    return Access{&each,
                  operand,
                  operation,
                  bytes <= widest_access ? bytes : 0,
                  std::min({promised.value(), bytes == 0 ? 1 : bytes & -bytes, most_alignment}),
                  static_cast<std::uint8_t>(flags | (each.isVolatile() ? Site::is_volatile : 0))};
  };
  const auto size_of = [&](const Value* value) {
    return layout.getTypeStoreSize(value->getType()).getFixedValue();
  };
  if (auto* load = dyn_cast<LoadInst>(&each)) {
    return {one(0, load->isAtomic() ? Operation::atomic_read : Operation::read, size_of(load),
                load->getAlign(), 0)};
  }
  if (auto* store = dyn_cast<StoreInst>(&each)) {
    const Type* type = store->getValueOperand()->getType();
    const bool is_small =
        type->isSingleValueType() && !type->isVectorTy() && size_of(store->getValueOperand()) <= 8;
    return {one(1, store->isAtomic() ? Operation::atomic_write : Operation::write,
                size_of(store->getValueOperand()), store->getAlign(),
                flags_for(store->getOrdering()) | (is_small ? Site::has_value : 0))};
  }
  if (auto* update = dyn_cast<AtomicRMWInst>(&each)) {
    const bool exchanges = update->getOperation() == AtomicRMWInst::Xchg;
    return {one(0, exchanges ? Operation::atomic_exchange : Operation::atomic_update,
                size_of(update), update->getAlign(), flags_for(update->getOrdering()))};
  }
  if (auto* swap = dyn_cast<AtomicCmpXchgInst>(&each)) {
    return {one(0, Operation::atomic_update, size_of(swap->getNewValOperand()), swap->getAlign(),
                flags_for(swap->getSuccessOrdering()))};
  }
  if (is_call_of(each, copy_marker)) {
    const auto given = [&](unsigned index) {
      return cast<ConstantInt>(each.getOperand(index))->getZExtValue();
    };
    return {one(0, static_cast<Operation>(given(3)), given(1), Align(given(2)), Site::is_copy)};
  }
  auto* fill = dyn_cast<MemIntrinsic>(&each);
  if (fill == nullptr) return {};
  const auto* length = dyn_cast<ConstantInt>(fill->getLength());
  const std::uint64_t bytes = length != nullptr ? length->getZExtValue() : 0;
  const Access write = one(0, Operation::write, bytes, Align(1), Site::is_copy);
  if (isa<MemSetInst>(fill)) return {write};
  return {one(1, Operation::read, bytes, Align(1), Site::is_copy), write};
}

/// The CPU's instructions must not count on more than was checked.
void limit_alignment(Instruction& each, unsigned operand, Align most) {
  if (auto* load = dyn_cast<LoadInst>(&each); load != nullptr && !load->isAtomic())
    load->setAlignment(std::min(load->getAlign(), most));
  if (auto* store = dyn_cast<StoreInst>(&each); store != nullptr && !store->isAtomic())
    store->setAlignment(std::min(store->getAlign(), most));
  if (auto* fill = dyn_cast<MemIntrinsic>(&each))
    fill->removeParamAttr(operand, Attribute::Alignment);
}

class Instrumenter {
 public:
  Instrumenter(Unit& unit, Function& function)
      : unit_(unit),
        function_(function),
        layout_(unit.module.getDataLayout()),
        locals_(unit, function) {}

  void run() {
    const std::vector<Access> accesses = find_accesses();
    for (const Access& access : accesses) {
      if (access.bytes == 0) {
        guard(access);
      } else {
        redirect(access);
      }
    }
    for (const Access& access : accesses) {
      if (!is_call_of(*access.instruction, copy_marker)) continue;
      access.instruction->replaceAllUsesWith(access.address());
      access.instruction->eraseFromParent();
    }
    locals_.place();
  }

 private:
  std::vector<Access> find_accesses() {
    std::vector<Access> found;
    Roots roots(layout_);
    for (Instruction& each : instructions(function_)) {
      if (each.hasMetadata(own_metadata)) continue;
      for (Access access : accesses_of(each, layout_)) {
        limit_alignment(each, access.operand, Align(1));
        access.root = roots.of(access.address());
        access.step = origin_of(access.address(), layout_).step;
        if (needs_check(access)) found.push_back(access);
      }
    }
    return found;
  }

  bool needs_check(const Access& access) {
    if (is_call_of(*access.instruction, copy_marker)) return true;
    if (is_call_of(*access.root, copy_marker)) return false;
    const auto* root = dyn_cast<Instruction>(access.root);
    if (root != nullptr && root->hasMetadata(argument_metadata)) {
      if (isa<LoadInst>(access.instruction))
        access.instruction->setMetadata(LLVMContext::MD_invariant_load,
                                        MDNode::get(unit_.context, {}));
      return false;
    }
    const bool may_be_known = access.bytes != 0 && access.step >= access.alignment &&
                              (isa<AllocaInst>(access.root) || !writes(access.operation));
    return !may_be_known || is_statically_inside(access.address(), access.bytes, layout_) != true;
  }

  Constant* site_of(const Access& access) {
    return unit_.site(access.instruction->getDebugLoc(),
                      static_cast<std::uint8_t>(access.operation), access.flags, access.alignment);
  }

  Value* plain(Builder& builder, Value* address) const {
    return builder.CreatePointerBitCastOrAddrSpaceCast(address, unit_.pointer);
  }

  Value* stored_value(Builder& builder, const Access& access) const {
    if ((access.flags & Site::has_value) == 0) return builder.getInt64(0);
    Value* value = access.instruction->getOperand(0);
    Type* bits =
        builder.getIntNTy(static_cast<unsigned>(layout_.getTypeSizeInBits(value->getType())));
    return builder.CreateZExt(builder.CreateBitOrPointerCast(value, bits), builder.getInt64Ty());
  }

  /// Outside its bounds, the access gets its address from the executor.
  void redirect(const Access& access) {
    Builder builder(access.instruction);
    Type* word = builder.getInt64Ty();
    Value* address = access.address();
    auto* local = dyn_cast<AllocaInst>(access.root);
    Value* base = nullptr;
    Value* limit = nullptr;
    if (local != nullptr) {
      const std::uint64_t size = locals_.bytes_of(*local);
      base = builder.CreatePtrToInt(local, word);
      limit = builder.getInt64(size >= access.bytes ? size - access.bytes + 1 : 0);
    } else {
      Value* bounds =
          unit_.call_pure(builder, "__accelscope_bounds", StructType::get(word, word),
                          {plain(builder, access.root), builder.getInt64(access.bytes),
                           builder.getInt32(static_cast<std::uint32_t>(access.alignment)),
                           builder.getInt32(writes(access.operation) ? 1 : 0)});
      base = builder.CreateExtractValue(bounds, 0);
      limit = builder.CreateExtractValue(bounds, 1);
    }
    Value* number = builder.CreatePtrToInt(address, word);
    Value* offset = builder.CreateSub(number, base);
    Value* is_doubtful = builder.CreateICmpUGE(offset, limit);
    if (access.step < access.alignment) {
      Value* excess = builder.CreateAnd(local != nullptr ? offset : number, access.alignment - 1);
      is_doubtful = builder.CreateOr(is_doubtful, builder.CreateIsNotNull(excess));
    }

    BasicBlock* before = access.instruction->getParent();
    builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(is_doubtful, access.instruction, false,
                                  MDBuilder(unit_.context).createUnlikelyBranchWeights()));
    Value* bytes = builder.getInt64(access.bytes);
    Value* given =
        local != nullptr
            ? unit_.call(builder, "__accelscope_leave_local", unit_.pointer,
                         {site_of(access), locals_.row_of(*local), offset, bytes})
            : unit_.call(builder, "__accelscope_access", unit_.pointer,
                         {site_of(access), plain(builder, access.root), plain(builder, address),
                          bytes, stored_value(builder, access)});
    given = builder.CreatePointerBitCastOrAddrSpaceCast(given, address->getType());
    PHINode* chosen = PHINode::Create(address->getType(), 2, "", access.instruction->getIterator());
    chosen->addIncoming(address, before);
    chosen->addIncoming(given, builder.GetInsertBlock());
    access.instruction->setOperand(access.operand, chosen);
  }

  /// A long copy or fill happens only if the executor admits it.
  void guard(const Access& access) {
    auto* fill = dyn_cast<MemIntrinsic>(access.instruction);
    if (fill == nullptr)
      return unit_.error(access.instruction->getDebugLoc(),
                         "accelscope cc does not support a value this wide");
    Builder builder(fill);
    Value* is_admitted =
        unit_.call(builder, "__accelscope_admits", builder.getInt32Ty(),
                   {site_of(access), plain(builder, access.root), plain(builder, access.address()),
                    builder.CreateZExt(fill->getLength(), builder.getInt64Ty())});
    fill->moveBefore(SplitBlockAndInsertIfThen(builder.CreateIsNotNull(is_admitted), fill, false));
  }

  Unit& unit_;
  Function& function_;
  const DataLayout& layout_;
  Locals locals_;
};

/// A call would copy such an argument unchecked, and its callee would have a local that the
/// executor does not know.
void expose_copied_arguments(Unit& unit, Function& function) {
  const DataLayout& layout = unit.module.getDataLayout();
  Builder builder(unit.context);
  for (Argument& parameter : function.args()) {
    if (!parameter.hasByValAttr()) continue;
    builder.SetInsertPoint(function.getEntryBlock().begin());
    AllocaInst* copy = builder.CreateAlloca(parameter.getParamByValType());
    parameter.replaceAllUsesWith(copy);
    builder.SetInsertPoint(unit.start_of(function));
    builder.CreateMemCpy(copy, Align(1), &parameter, Align(1),
                         layout.getTypeAllocSize(copy->getAllocatedType()));
    parameter.removeAttr(Attribute::ByVal);
  }
  for (Instruction& each : instructions(function)) {
    auto* call = dyn_cast<CallInst>(&each);
    for (unsigned index = 0; call != nullptr && index < call->arg_size(); ++index)
      call->removeParamAttr(index, Attribute::ByVal);
  }
}

}  // namespace

void check_accesses(Unit& unit, Function& function) {
  expose_copied_arguments(unit, function);
  Instrumenter(unit, function).run();
}

}  // namespace accelscope::kernel::pass
