#pragma once

// What the compiler pass leaves in a program, and what the executor expects of it.
//
// A kernel is cut at each *point* where a thread may have to wait. The code that follows a point is
// a *region*: a loop that runs a stretch of a block's threads, each to its next point. What a
// thread still needs there is kept in the block's `spills`.
//
// Each access is judged by its *root*, the pointer that its address was computed from:
//
//     bounds = __accelscope_bounds(root, ...);           // Pure, so it leaves the loops.
//     if (address - bounds.base >= bounds.limit)
//       address = __accelscope_access(site, root, address, ...);
//
// The limit is 0 for memory whose every access the checkers must see. So one program serves all
// tools, and bounds alone cost a compare.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace accelscope::kernel {

/// Raise it with any change here or to the functions that device code calls.
inline constexpr std::uint32_t abi_version = 1;

inline constexpr std::uint32_t max_block_threads = 1024;

/// Of a load or a store. Longer copies and fills are skipped if they are refused.
inline constexpr std::uint32_t widest_access = 256;

struct Line {
  const char* file;
  const char* function;
  std::uint32_t line;
};

/// An instruction of the user's, or a call to a function of a dialect's headers.
struct Site {
  enum Flag : std::uint8_t {
    is_volatile = 1,
    releases = 2,
    has_value = 4,  ///< A store, whose value the executor is told.
    is_copy = 8,    ///< Of an aggregate, whose padding may be unwritten.
  };

  const Line* lines;  ///< Innermost first, without those in the dialect's headers.
  std::uint32_t depth;
  std::uint32_t id;        ///< 0 until the executor numbers it.
  std::uint8_t operation;  ///< A `check::access::Operation`.
  std::uint8_t flags;
  std::uint8_t alignment;
};

/// Why a thread stands at a point. `accelscope_device.h` has the same numbers.
enum class Wait : std::uint32_t {
  start,
  ended,     ///< It came to the kernel's end.
  returned,  ///< It left by an early `return`, which excuses it from later barriers.
  turn,      ///< It lets the others run: it may be waiting for one of them.
  block_barrier,
  block_count,
  grid_barrier,
  active_mask,
  warp_barrier,  ///< This and those below wait for the lanes of a mask.
  shuffle,
  ballot,
  match,
};

/// What a thread brings to a collective, and what it takes away.
struct Exchange {
  std::uint64_t value;
  std::uint32_t mask;
  std::uint32_t source_lane;
};

/// What a region knows of the block that it runs.
struct BlockState {
  std::array<std::uint32_t, 3> index;
  std::array<std::uint32_t, 3> threads;
  std::array<std::uint32_t, 3> blocks;
  std::uint32_t thread;  ///< The running one. It is stored only before calls.
  std::uint32_t
      has_changed;           ///< A loop that takes turns has changed memory, so it is no mere spin.
  std::uint32_t has_fenced;  ///< Its atomics now release what came before them.
  void** arguments;
  const std::array<std::uint32_t, 3>* thread_indices;
  std::uint16_t* points;  ///< Where each thread stands.
  Exchange* exchanges;
  std::byte* spills;   ///< `Kernel::spill_bytes` for each thread.
  std::byte* locals;   ///< `Kernel::local_bytes` for each thread, or for all if it has no waits.
  std::byte** shared;  ///< By `Variable::index`.
};

using Region = void (*)(BlockState* block, std::uint32_t first, std::uint32_t end);

/// A kernel's first three are `start`, `ended` and `returned`.
struct Point {
  Region region;
  Site* site;
  Wait wait;
};

inline constexpr std::uint16_t first_waiting_point = 3;

/// Unused bytes on both sides of a variable of the first four kinds, but for a managed one. A
/// pointer that has strayed this far still leads to it.
inline constexpr std::uint64_t variable_margin = 256;

struct Variable {
  enum class Kind : std::uint32_t { device, constant, managed, literal, shared, dynamic, local };

  const char* symbol;
  const char* source;  ///< As `Kernel::source`.
  const char* name;
  Site* declared;
  /// Of the first four kinds. For a managed one it is that of a pointer to it, since it moves to
  /// the host's copy.
  void* address;
  std::uint64_t bytes;
  std::uint64_t index;  ///< Of shared memory. Of a local, its offset in the thread's `locals`.
  Kind kind;
};

struct Kernel {
  const char* symbol;
  const char* source;  ///< The tag of the file that alone can launch it, or empty.
  const Point* points;
  const Variable* const* variables;  ///< Its shared ones, then its locals by offset.
  const char* const* pointers;       ///< The name of each parameter that is one, or else empty.
  std::uint32_t parameter_count;
  std::uint32_t point_count;
  std::uint32_t variable_count;
  std::uint32_t spill_bytes;  ///< For each thread.
  std::uint32_t local_bytes;
  std::uint32_t shared_slots;  ///< More than any of its shared variables' indices.
  std::uint32_t max_threads;   ///< From `__launch_bounds__`.
};

/// Device code that was compiled together. A constructor gives it to `__accelscope_register`.
struct Unit {
  std::uint32_t abi;
  std::uint32_t kernel_count;
  std::uint32_t variable_count;
  const Kernel* kernels;
  const Variable* const* variables;
};

/// A source file's tag starts with its dialect's. The host's side knows it as its "fat binary".
inline constexpr std::string_view cuda_tag = "cuda:";
inline constexpr std::string_view ascendc_tag = "ascendc:";

struct Bounds {
  std::uint64_t base;
  std::uint64_t limit;
};

}  // namespace accelscope::kernel
