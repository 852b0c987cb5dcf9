#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "kernel/abi.h"
#include "kernel/executor/dialect.h"
#include "kernel/executor/memory.h"
#include "kernel/executor/program.h"
#include "kernel/executor/reporter.h"

namespace accelscope::kernel {

/// One end of a copy: `rows` of bytes that are `pitch` apart.
struct CopyEnd {
  enum class Side : std::uint8_t { host, device, either };

  const void* address = nullptr;
  Side side = Side::either;
  std::uint64_t pitch = 0;
};

struct Extent {
  std::uint64_t bytes = 0;
  std::uint64_t rows = 1;
};

/// What a program may learn of a live allocation.
struct AllocationInfo {
  void* base;
  std::uint64_t bytes;
  Space space;
};

/// The CPU as a device: what a dialect's host API is built on. Any thread may call it, and each
/// call is over when it returns. Stacks are those of the program's call into this library.
class Device {
 public:
  /// Null if there is no room. It is aligned to 512 bytes, and enters the ledger's `pool`.
  void* allocate(std::uint64_t bytes, Space space, std::string_view pool);
  /// False unless `address` starts a live allocation of that pool. The ledger reports the rest.
  bool free(void* address, std::string_view pool);
  /// Frees all of a pool, as a reset does. What was still there is a leak all the same.
  void free_all(std::string_view pool);
  /// The rest of a reset: variables get their first values, and the heap and registrations end.
  void restart();

  /// Lets kernels use the program's own memory. False if they can use any of it already.
  bool adopt(void* address, std::uint64_t bytes);
  bool disown(void* address);

  /// The live allocation that has a byte at `address`.
  std::optional<AllocationInfo> find(const void* address);
  /// The device's copy of a `__device__` or `__constant__` variable.
  std::optional<AllocationInfo> variable(const void* on_host);
  /// In the live allocations of `global` and `managed` memory.
  std::uint64_t used_bytes();

  /// What kernels can `malloc`: 8 MiB at first.
  void limit_heap(std::uint64_t bytes);

  /// Both report what is wrong under the name of the `call`, and then do nothing and return false.
  bool copy(std::string_view call, CopyEnd to, CopyEnd from, Extent extent);
  bool fill(std::string_view call, CopyEnd to, std::byte value, Extent extent);

  /// The kernel that the host knows by that address, or by that symbol. Null if there is none.
  const Kernel* kernel(const void* on_host);
  const Kernel* kernel_named(std::string_view symbol);
  /// `shape` must be one that the dialect allows. `arguments` point to the parameters' values.
  Outcome launch(const Kernel& kernel, const Shape& shape, void** arguments,
                 const Dialect& dialect);
  /// Counts a launch that the dialect has refused, so that the report does not pass it over.
  void refuse(const Kernel& kernel, std::string_view why);

  /// A line for the report.
  void note(std::string_view text);

  void add_unit(const Unit& unit);
  Program::HostKernel host_kernel(const void* on_host);
  void name_kernel(const void* on_host, std::string_view source, std::string_view symbol);
  void name_variable(void* on_host, std::string_view source, std::string_view symbol);

 private:
  /// The allocation that one end of a copy lies in, which is null for the host's own memory.
  std::optional<Allocation*> check_end(std::string_view call, CopyEnd end, Extent extent,
                                       bool is_written, StackId stack);
  void check_written(std::string_view call, const Allocation& source, CopyEnd from, Extent extent,
                     StackId stack);

  std::mutex mutex_;
  Reporter reporter_;
  Memory memory_;
  Program program_;
  std::vector<const Allocation*> registered_;
  /// Global memory that no launch or copy can have reached yet.
  std::unordered_set<const Allocation*> unreached_;
};

/// It is never destroyed, since programs use it from their exit handlers.
Device& process_device();

/// The bytes of a kernel's `__shared__` variables, without the dynamic ones.
std::uint64_t static_shared_bytes(const Kernel& kernel);

}  // namespace accelscope::kernel
