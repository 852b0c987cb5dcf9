#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "kernel/abi.h"

namespace accelscope::kernel::pass {

using Builder = llvm::IRBuilder<>;

// Attributes of kernels and of the user's variables, which outlast linking.
inline constexpr const char* symbol_attribute = "accelscope-symbol";
inline constexpr const char* source_attribute = "accelscope-source";
inline constexpr const char* max_threads_attribute = "accelscope-max-threads";
inline constexpr const char* managed_attribute = "accelscope-managed";
inline constexpr const char* recursive_attribute = "accelscope-recursive";

/// On an `alloca`: the variable as the source has it.
inline constexpr const char* variable_metadata = "accelscope.variable";
/// On the load of the address of a kernel's argument.
inline constexpr const char* argument_metadata = "accelscope.argument";
/// On an access to the executor's own data.
inline constexpr const char* own_metadata = "accelscope.own";

// Calls that only the pass ever sees.
inline constexpr llvm::StringLiteral wait_marker = "__accelscope_wait";
inline constexpr llvm::StringLiteral return_marker = "__accelscope_returns_early";
inline constexpr llvm::StringLiteral copy_marker = "__accelscope_copied";

/// The parameters of a *thread function*, which runs one thread of a kernel from a point.
enum ThreadParameter : unsigned {
  block_parameter,
  thread_parameter,
  x_parameter,
  y_parameter,
  z_parameter,
  point_parameter
};

struct KernelInfo {
  llvm::Function* thread = nullptr;
  std::string symbol;
  std::string source;
  std::uint32_t max_threads = max_block_threads;
  llvm::Constant* site = nullptr;
  std::vector<std::string> pointers;
  std::vector<llvm::Constant*> variables;
  std::uint32_t shared_slots = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t spill_bytes = 0;
  std::vector<llvm::Constant*> points;
};

struct VariableInfo {
  Variable::Kind kind{};
  std::string symbol;
  std::string source;
  std::string name;
  llvm::Constant* declared = nullptr;
  llvm::Constant* address = nullptr;
  std::uint64_t bytes = 0;
  std::uint64_t index = 0;
};

/// The module that is being lowered, with the tables of `abi.h` that go into it.
class Unit {
 public:
  Unit(llvm::Module& lowered, llvm::ModuleAnalysisManager& analyses);

  llvm::Module& module;
  llvm::LLVMContext& context;
  llvm::PointerType* const pointer;
  std::vector<KernelInfo> kernels;
  std::vector<llvm::Constant*> variables;

  /// Of `function` as it is now.
  llvm::FunctionAnalysisManager& fresh_analyses(llvm::Function& function);
  /// Removes what no kernel and no variable of the user's leads to.
  void remove_unused();
  /// Those with a body, as they are now.
  [[nodiscard]] std::vector<llvm::Function*> functions() const;
  [[nodiscard]] KernelInfo* kernel_of(const llvm::Function& function);

  /// Prints it as a compiler would. Nothing is made of a unit with errors.
  void error(const llvm::DILocation* where, const llvm::Twine& message);
  [[nodiscard]] bool has_errors() const { return !errors_.empty(); }

  llvm::Constant* site(const llvm::DILocation* where, std::uint8_t operation = 0,
                       std::uint8_t flags = 0, std::uint64_t alignment = 1);
  llvm::Constant* site(const llvm::DIFile* file, unsigned line, llvm::StringRef function);
  llvm::Constant* variable(const VariableInfo& info);
  llvm::Constant* point(llvm::Function* region, llvm::Constant* site, Wait wait);
  /// Adds the constructor that gives the tables to the executor.
  void add_registration();

  llvm::CallInst* call(Builder& builder, llvm::StringRef name, llvm::Type* result,
                       llvm::ArrayRef<llvm::Value*> arguments);
  /// A call whose result follows from its arguments for as long as a region runs.
  llvm::CallInst* call_pure(Builder& builder, llvm::StringRef name, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> arguments);

  /// A builder at the start of `function`'s own code, where what is loaded serves all of it.
  llvm::BasicBlock::iterator start_of(llvm::Function& function);
  llvm::Value* block_state(Builder& builder);
  /// A load of what stays the same for a whole region.
  llvm::Value* load_fixed(Builder& builder, llvm::Type* type, llvm::Value* base,
                          std::size_t offset);
  llvm::Value* load_field(Builder& builder, llvm::Type* type, std::size_t offset) {
    return load_fixed(builder, type, block_state(builder), offset);
  }
  llvm::Instruction* store_own(Builder& builder, llvm::Value* value, llvm::Value* base,
                               std::size_t offset);
  void mark(llvm::Instruction& instruction, const char* metadata);

 private:
  llvm::Constant* text(llvm::StringRef words);
  llvm::Constant* number(std::uint64_t value, unsigned bits = 32);
  llvm::Constant* line(const llvm::DIFile* file, unsigned number, llvm::StringRef function);
  llvm::Constant* global(llvm::Constant* value, bool is_constant = true);
  llvm::Constant* array(llvm::ArrayRef<llvm::Constant*> values);
  llvm::Constant* make_site(llvm::ArrayRef<llvm::Constant*> lines, std::uint8_t operation,
                            std::uint8_t flags, std::uint64_t alignment);

  llvm::ModuleAnalysisManager& analyses_;
  std::map<std::string, llvm::Constant*> texts_;
  std::map<std::tuple<const llvm::DILocation*, std::uint8_t, std::uint8_t, std::uint64_t>,
           llvm::Constant*>
      sites_;
  std::set<std::string> errors_;
};

std::string path_of(const llvm::DIFile* file);
/// Whether it is one of the dialects' headers.
bool is_ours(const llvm::DIFile* file);
bool is_call_of(const llvm::Value& value, llvm::StringRef name);

}  // namespace accelscope::kernel::pass
