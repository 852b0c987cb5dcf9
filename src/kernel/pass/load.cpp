#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "kernel/device_code.h"
#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

constexpr unsigned shared_space = 3;

void erase_global(Module& module, StringRef name) {
  if (GlobalVariable* found = module.getNamedGlobal(name)) found->eraseFromParent();
}

/// Clang exports a static kernel or variable, so that the host can name it.
bool is_static(const GlobalValue& value) {
  return value.hasLocalLinkage() || value.getName().contains("_GLOBAL__N_") ||
         value.getName().starts_with("_ZL") ||
         (isa<Function>(value) && cast<Function>(value).getSubprogram() != nullptr &&
          cast<Function>(value).getSubprogram()->isLocalToUnit());
}

std::vector<GlobalValue*> tag_kernels(Module& module, StringRef tag, bool is_relocatable) {
  std::vector<GlobalValue*> kernels;
  NamedMDNode* annotations = module.getNamedMetadata("nvvm.annotations");
  if (annotations == nullptr) return kernels;
  for (const MDNode* node : annotations->operands()) {
    auto* function = mdconst::dyn_extract_or_null<Function>(node->getOperand(0));
    if (function == nullptr || function->isDeclaration()) continue;
    const StringRef key = cast<MDString>(node->getOperand(1))->getString();
    if (key == "maxntidx") {
      const auto threads = mdconst::extract<ConstantInt>(node->getOperand(2))->getZExtValue();
      function->addFnAttr(max_threads_attribute, std::to_string(threads));
    } else if (key == "kernel") {
      function->addFnAttr(symbol_attribute, function->getName());
      function->addFnAttr(source_attribute, is_relocatable && !is_static(*function) ? "" : tag);
      kernels.push_back(function);
    }
  }
  annotations->eraseFromParent();
  return kernels;
}

void tag_managed(Module& module) {
  const GlobalVariable* annotations = module.getNamedGlobal("llvm.global.annotations");
  if (annotations == nullptr) return;
  for (const Use& entry : annotations->getInitializer()->operands()) {
    const auto part = [&](unsigned index) {
      return dyn_cast<GlobalVariable>(
          cast<Constant>(entry)->getOperand(index)->stripPointerCasts());
    };
    if (part(0) != nullptr &&
        cast<ConstantDataArray>(part(1)->getInitializer())->getAsCString() == "managed") {
      part(0)->addAttribute(managed_attribute);
    }
  }
  erase_global(module, "llvm.global.annotations");
}

/// Notes on the code itself what the host will call it, since linking may rename it.
void tag(Module& module, StringRef source, bool is_relocatable) {
  erase_global(module, "llvm.compiler.used");
  erase_global(module, "llvm.used");
  tag_managed(module);
  std::vector<GlobalValue*> kept = tag_kernels(module, source, is_relocatable);
  for (GlobalVariable& variable : module.globals()) {
    const unsigned space = variable.getAddressSpace();
    if (space == 0 || space == shared_space || variable.isDeclaration()) continue;
    variable.addAttribute(symbol_attribute, variable.getName());
    variable.addAttribute(source_attribute, is_relocatable && !is_static(variable) ? "" : source);
    kept.push_back(&variable);
  }
  for (GlobalValue* each : kept) {
    if (!is_static(*each)) continue;
    cast<GlobalObject>(each)->setComdat(nullptr);
    each->setLinkage(GlobalValue::InternalLinkage);
  }
  appendToCompilerUsed(module, kept);
}

void link(Unit& unit, StringRef records, bool is_relocatable) {
  const StringRef mark(device_code_mark);
  for (std::size_t at = 0; (at = records.find(mark)) != StringRef::npos;) {
    const auto [source, after_source] = records.substr(at + mark.size()).split('\n');
    const auto [size_text, code] = after_source.split('\n');
    std::size_t size = 0;
    if (size_text.getAsInteger(10, size) || size > code.size())
      return unit.error(nullptr, "the device code in an object file is cut short; build it again");
    // The reader needs it aligned.
    const auto copy = MemoryBuffer::getMemBufferCopy(code.take_front(size));
    auto parsed = parseBitcodeFile(*copy, unit.context);
    if (!parsed)
      return unit.error(nullptr, "cannot read device code: " + toString(parsed.takeError()));
    Module& module = **parsed;
    module.setTargetTriple(unit.module.getTargetTriple());
    module.setDataLayout(unit.module.getDataLayout());
    if (NamedMDNode* flags = module.getModuleFlagsMetadata()) flags->eraseFromParent();
    tag(module, source, is_relocatable);
    if (Linker::linkModules(unit.module, std::move(*parsed)))
      return unit.error(nullptr, "the files' device code cannot be linked");
    records = code.drop_front(size);
  }
  erase_global(unit.module, "llvm.compiler.used");
}

/// Only what a call needs to work. The rest are promises, which a faulty kernel breaks.
AttributeList without_promises(LLVMContext& context, AttributeList all, unsigned parameters) {
  const auto needed = [&](AttributeSet set) {
    AttrBuilder kept(context);
    for (const auto kind :
         {Attribute::ByVal, Attribute::StructRet, Attribute::ZExt, Attribute::SExt}) {
      if (set.hasAttribute(kind)) kept.addAttribute(set.getAttribute(kind));
    }
    return AttributeSet::get(context, kept);
  };
  std::vector<AttributeSet> each;
  each.reserve(parameters);
  for (unsigned index = 0; index < parameters; ++index)
    each.push_back(needed(all.getParamAttrs(index)));
  return AttributeList::get(context, {}, needed(all.getRetAttrs()), each);
}

