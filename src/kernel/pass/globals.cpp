#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>

#include "kernel/pass/roots.h"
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
Constant* add_on_host(Unit& unit, GlobalVariable& variable) {
  const bool is_fixed = variable.isConstant() && !variable.isExternallyInitialized();
  Type* byte = Type::getInt8Ty(unit.context);
  Constant* margin = Constant::getNullValue(ArrayType::get(byte, variable_margin));
  Constant* contents = ConstantStruct::getAnon({margin, variable.getInitializer(), margin}, true);
  auto* moved = new GlobalVariable(unit.module, contents->getType(), is_fixed,
                                   GlobalValue::InternalLinkage, contents);
  moved->takeName(&variable);
  moved->setAlignment(Align(variable_margin));
  moved->addAttribute(margin_attribute);
  return ConstantExpr::getGetElementPtr(
      byte, moved, ConstantInt::get(Type::getInt64Ty(unit.context), variable_margin));
}

/// Gives each function that uses `variable` the address from `find`, and returns those functions.
std::vector<Function*> look_up_at_run_time(Unit& unit, GlobalVariable& variable, auto find) {
  convertUsersOfConstantsToInstructions({&variable});
  MapVector<Function*, Value*> addresses;
  for (Use& use : make_early_inc_range(variable.uses())) {
    auto* user = dyn_cast<Instruction>(use.getUser());
    if (user == nullptr) continue;
    Value*& address = addresses[user->getFunction()];
    if (address == nullptr) {
      Builder builder(unit.context);
      builder.SetInsertPoint(unit.start_of(*user->getFunction()));
      address = find(builder);
    }
    // Clang casts it to a plain pointer before any use.
    user->replaceAllUsesWith(address);
    user->eraseFromParent();
  }
  std::vector<Function*> users;
  for (const auto& [function, address] : addresses) users.push_back(function);
  return users;
}

void move_to_host(Unit& unit, GlobalVariable& variable) {
  VariableInfo info = describe(unit, variable);
  info.address = add_on_host(unit, variable);
  if (info.kind == Variable::Kind::managed) {
    info.address = new GlobalVariable(unit.module, unit.pointer, false, GlobalValue::PrivateLinkage,
                                      info.address);
    look_up_at_run_time(unit, variable, [&](Builder& builder) {
      return unit.load_fixed(builder, unit.pointer, info.address, 0);
    });
  } else {
    variable.replaceAllUsesWith(
        ConstantExpr::getPointerBitCastOrAddrSpaceCast(info.address, variable.getType()));
  }
  unit.variables.push_back(unit.variable(info));
}

using Users = DenseMap<const Function*, std::vector<std::uint32_t>>;

Constant* move_to_block(Unit& unit, GlobalVariable& variable, std::uint32_t index, Users& users) {
  const auto find = [&](Builder& builder) {
    Value* table = unit.load_field(builder, unit.pointer, offsetof(BlockState, shared));
    return unit.load_fixed(builder, unit.pointer, table, index * sizeof(void*));
  };
  for (const Function* user : look_up_at_run_time(unit, variable, find))
    users[user].push_back(index);
  VariableInfo info = describe(unit, variable);
  info.index = index;
  return unit.variable(info);
}

/// `threadIdx` and its kin have no contents, but are converted through their address.
bool is_built_in(const GlobalVariable& variable) {
  const auto* type = dyn_cast<StructType>(variable.getValueType());
  return type != nullptr && type->hasName() && type->getName().contains("__cuda_builtin");
}

bool mentions_shared(const Constant& value) {
  for (SmallVector<const Constant*> left{&value}; !left.empty();) {
    const Constant* part = left.pop_back_val();
    if (const auto* global = dyn_cast<GlobalValue>(part)) {
      if (global->getAddressSpace() == shared_space) return true;
    } else {
      for (const Use& operand : part->operands()) left.push_back(cast<Constant>(operand));
    }
  }
  return false;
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

void expand_shared_initialisers(Unit& unit) {
  for (GlobalVariable& variable : unit.module.globals()) {
    if (!variable.isConstant() || !variable.hasInitializer() ||
        !mentions_shared(*variable.getInitializer()))
      continue;
    convertUsersOfConstantsToInstructions({&variable});
    SmallVector<User*> users(variable.users());
    for (std::size_t next = 0; next < users.size(); ++next) {
      if (isa<AddrSpaceCastInst>(users[next])) append_range(users, users[next]->users());
      auto* copy = dyn_cast<MemCpyInst>(users[next]);
      if (copy == nullptr) continue;
      Builder(copy).CreateAlignedStore(variable.getInitializer(), copy->getRawDest(),
                                       copy->getDestAlign());
      copy->eraseFromParent();
    }
    for (User* cast_left : make_early_inc_range(variable.users())) {
      if (isa<AddrSpaceCastInst>(cast_left) && cast_left->use_empty())
        cast<Instruction>(cast_left)->eraseFromParent();
    }
  }
}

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
    const std::string name = demangle(variable->getName());
    const bool is_missing =
        variable->isDeclaration() && variable->getAddressSpace() != shared_space;
    if (variable->getAddressSpace() == shared_space) {
      shared_rows.push_back(
          move_to_block(unit, *variable, static_cast<std::uint32_t>(shared_rows.size()), users));
    } else if (!is_missing) {
      move_to_host(unit, *variable);
    } else if (is_built_in(*variable)) {
      variable->replaceAllUsesWith(Constant::getNullValue(variable->getType()));
    }
    convertUsersOfConstantsToInstructions({variable});
    if (variable->use_empty()) {
      variable->eraseFromParent();
    } else if (is_missing) {
      unit.error(first_use_of(*variable),
                 "the device variable `" + name +
                     "` has no definition; if another file has it, compile with -rdc=true");
    } else {
      unit.error(nullptr, "accelscope cc does not support the address of `" + name +
                              "` in a static variable's initialiser");
    }
  }
  for (KernelInfo& kernel : unit.kernels) list_shared(kernel, users, shared_rows);
}

}  // namespace accelscope::kernel::pass
