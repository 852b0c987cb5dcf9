#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

#include <cstdlib>

#include "kernel/device_code.h"
#include "kernel/pass/polls.h"
#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {
namespace {

/// Clang would go on to compile what is left, and say less than has been said.
void end_if_failed(const Unit& unit) {
  if (unit.has_errors()) std::_Exit(1);
}

void lower(Unit& unit, const char* path) {
  load(unit, path, std::getenv(relocatable_variable) != nullptr);
  end_if_failed(unit);
  for (llvm::Function* function : unit.functions()) define_arithmetic(*function);
  expand_shared_initialisers(unit);
  flatten(unit);
  for (llvm::Function* function : unit.functions()) replace_intrinsics(unit, *function);
  end_if_failed(unit);
  place_globals(unit);
  for (const KernelInfo& kernel : unit.kernels) {
    add_turns(unit, *kernel.thread);
    mark_polls(unit, *kernel.thread);
  }
  for (llvm::Function* function : unit.functions()) {
    check_accesses(unit, *function);
    add_limits(unit, *function);
  }
  end_if_failed(unit);
  for (KernelInfo& kernel : unit.kernels) make_regions(unit, kernel);
  end_if_failed(unit);

  // The tables now have all the lines.
  llvm::StripDebugInfo(unit.module);
  // The executor ends a launch by throwing through these.
  for (llvm::Function* function : unit.functions()) {
    function->setUWTableKind(llvm::UWTableKind::Async);
    function->addFnAttr(llvm::Attribute::NullPointerIsValid);
  }
  unit.add_registration();
  if (llvm::verifyModule(unit.module, &llvm::errs()))
    unit.error(nullptr, "this is a bug of accelscope's: the code that it made is not valid");
  end_if_failed(unit);
}

/// Clang keeps the host's copy of a device variable to its file, where another may name it.
void export_host_copies(llvm::Module& module) {
  const llvm::Function* registration = module.getFunction("__cudaRegisterVar");
  if (registration == nullptr) return;
  for (const llvm::User* call : registration->users()) {
    auto* copy = llvm::dyn_cast<llvm::GlobalVariable>(call->getOperand(1));
    if (copy == nullptr) continue;
    const llvm::StringRef name = copy->getName();
    if (name.starts_with("_ZZ") || name.starts_with("_ZL") || name.contains("_GLOBAL__N_") ||
        (name.starts_with("_ZN") && llvm::Regex("^_ZN([0-9]+[A-Za-z_0-9]+)+L[0-9]").match(name)))
      continue;
    copy->setLinkage(llvm::GlobalValue::WeakAnyLinkage);
  }
}

struct Lowering : llvm::PassInfoMixin<Lowering> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
    if (const char* path = std::getenv(device_code_variable)) {
      Unit unit(module, analyses);
      lower(unit, path);
      analyses.clear();
    } else {
      export_host_copies(module);
    }
    return llvm::PreservedAnalyses::none();
  }
};

struct Hoisting : llvm::PassInfoMixin<Hoisting> {
  static llvm::PreservedAnalyses run(llvm::Function& function,
                                     llvm::FunctionAnalysisManager& analyses) {
    return hoist_checks(function, analyses) ? llvm::PreservedAnalyses::none()
                                            : llvm::PreservedAnalyses::all();
  }
};

void add_to(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel) { passes.addPass(Lowering()); });
  builder.registerVectorizerStartEPCallback(
      [](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) {
        passes.addPass(llvm::LoopSimplifyPass());
        passes.addPass(Hoisting());
        passes.addPass(llvm::SimplifyCFGPass());
      });
}

}  // namespace
}  // namespace accelscope::kernel::pass

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "accelscope", ACCELSCOPE_VERSION,
          accelscope::kernel::pass::add_to};
}
