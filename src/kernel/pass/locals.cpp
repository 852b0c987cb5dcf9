#include "kernel/pass/locals.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

/// Also the least room between two, so that a pointer to one's end is not the other's start.
constexpr std::uint64_t local_alignment = 16;
/// CUDA's limit for a thread.
constexpr std::uint64_t most_local_bytes = std::uint64_t{512} << 10U;

bool gets_about(const AllocaInst& local) {
  for (SmallVector<const Value*> left{&local}; !left.empty();) {
    for (const Use& use : left.pop_back_val()->uses()) {
      const User* user = use.getUser();
      if (isa<GetElementPtrInst>(user)) {
        left.push_back(user);
      } else if (isa<StoreInst>(user) ? use.getOperandNo() == 0 : !isa<LoadInst, ICmpInst>(user)) {
        const auto* fill = dyn_cast<MemIntrinsic>(user);
        const auto* length = fill != nullptr ? dyn_cast<ConstantInt>(fill->getLength()) : nullptr;
        if (length == nullptr || length->uge(widest_access + 1)) return true;
      }
    }
  }
  return false;
}

}  // namespace

Locals::Locals(Unit& unit, Function& function)
    : unit_(unit), function_(function), kernel_(unit.kernel_of(function)) {
  has_waits_ = any_of(instructions(function),
                      [](const Instruction& each) { return is_call_of(each, wait_marker); });
  std::uint64_t placed_bytes = 0;
  std::uint64_t all_bytes = 0;
  for (Instruction& each : function.getEntryBlock()) {
    auto* local = dyn_cast<AllocaInst>(&each);
    if (local == nullptr) continue;
    local->setAlignment(std::max(local->getAlign(), Align(local_alignment)));
    const bool is_placed = has_waits_ || gets_about(*local);
    locals_[local] = {is_placed, placed_bytes};
    if (is_placed) placed_bytes += alignTo(bytes_of(*local) + 1, local_alignment);
    all_bytes += bytes_of(*local);
  }
  if (kernel_ != nullptr) kernel_->local_bytes = static_cast<std::uint32_t>(placed_bytes);
  if (all_bytes <= most_local_bytes) return;
  const auto has_line = [](const Instruction& each) {
    return static_cast<bool>(each.getDebugLoc());
  };
  const auto first = find_if(instructions(function), has_line);
  unit.error(first != inst_end(function) ? first->getDebugLoc().get() : nullptr,
             "this function has " + Twine(all_bytes) +
                 " bytes of local variables, and a thread may have 512 KiB");
}

std::uint64_t Locals::bytes_of(const AllocaInst& local) const {
  return local.getAllocationSize(unit_.module.getDataLayout())->getFixedValue();
}

Constant* Locals::row_of(AllocaInst& local) {
  Local& known = locals_[&local];
  if (known.row != nullptr) return known.row;
  VariableInfo info{.kind = Variable::Kind::local,
                    .declared = unit_.site(nullptr),
                    .bytes = bytes_of(local),
                    .index = known.offset};
  if (const auto* source = cast_or_null<DILocalVariable>(local.getMetadata(variable_metadata))) {
    info.name = source->getName();
    info.declared = unit_.site(source->getFile(), source->getLine(),
                               source->getScope()->getSubprogram()->getName());
  }
  return known.row = unit_.variable(info);
}

void Locals::place() {
  kernel_ != nullptr ? place_in_frame() : place_on_stack();
  for (Instruction& each : function_.getEntryBlock()) each.setMetadata(variable_metadata, nullptr);
}

void Locals::place_in_frame() {
  if (kernel_->local_bytes == 0) return;
  Builder builder(unit_.context);
  builder.SetInsertPoint(unit_.start_of(function_));
  Value* frame = unit_.load_field(builder, unit_.pointer, offsetof(BlockState, locals));
  if (has_waits_) {
    frame = builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), kernel_->local_bytes), frame,
                              function_.getArg(thread_parameter));
  }
  for (auto& [local, known] : locals_) {
    if (!known.is_placed) continue;
    kernel_->variables.push_back(row_of(*local));
    local->replaceAllUsesWith(builder.CreateConstGEP1_64(builder.getInt8Ty(), frame, known.offset));
    local->eraseFromParent();
  }
}

void Locals::place_on_stack() {
  Builder builder(unit_.context);
  std::uint32_t pushed = 0;
  for (auto& [local, known] : locals_) {
    if (!known.is_placed) continue;
    Constant* row = row_of(*local);
    local->setAllocatedType(ArrayType::get(builder.getInt8Ty(), bytes_of(*local) + 1));
    local->setOperand(0, builder.getInt32(1));
    builder.SetInsertPoint(local->getNextNode());
    unit_.call(builder, "__accelscope_push_local", builder.getVoidTy(), {row, local});
    ++pushed;
  }
  for (BasicBlock& block : function_) {
    if (pushed == 0 || !isa<ReturnInst>(block.getTerminator())) continue;
    builder.SetInsertPoint(block.getTerminator());
    unit_.call(builder, "__accelscope_pop_locals", builder.getVoidTy(), {builder.getInt32(pushed)});
  }
}

}  // namespace accelscope::kernel::pass
