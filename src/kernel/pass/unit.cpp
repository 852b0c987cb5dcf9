#include "kernel/pass/unit.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "kernel/device_code.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

Constant* record(ArrayRef<Constant*> fields) { return ConstantStruct::getAnon(fields); }

}  // namespace

std::string path_of(const DIFile* file) {
  if (file == nullptr) return "";
  SmallString<256> path(file->getFilename());
  sys::fs::make_absolute(file->getDirectory(), path);
  sys::path::remove_dots(path);
  return std::string(path);
}

bool is_ours(const DIFile* file) {
  return path_of(file).find("/accelscope/" + std::string(headers_folder) + "/") !=
         std::string::npos;
}

bool is_call_of(const Value& value, StringRef name) {
  const auto* call = dyn_cast<CallInst>(&value);
  return call != nullptr && call->getCalledOperand()->getName() == name;
}

Unit::Unit(Module& lowered, ModuleAnalysisManager& analyses)
    : module(lowered),
      context(lowered.getContext()),
      pointer(PointerType::get(context, 0)),
      analyses_(analyses) {}

FunctionAnalysisManager& Unit::fresh_analyses(Function& /*function*/) {
  auto& manager = analyses_.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
  manager.clear();
  return manager;
}

void Unit::remove_unused() {
  analyses_.clear();
  // The tables are not yet tied to anything that stays.
  SmallVector<GlobalValue*> kept;
  for (const KernelInfo& kernel : kernels) kept.push_back(kernel.thread);
  for (GlobalVariable& each : module.globals()) {
    if (each.hasAttribute(symbol_attribute) || each.getName().starts_with("accelscope."))
      kept.push_back(&each);
  }
  appendToCompilerUsed(module, kept);
  GlobalDCEPass().run(module, analyses_);
  if (auto* used = module.getNamedGlobal("llvm.compiler.used")) used->eraseFromParent();
  for (GlobalValue* each : kept) each->removeDeadConstantUsers();
}

std::vector<Function*> Unit::functions() const {
  std::vector<Function*> defined;
  for (Function& function : module) {
    if (!function.isDeclaration()) defined.push_back(&function);
  }
  return defined;
}

KernelInfo* Unit::kernel_of(const Function& function) {
  const auto found = std::ranges::find(kernels, &function, &KernelInfo::thread);
  return found != kernels.end() ? &*found : nullptr;
}

void Unit::error(const DILocation* where, const Twine& message) {
  while (where != nullptr && is_ours(where->getFile()) && where->getInlinedAt() != nullptr)
    where = where->getInlinedAt();
  std::string line = "accelscope cc";
  if (where != nullptr) {
    line = (where->getFilename() + ":" + Twine(where->getLine()) + ":" + Twine(where->getColumn()))
               .str();
  }
  line += (": error: " + message + "\n").str();
  if (errors_.insert(line).second) errs() << line;
}

Constant* Unit::global(Constant* value, bool is_constant) {
  return new GlobalVariable(module, value->getType(), is_constant, GlobalValue::PrivateLinkage,
                            value, "accelscope.table");
}

Constant* Unit::array(ArrayRef<Constant*> values) {
  if (values.empty()) return ConstantPointerNull::get(pointer);
  return global(ConstantArray::get(ArrayType::get(values[0]->getType(), values.size()), values));
}

Constant* Unit::text(StringRef words) {
  Constant*& known = texts_[words.str()];
  if (known == nullptr) known = global(ConstantDataArray::getString(context, words));
  return known;
}

Constant* Unit::number(std::uint64_t value, unsigned bits) {
  return ConstantInt::get(IntegerType::get(context, bits), value);
}

Constant* Unit::line(const DIFile* file, unsigned line_number, StringRef function) {
  return record({text(path_of(file)), text(function), number(line_number)});
}

Constant* Unit::make_site(ArrayRef<Constant*> lines, std::uint8_t operation, std::uint8_t flags,
                          std::uint64_t alignment) {
  return global(record({array(lines), number(lines.size()), number(0), number(operation, 8),
                        number(flags, 8), number(alignment, 8)}),
                false);
}

