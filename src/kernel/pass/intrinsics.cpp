#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "kernel/pass/roots.h"
#include "kernel/pass/steps.h"

namespace accelscope::kernel::pass {

using namespace llvm;

namespace {

constexpr StringLiteral libm_prefix = "__accelscope_libm_";

class Replacer {
 public:
  Replacer(Unit& unit, Function& function)
      : unit_(unit),
        function_(function),
        is_thread_(unit.kernel_of(function) != nullptr),
        roots_(unit.module.getDataLayout()) {}

  void run() {
    std::vector<Instruction*> all;
    for (Instruction& each : instructions(function_)) all.push_back(&each);
    for (Instruction* each : all) {
      Builder builder(each);
      if (auto* call = dyn_cast<CallInst>(each)) {
        replace_call(builder, *call);
      } else if (isa<FenceInst>(each)) {
        unit_.store_own(builder, builder.getInt32(1), unit_.block_state(builder),
                        offsetof(BlockState, has_fenced));
        cast<FenceInst>(each)->setSyncScopeID(SyncScope::System);
      } else if (isa<UnreachableInst>(each)) {
        trap(builder);
      } else if (const auto* local = dyn_cast<AllocaInst>(each);
                 local != nullptr && !local->isStaticAlloca()) {
        refuse(*each, "arrays of variable length and `alloca`");
      }
    }
  }

 private:
  void refuse(const Instruction& at, const Twine& feature) {
    unit_.error(at.getDebugLoc(), "accelscope cc does not support " + feature);
  }

  Constant* site_at(const Builder& builder) {
    return unit_.site(builder.getCurrentDebugLocation());
  }

  Value* trap(Builder& builder) {
    return unit_.call(builder, "__accelscope_trap", builder.getVoidTy(), {site_at(builder)});
  }

  Value* thread_number(Builder& builder) {
    if (is_thread_) return function_.getArg(thread_parameter);
    // Not a fixed field: the optimiser may yet inline this function into a loop over threads.
    LoadInst* number = builder.CreateLoad(
        builder.getInt32Ty(),
        builder.CreateConstGEP1_64(builder.getInt8Ty(), unit_.block_state(builder),
                                   offsetof(BlockState, thread)));
    unit_.mark(*number, own_metadata);
    return number;
  }

  /// "tid.x", "laneid".
  Value* special_register(StringRef name) {
    Builder builder(unit_.context);
    builder.SetInsertPoint(unit_.start_of(function_));
    if (name == "warpsize") return builder.getInt32(32);
    if (name == "laneid") return builder.CreateAnd(thread_number(builder), 31);
    if (name == "warpid") return builder.CreateLShr(thread_number(builder), 5);
    const auto [group, axis_name] = name.split('.');
    if (axis_name.size() != 1 || axis_name[0] < 'x') return nullptr;
    const auto axis = static_cast<unsigned>(axis_name[0] - 'x');
    const auto field = [&](std::size_t offset) {
      return unit_.load_field(builder, builder.getInt32Ty(),
                              offset + (axis * sizeof(std::uint32_t)));
    };
    if (group == "ctaid") return field(offsetof(BlockState, index));
    if (group == "ntid") return field(offsetof(BlockState, threads));
    if (group == "nctaid") return field(offsetof(BlockState, blocks));
    if (group != "tid") return nullptr;
    if (is_thread_) return function_.getArg(x_parameter + axis);
    Value* table = unit_.load_field(builder, unit_.pointer, offsetof(BlockState, thread_indices));
    Value* row =
        builder.CreateGEP(ArrayType::get(builder.getInt32Ty(), 3), table, thread_number(builder));
    return unit_.load_fixed(builder, builder.getInt32Ty(), row, axis * sizeof(std::uint32_t));
  }

