#include <llvm/IR/InstIterator.h>

#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

Value* divide(Builder& builder, const BinaryOperator& division) {
  Value* top = division.getOperand(0);
  Value* bottom = division.getOperand(1);
  Type* type = top->getType();
  const auto operation = division.getOpcode();
  Value* all_ones = Constant::getAllOnesValue(type);
  Value* is_zero = builder.CreateIsNull(bottom);
  const bool is_signed = operation == Instruction::SDiv || operation == Instruction::SRem;
  // The lowest number divided by -1 traps too.
  Value* is_minus_one = is_signed ? builder.CreateICmpEQ(bottom, all_ones) : builder.getFalse();
  Value* safe = builder.CreateSelect(builder.CreateOr(is_zero, is_minus_one),
                                     ConstantInt::get(type, 1), bottom);
  Value* result = builder.CreateBinOp(operation, top, safe);
  if (operation == Instruction::SDiv)
    result = builder.CreateSelect(is_minus_one, builder.CreateNeg(top), result);
  return builder.CreateSelect(is_zero, all_ones, result);
}

/// A GPU shifts by the whole amount, where the CPU takes its low bits.
Value* shift(Builder& builder, const BinaryOperator& shifting) {
  Value* amount = shifting.getOperand(1);
  Type* type = amount->getType();
  Value* most = ConstantInt::get(type, type->getScalarSizeInBits() - 1);
  Value* fits = builder.CreateICmpULE(amount, most);
  if (shifting.getOpcode() == Instruction::AShr)
    return builder.CreateAShr(shifting.getOperand(0), builder.CreateSelect(fits, amount, most));
  return builder.CreateSelect(
      fits, builder.CreateBinOp(shifting.getOpcode(), shifting.getOperand(0), amount),
      Constant::getNullValue(type));
}

/// It saturates at 32 bits or more, and a narrower result is the low part of that.
Value* to_integer(Builder& builder, const Instruction& conversion) {
  Type* type = conversion.getType();
  Type* wide = type->getIntegerBitWidth() < 32 ? builder.getInt32Ty() : type;
  Value* from = conversion.getOperand(0);
  const auto saturating =
      isa<FPToSIInst>(conversion) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat;
  return builder.CreateTrunc(builder.CreateIntrinsic(saturating, {wide, from->getType()}, {from}),
                             type);
}

Value* defined(Builder& builder, Instruction& instruction) {
  if (!instruction.getType()->isIntegerTy()) return nullptr;
  if (isa<FPToSIInst, FPToUIInst>(instruction)) return to_integer(builder, instruction);
  const auto* binary = dyn_cast<BinaryOperator>(&instruction);
  if (binary == nullptr) return nullptr;
  const auto* constant = dyn_cast<ConstantInt>(binary->getOperand(1));
  if (binary->isIntDivRem() &&
      (constant == nullptr || constant->isZero() || constant->isMinusOne()))
    return divide(builder, *binary);
  if (binary->isShift() && (constant == nullptr || constant->uge(constant->getBitWidth())))
    return shift(builder, *binary);
  return nullptr;
}

}  // namespace

void define_arithmetic(Function& function) {
  for (Instruction& each : make_early_inc_range(instructions(function))) {
    Builder builder(&each);
    if (Value* result = defined(builder, each)) {
      each.replaceAllUsesWith(result);
      each.eraseFromParent();
    }
  }
}

}  // namespace accelscope::kernel::pass
