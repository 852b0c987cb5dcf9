#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/ReplaceConstant.h>

#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

// NVPTX's address spaces.
constexpr unsigned shared_space = 3;
constexpr unsigned constant_space = 4;

Variable::Kind kind_of(const GlobalVariable& variable) {
  using Kind = Variable::Kind;
  if (variable.getAddressSpace() == shared_space)
    return variable.isDeclaration() ? Kind::dynamic : Kind::shared;
  if (variable.hasAttribute(managed_attribute)) return Kind::managed;
  if (variable.getAddressSpace() == constant_space) return Kind::constant;
  return variable.isConstant() ? Kind::literal : Kind::device;
}

VariableInfo describe(Unit& unit, const GlobalVariable& variable) {
  VariableInfo info{.kind = kind_of(variable),
                    .symbol = variable.getAttribute(symbol_attribute).getValueAsString().str(),
                    .source = variable.getAttribute(source_attribute).getValueAsString().str(),
                    .declared = unit.site(nullptr),
                    .bytes = unit.module.getDataLayout().getTypeAllocSize(variable.getValueType())};
  if (info.kind != Variable::Kind::literal) info.name = demangle(variable.getName());
  SmallVector<DIGlobalVariableExpression*> sources;
  variable.getDebugInfo(sources);
  if (!sources.empty()) {
    const DIGlobalVariable& source = *sources[0]->getVariable();
    const auto* scope = dyn_cast_or_null<DILocalScope>(source.getScope());
    info.name = source.getName();
    info.declared = unit.site(source.getFile(), source.getLine(),
                              scope != nullptr ? scope->getSubprogram()->getName() : "");
  }
  return info;
}

const DILocation* first_use_of(const GlobalVariable& variable) {
  for (const User* user : variable.users()) {
    if (const auto* instruction = dyn_cast<Instruction>(user)) return instruction->getDebugLoc();
  }
  return nullptr;
}

/// The same variable where the host has its own. Constant ones change between launches.
void move_to_host(Unit& unit, GlobalVariable& variable) {
  VariableInfo info = describe(unit, variable);
  const bool is_fixed = variable.isConstant() && !variable.isExternallyInitialized();
  auto* moved = new GlobalVariable(unit.module, variable.getValueType(), is_fixed,
                                   GlobalValue::InternalLinkage, variable.getInitializer());
  moved->takeName(&variable);
  // With room between them, a pointer to one's end is not another's start.
  moved->setAlignment(std::max(variable.getAlign().valueOrOne(), Align(256)));
  variable.replaceAllUsesWith(
      ConstantExpr::getPointerBitCastOrAddrSpaceCast(moved, variable.getType()));
  variable.eraseFromParent();
  info.address = moved;
  unit.variables.push_back(unit.variable(info));
}

using Users = DenseMap<const Function*, std::vector<std::uint32_t>>;

void move_to_block(Unit& unit, GlobalVariable& variable, std::uint32_t index, Users& users) {
  DenseMap<Function*, Value*> addresses;
  for (Use& use : make_early_inc_range(variable.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    if (user == nullptr) continue;
    Value*& address = addresses[user->getFunction()];
    if (address == nullptr) {
      Builder builder(unit.context);
      builder.SetInsertPoint(unit.start_of(*user->getFunction()));
      Value* table = unit.load_field(builder, unit.pointer, offsetof(BlockState, shared));
      address = unit.load_fixed(builder, unit.pointer, table, index * sizeof(void*));
      users[user->getFunction()].push_back(index);
    }
    // Clang casts it to a plain pointer before any use.
    user->replaceAllUsesWith(address);
    user->eraseFromParent();
  }
}

void list_shared(KernelInfo& kernel, const Users& users, ArrayRef<Constant*> rows) {
  std::set<std::uint32_t> used;
  SetVector<const Function*> reached;
  reached.insert(kernel.thread);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Function* function = reached[next];
    for (const std::uint32_t index : users.lookup(function)) used.insert(index);
    for (const Instruction& each : instructions(*function)) {
      if (const auto* call = dyn_cast<CallInst>(&each)) reached.insert(call->getCalledFunction());
    }
  }
  for (const std::uint32_t index : used) kernel.variables.push_back(rows[index]);
  kernel.shared_slots = used.empty() ? 0 : *used.rbegin() + 1;
}

}  // namespace

void place_globals(Unit& unit) {
  std::vector<GlobalVariable*> all;
  for (GlobalVariable& each : unit.module.globals()) {
    if (!each.getName().starts_with("accelscope.") && !each.getName().starts_with("llvm."))
      all.push_back(&each);
  }
  Users users;
  std::vector<Constant*> shared_rows;
  for (GlobalVariable* variable : all) {
    variable->removeDeadConstantUsers();
    if (variable->getAddressSpace() != shared_space && !variable->isDeclaration()) {
      move_to_host(unit, *variable);
      continue;
    }
    convertUsersOfConstantsToInstructions({variable});
    if (variable->getAddressSpace() == shared_space) {
      VariableInfo info = describe(unit, *variable);
      info.index = shared_rows.size();
      shared_rows.push_back(unit.variable(info));
      move_to_block(unit, *variable, static_cast<std::uint32_t>(info.index), users);
    } else if (variable->getValueType()->isStructTy() &&
               variable->getValueType()->getStructName().contains("__cuda_builtin")) {
      // `threadIdx` and its kin have no contents, but are converted through their address.
      variable->replaceAllUsesWith(Constant::getNullValue(variable->getType()));
    }
    if (variable->use_empty()) {
      variable->eraseFromParent();
    } else {
      unit.error(first_use_of(*variable),
                 "the device variable `" + demangle(variable->getName()) +
                     "` has no definition; if another file has it, compile with -rdc=true");
    }
  }
  for (KernelInfo& kernel : unit.kernels) list_shared(kernel, users, shared_rows);
}

}  // namespace accelscope::kernel::pass