  Value* nvvm_intrinsic(Builder& builder, CallInst& call, StringRef name) {
    if (name.consume_front("read.ptx.sreg.")) {
      Value*& known = registers_[name.str()];
      if (known == nullptr) known = special_register(name);
      return known;
    }
    const bool increments = name.starts_with("atomic.load.inc.32");
    if (!increments && !name.starts_with("atomic.load.dec.32")) return nullptr;
    return builder.CreateAtomicRMW(increments ? AtomicRMWInst::UIncWrap : AtomicRMWInst::UDecWrap,
                                   call.getArgOperand(0), call.getArgOperand(1), Align(4),
                                   AtomicOrdering::Monotonic);
  }

  /// Clang turns a math built-in into a call by the library's name.
  bool is_math(const Function& callee) {
    const auto is_number = [](const Type* type) {
      return type->isFloatingPointTy() || type->isIntegerTy();
    };
    // LLVM 19 does not know these.
    for (const char* name :
         {"erfc", "fdim", "hypot", "ilogb", "lgamma", "nextafter", "scalbln", "scalbn", "tgamma"}) {
      if (callee.getName() == name || callee.getName() == std::string(name) + "f") return true;
    }
    LibFunc known{};
    return library_.getLibFunc(callee, known) &&
           all_of(callee.getFunctionType()->subtypes(), is_number) &&
           any_of(callee.getFunctionType()->params(),
                  [](const Type* type) { return type->isFloatingPointTy(); });
  }

  void check_wait(const CallInst& call) {
    if (!is_thread_) return refuse(call, "barriers and warp operations in a recursive function");
    if (!isa<ConstantInt>(call.getArgOperand(0)))
      refuse(call, "a wait whose kind is not a constant");
  }

  /// What takes the call's place, or null if it stays.
  Value* replacement(Builder& builder, CallInst& call, Function& callee) {
    StringRef name = callee.getName();
    if (name == "llvm.trap" || name == "llvm.debugtrap" || name == "__cxa_pure_virtual")
      return trap(builder);
    if (name == "__accelscope_site") return site_at(builder);
    if (name == "__accelscope_root") return roots_.of(call.getArgOperand(0));
    if (name == "vprintf") {
      return unit_.call(builder, "__accelscope_vprintf", call.getType(),
                        {site_at(builder), call.getArgOperand(0), call.getArgOperand(1)});
    }
    if (name.consume_front("llvm.nvvm.")) {
      Value* result = nvvm_intrinsic(builder, call, name);
      if (result == nullptr) refuse(call, "the GPU instruction `" + name + "`");
      return result;
    }
    if (name.consume_front(libm_prefix))
      return unit_.call_pure(builder, name, call.getType(), SmallVector<Value*>(call.args()));
    if (name == wait_marker) check_wait(call);
    if (isa<VAStartInst>(call)) refuse(call, "device functions with `...`");
    if (callee.isDeclaration() && !callee.isIntrinsic() && !name.starts_with("__accelscope_") &&
        !is_math(callee)) {
      unit_.error(call.getDebugLoc(),
                  "the device function `" + demangle(name) +
                      "` has no definition; if another file has it, compile with -rdc=true");
    }
    return nullptr;
  }

  void replace_call(Builder& builder, CallInst& call) {
    Value* result = nullptr;
    if (const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
      const StringRef text = StringRef(assembly->getAsmString()).trim(" \t\n;");
      if (text == "trap") trap(builder);
      if (!call.use_empty() || (!text.empty() && text != "trap"))
        return refuse(call, "inline PTX: `" + text.split('\n').first.take_front(60) + "`");
    } else {
      result = replacement(builder, call, *call.getCalledFunction());
      if (result == nullptr) return;
    }
    if (!call.use_empty()) call.replaceAllUsesWith(result);
    call.eraseFromParent();
  }

  Unit& unit_;
  Function& function_;
  bool is_thread_;
  Roots roots_;
  std::map<std::string, Value*> registers_;
  TargetLibraryInfoImpl library_{Triple(unit_.module.getTargetTriple())};
};

}  // namespace

void replace_intrinsics(Unit& unit, Function& function) { Replacer(unit, function).run(); }

}  // namespace accelscope::kernel::pass
