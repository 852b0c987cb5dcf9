#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "check/access/checker.h"

namespace accelscope::kernel {

class Worker;

struct Shape {
  std::array<std::uint32_t, 3> blocks{1, 1, 1};
  std::array<std::uint32_t, 3> threads{1, 1, 1};
  std::uint64_t dynamic_bytes = 0;
  bool is_cooperative = false;  ///< Its blocks may wait for each other at a barrier.

  [[nodiscard]] std::uint64_t block_count() const {
    return std::uint64_t{blocks[0]} * blocks[1] * blocks[2];
  }
  [[nodiscard]] std::uint32_t thread_count() const { return threads[0] * threads[1] * threads[2]; }
};

/// How a launch ended. A bad access is dropped, and does not end it.
enum class Outcome : std::uint8_t { done, assertion, trap, hang, out_of_resources };

/// What a dialect keeps for a block while it runs. Its functions run as device code does.
class BlockExtension {
 public:
  BlockExtension() = default;
  BlockExtension(const BlockExtension&) = delete;
  BlockExtension& operator=(const BlockExtension&) = delete;
  BlockExtension(BlockExtension&&) = delete;
  BlockExtension& operator=(BlockExtension&&) = delete;
  virtual ~BlockExtension() = default;

  /// All threads of the block have ended.
  virtual void end(Worker& worker) = 0;
};

/// Where a language differs from the others.
struct Dialect {
  /// The ledger's name for the device's memory.
  const char* pool;
  /// As `CheckerOptions::sharers`.
  std::uint8_t sharers;
  /// "block 4, thread (0,1)". `block` and `thread` are counted along x first.
  std::string (*name_of)(const Shape& shape, check::access::BlockId block,
                         check::access::ThreadId thread);
  /// What to try. `in_block_memory` tells shared and on-chip memory from the rest.
  std::string (*help_for)(const check::access::Violation& violation, bool in_block_memory);
  /// Called as each block starts. May be null.
  std::unique_ptr<BlockExtension> (*begin_block)(Worker& worker);
};

}  // namespace accelscope::kernel