Constant* Unit::site(const DILocation* where, std::uint8_t operation, std::uint8_t flags,
                     std::uint64_t alignment) {
  Constant*& known = sites_[{where, operation, flags, alignment}];
  if (known != nullptr) return known;
  std::vector<Constant*> lines;
  for (; where != nullptr; where = where->getInlinedAt()) {
    if (is_ours(where->getFile()) || where->getLine() == 0) continue;
    lines.push_back(
        line(where->getFile(), where->getLine(), where->getScope()->getSubprogram()->getName()));
  }
  return known = make_site(lines, operation, flags, alignment);
}

Constant* Unit::site(const DIFile* file, unsigned line_number, StringRef function) {
  if (file == nullptr || is_ours(file)) return site(nullptr);
  return make_site({line(file, line_number, function)}, 0, 0, 1);
}

Constant* Unit::variable(const VariableInfo& info) {
  return global(record({text(info.symbol), text(info.source), text(info.name), info.declared,
                        info.address != nullptr ? info.address : ConstantPointerNull::get(pointer),
                        number(info.bytes, 64), number(info.index, 64),
                        number(static_cast<std::uint32_t>(info.kind))}));
}

Constant* Unit::point(Function* region, Constant* site, Wait wait) {
  Constant* code = region;
  return record({code != nullptr ? code : ConstantPointerNull::get(pointer), site,
                 number(static_cast<std::uint32_t>(wait))});
}

void Unit::add_registration() {
  std::vector<Constant*> rows;
  for (const KernelInfo& each : kernels) {
    SmallVector<Constant*> pointers;
    for (const std::string& name : each.pointers) pointers.push_back(text(name));
    rows.push_back(
        record({text(each.symbol), text(each.source), array(each.points), array(each.variables),
                array(pointers), number(pointers.size()), number(each.points.size()),
                number(each.variables.size()), number(each.spill_bytes), number(each.local_bytes),
                number(each.shared_slots), number(each.max_threads)}));
  }
  Constant* table = global(record({number(abi_version), number(rows.size()),
                                   number(variables.size()), array(rows), array(variables)}));
  Function* constructor =
      Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                       GlobalValue::InternalLinkage, "accelscope.register", module);
  Builder builder(BasicBlock::Create(context, "", constructor));
  call(builder, "__accelscope_register", builder.getVoidTy(), {table});
  builder.CreateRetVoid();
  // Before the host's side names the kernels.
  appendToGlobalCtors(module, constructor, 101);
}

CallInst* Unit::call(Builder& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  SmallVector<Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  return builder.CreateCall(
      module.getOrInsertFunction(name, FunctionType::get(result, types, false)), arguments);
}

CallInst* Unit::call_pure(Builder& builder, StringRef name, Type* result,
                          ArrayRef<Value*> arguments) {
  CallInst* made = call(builder, name, result, arguments);
  Function& callee = *made->getCalledFunction();
  callee.setDoesNotAccessMemory();
  callee.setDoesNotThrow();
  callee.setWillReturn();
  callee.setSpeculatable();
  return made;
}

BasicBlock::iterator Unit::start_of(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  // A thread function's entry will choose among its points.
  if (kernel_of(function) == nullptr) return entry.getFirstNonPHIOrDbgOrAlloca();
  return entry.getTerminator()->getSuccessor(0)->begin();
}

Value* Unit::block_state(Builder& builder) {
  Function& function = *builder.GetInsertBlock()->getParent();
  if (kernel_of(function) != nullptr) return function.getArg(block_parameter);
  return call_pure(builder, "__accelscope_block", pointer, {});
}

void Unit::mark(Instruction& instruction, const char* metadata) {
  instruction.setMetadata(metadata, MDNode::get(context, {}));
}

Value* Unit::load_fixed(Builder& builder, Type* type, Value* base, std::size_t offset) {
  LoadInst* load =
      builder.CreateLoad(type, builder.CreateConstGEP1_64(builder.getInt8Ty(), base, offset));
  load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(context, {}));
  mark(*load, own_metadata);
  return load;
}

Instruction* Unit::store_own(Builder& builder, Value* value, Value* base, std::size_t offset) {
  StoreInst* store =
      builder.CreateStore(value, builder.CreateConstGEP1_64(builder.getInt8Ty(), base, offset));
  mark(*store, own_metadata);
  return store;
}

}  // namespace accelscope::kernel::pass
