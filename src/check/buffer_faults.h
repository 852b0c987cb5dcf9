#pragma once

// The words for what a copy, a fill or a launch does wrong with a device's buffer.

#include <string>
#include <string_view>

#include "check/byte_states.h"
#include "check/fault.h"
#include "check/launch.h"

namespace accelscope::check {

struct BufferFacts {
  std::string pool;
  std::int32_t device = 0;
  Address address = 0;  ///< 0 if it has only a handle.
  std::uint64_t bytes = 0;
  StackId allocated = StackId::none;
  StackId freed = StackId::none;
};

/// "a copy" "writes", "argument 2 of `add`" "reaches".
struct Deed {
  std::string subject;
  std::string_view verb;
  StackId stack = StackId::none;
  std::string kernel;
  std::int32_t argument = -1;
};

/// Stands for a kernel's name where a whole graph is replayed.
inline constexpr std::string_view graph_name = "(graph)";

/// "`scale`".
std::string quoted_kernel(std::string_view kernel);

Deed argument_of(const Launch& launch, std::int32_t argument);

/// "a buffer of 4,096 bytes", "a freed buffer of 1 byte".
std::string sized_buffer(const BufferFacts& buffer, std::string_view adjective = "");

/// The parts that every fault about `buffer` has.
Fault fault_about(FindingKind kind, const BufferFacts& buffer, const Deed& deed);

/// `bytes` at `offset`, which may be negative, are not all in the buffer.
Fault overrun(const BufferFacts& buffer, const Deed& deed, std::int64_t offset,
              std::uint64_t bytes);

/// `bad_bytes` lie in a pool's heap, and in none of its blocks.
Fault in_heap_gap(const BufferFacts& heap, const Deed& deed, Range offsets,
                  std::uint64_t bad_bytes);

/// `offsets` has no bytes if their number is not known.
Fault after_free(const BufferFacts& buffer, const Deed& deed, Range offsets);
Fault forbidden(const BufferFacts& buffer, const Deed& deed, Range offsets, Permission needed,
                std::uint64_t bad_bytes);

/// Of `where`, only the pool and the device count.
Fault wild(const BufferFacts& where, const Deed& deed, Range range);
Fault never_written(const BufferFacts& buffer, const Deed& deed, Scatter unwritten);
Fault never_used(const BufferFacts& buffer, Scatter unused);

}  // namespace accelscope::check
