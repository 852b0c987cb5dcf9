#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Instructions.h>

#include <cstdint>
#include <optional>

namespace accelscope::kernel::pass {

/// On a global that has `variable_margin` on both sides.
inline constexpr const char* margin_attribute = "accelscope-margin";

/// Where an address comes from.
struct Origin {
  llvm::Value* root = nullptr;  ///< Null if there may be several.
  /// The address is a multiple of this away from its root.
  std::uint64_t step = 0;
};

Origin origin_of(llvm::Value* address, const llvm::DataLayout& layout);

/// Whether `bytes` at `address` lie at a fixed offset in a local or a constant, and if so, inside
/// it.
std::optional<bool> is_statically_inside(llvm::Value* address, std::uint64_t bytes,
                                         const llvm::DataLayout& layout);

/// Finds roots, and where an address may have several, adds the code that chooses its own.
class Roots {
 public:
  explicit Roots(const llvm::DataLayout& layout) : layout_(layout) {}

  llvm::Value* of(llvm::Value* address);

 private:
  const llvm::DataLayout& layout_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> known_;
};

}  // namespace accelscope::kernel::pass