void drop_promises(Unit& unit, Function& function) {
  for (Instruction& each : make_early_inc_range(instructions(function))) {
    each.dropUnknownNonDebugMetadata();
    each.dropPoisonGeneratingFlags();
    auto* call = dyn_cast<CallInst>(&each);
    if (isa<AssumeInst>(each) || each.isLifetimeStartOrEnd()) {
      each.eraseFromParent();
    } else if (call != nullptr && !isa<IntrinsicInst>(call)) {
      // The math library's functions are pure.
      const Function* callee = call->getCalledFunction();
      const bool is_pure =
          callee != nullptr && callee->isDeclaration() && call->doesNotAccessMemory();
      call->setAttributes(without_promises(unit.context, call->getAttributes(), call->arg_size()));
      if (is_pure) call->setDoesNotAccessMemory();
    }
  }
  function.setAttributes(without_promises(unit.context, function.getAttributes(),
                                          static_cast<unsigned>(function.arg_size())));
}

void name_locals(Function& function) {
  for (Instruction& each : instructions(function)) {
    if (!isa<AllocaInst>(each)) continue;
    for (const DbgVariableRecord* record : findDVRDeclares(&each))
      each.setMetadata(variable_metadata, record->getVariable());
  }
  for (Instruction& each : instructions(function)) each.dropDbgRecords();
}

std::string name_if_pointer(Argument& parameter) {
  if (!parameter.getType()->isPointerTy() || parameter.hasByValAttr()) return "";
  for (User* user : parameter.users()) {
    if (!isa<StoreInst>(user)) continue;
    for (const DbgVariableRecord* record : findDVRDeclares(user->getOperand(1)))
      return record->getVariable()->getName().str();
  }
  return "";
}

void add_thread_function(Unit& unit, Function& kernel) {
  KernelInfo& info = unit.kernels.emplace_back();
  info.symbol = kernel.getFnAttribute(symbol_attribute).getValueAsString();
  info.source = kernel.getFnAttribute(source_attribute).getValueAsString();
  info.max_threads = static_cast<std::uint32_t>(
      kernel.getFnAttributeAsParsedInteger(max_threads_attribute, max_block_threads));
  const DISubprogram* source = kernel.getSubprogram();
  info.site = source != nullptr ? unit.site(source->getFile(), source->getLine(), source->getName())
                                : unit.site(nullptr);

  Type* number = Type::getInt32Ty(unit.context);
  auto* type = FunctionType::get(Type::getVoidTy(unit.context),
                                 {unit.pointer, number, number, number, number, number}, false);
  info.thread = Function::Create(type, GlobalValue::InternalLinkage, kernel.getName() + ".thread",
                                 unit.module);
  info.thread->addFnAttr(Attribute::NullPointerIsValid);
  Builder builder(BasicBlock::Create(unit.context, "entry", info.thread));
  BasicBlock* start = BasicBlock::Create(unit.context, "start", info.thread);
  builder.CreateBr(start);
  builder.SetInsertPoint(start);

  Value* addresses = unit.load_field(builder, unit.pointer, offsetof(BlockState, arguments));
  std::vector<Value*> values;
  for (Argument& parameter : kernel.args()) {
    info.pointers.push_back(name_if_pointer(parameter));
    Value* address =
        unit.load_fixed(builder, unit.pointer, addresses, parameter.getArgNo() * sizeof(void*));
    unit.mark(*cast<Instruction>(address), argument_metadata);
    values.push_back(parameter.hasByValAttr() ? address
                                              : builder.CreateLoad(parameter.getType(), address));
  }
  builder.CreateCall(&kernel, values)->setAttributes(kernel.getAttributes());
  builder.CreateRetVoid();
}

}  // namespace

void load(Unit& unit, StringRef path, bool is_relocatable) {
  const auto file = MemoryBuffer::getFile(path, false, false);
  if (!file) return unit.error(nullptr, "cannot read " + path + ": " + file.getError().message());
  link(unit, (*file)->getBuffer(), is_relocatable);
  if (unit.has_errors()) return;

  for (GlobalObject& each : unit.module.global_objects()) {
    each.setComdat(nullptr);
    if (!each.isDeclaration() && !each.getName().starts_with("llvm."))
      each.setLinkage(GlobalValue::InternalLinkage);
  }
  unit.module.getComdatSymbolTable().clear();
  for (GlobalAlias& alias : make_early_inc_range(unit.module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (Function* function : unit.functions()) {
    if (function->hasFnAttribute(symbol_attribute)) add_thread_function(unit, *function);
  }
  unit.remove_unused();
  for (Function& function : unit.module) {
    if (function.isIntrinsic()) continue;
    if (unit.kernel_of(function) != nullptr) continue;
    drop_promises(unit, function);
    function.addFnAttr(Attribute::NullPointerIsValid);
    name_locals(function);
  }
}

}  // namespace accelscope::kernel::pass
