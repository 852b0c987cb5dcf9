#include "kernel/pass/roots.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/Operator.h>

#include <vector>

#include "kernel/abi.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

/// Goes back through offsets and casts. `offsets` gets a bit of each number that was added.
Value* without_offsets(Value* address, const DataLayout& layout, std::uint64_t& offsets) {
  while (isa<GEPOperator, AddrSpaceCastOperator, BitCastOperator>(address)) {
    if (const auto* step = dyn_cast<GEPOperator>(address)) {
      MapVector<Value*, APInt> scales;
      APInt fixed(64, 0);
      if (!step->collectOffset(layout, 64, scales, fixed)) offsets |= 1U;
      offsets |= fixed.getZExtValue();
      for (const auto& [index, scale] : scales) offsets |= scale.getZExtValue();
    }
    address = cast<User>(address)->getOperand(0);
  }
  return address;
}

/// The operands that a choice among pointers may yield. None for any other value.
iterator_range<Use*> choices_of(Value* value) {
  if (auto* phi = dyn_cast<PHINode>(value)) return phi->incoming_values();
  if (auto* select = dyn_cast<SelectInst>(value)) return {select->op_begin() + 1, select->op_end()};
  return {static_cast<Use*>(nullptr), static_cast<Use*>(nullptr)};
}

}  // namespace

Origin origin_of(Value* address, const DataLayout& layout) {
  std::uint64_t offsets = std::uint64_t{1} << 32U;
  SmallPtrSet<Value*, 16> seen;
  SmallVector<Value*> roots;
  for (SmallVector<Value*> left{address}; !left.empty();) {
    Value* value = without_offsets(left.pop_back_val(), layout, offsets);
    if (!seen.insert(value).second) continue;
    if (choices_of(value).empty()) roots.push_back(value);
    for (const Use& choice : choices_of(value)) left.push_back(choice);
  }
  return {roots.size() == 1 ? roots[0] : nullptr, offsets & -offsets};
}

std::optional<bool> is_statically_inside(Value* address, std::uint64_t bytes,
                                         const DataLayout& layout) {
  APInt offset(64, 0);
  const Value* base = address->stripAndAccumulateConstantOffsets(layout, offset, true);
  std::optional<std::uint64_t> size;
  if (const auto* local = dyn_cast<AllocaInst>(base)) {
    if (const auto fixed = local->getAllocationSize(layout)) size = fixed->getFixedValue();
  }
  const auto* global = dyn_cast<GlobalVariable>(base);
  if (global != nullptr && global->isConstant() && global->hasDefinitiveInitializer())
    size = layout.getTypeAllocSize(global->getValueType());
  if (!size) return std::nullopt;
  if (global != nullptr && global->hasAttribute(margin_attribute)) {
    offset -= variable_margin;
    *size -= 2 * variable_margin;
  }
  return offset.ule(*size) && bytes <= *size - offset.getZExtValue();
}

Value* Roots::of(Value* address) {
  std::vector<Instruction*> unfinished;
  const auto find = [&](Value* value) {
    std::uint64_t ignored = 0;
    value = without_offsets(value, layout_, ignored);
    if (choices_of(value).empty()) return value;
    Value*& root = known_[value];
    if (root == nullptr) root = origin_of(value, layout_).root;
    if (root == nullptr) {
      // A copy of the choice, whose operands will become roots in their turn.
      Instruction* copy = unfinished.emplace_back(cast<Instruction>(value)->clone());
      copy->insertBefore(cast<Instruction>(value));
      root = copy;
    }
    return root;
  };
  Value* root = find(address);
  while (!unfinished.empty()) {
    Instruction* choice = unfinished.back();
    unfinished.pop_back();
    for (Use& each : choices_of(choice)) each.set(find(each));
  }
  return root;
}

}  // namespace accelscope::kernel::pass
