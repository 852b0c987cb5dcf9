// What the Ascend C headers tell the runtime library, which includes this too.
#pragma once

#include <cstdint>

namespace __accelscope::ascend {

enum class Type : std::uint8_t { i4, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 };

/// The numbers are those of `pipe_t`, and the checker's threads.
enum class Pipe : std::uint8_t { scalar, vector, matrix, mte1, mte2, mte3, all, fix };

enum class Store : std::uint8_t { ub, l1 };

/// The call that set a buffer aside.
enum class Maker : std::uint8_t { queue, tbuf, allocator, constructor, stack };

/// A place on the chip. Buffer 0 is that of a tensor that was never given one.
struct Local {
  std::int64_t offset = 0;
  std::uint32_t buffer = 0;
};

struct Global {
  void* address = nullptr;
  const void* root = nullptr;
};

struct Operand {
  Local place;
  Type type = Type::u8;
  std::uint32_t block_stride = 1;  ///< In blocks of 32 bytes, as is the next, except in reductions.
  std::uint32_t repeat_stride = 8;
};

/// Which elements a vector instruction takes.
struct Lanes {
  enum class Form : std::uint8_t {
    count,   ///< The first `low` of the tensors.
    length,  ///< The first `low` of each repeat.
    bits,
    preset,  ///< As `SetVectorMask` has said.
  };

  Form form = Form::count;
  bool is_dense = false;  ///< The operands' strides do not count.
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::int64_t repeats = 1;
};

enum class Opcode : std::uint8_t {
  // Element by element. Without a second tensor, the scalar takes its place.
  add,
  sub,
  mul,
  div,
  max,
  min,
  bit_and,
  bit_or,
  bit_not,
  shift_left,
  shift_right,  ///< `mode` says whether it rounds.
  add_relu,
  sub_relu,
  leaky_relu,
  relu,
  abs,
  exp,
  ln,
  reciprocal,
  sqrt,
  rsqrt,
  mul_add_result,  ///< This and the next two also read the result.
  scale_result_add,
  scale_result_add_relu,
  cast,  ///< `mode` is a `Rounding`.
  duplicate,
  count_up,
  copy,

  compare,  ///< `mode` is a `Relation`.
  compare_to_register,
  select,  ///< `mode` is a `Selection`, and `third` has the bits.
  load_register,
  store_register,

  reduce_pairs,  ///< `mode` is a `Reduction`, and `scalar` an `Outputs`.
  reduce_blocks,
  reduce_repeats,
  reduce_all,  ///< `second` is the work space.

  gather,  ///< `second` has the offsets, to which `scalar` is added.
  gather_blocks,
  gather_mask,  ///< `mode` numbers a pattern, or is 0 if `second` has one.
  broadcast_blocks,
  transpose,
};

enum class Rounding : std::uint8_t { none, even, floor, ceil, away, trunc, odd };
enum class Relation : std::uint8_t { lt, gt, eq, le, ge, ne };
enum class Selection : std::uint8_t {
  same_bits,
  scalar,
  next_bits,
  register_bits,
  register_scalar
};
enum class Reduction : std::uint8_t { sum, max, min };
enum class Outputs : std::uint8_t { value_index, index_value, value, index };

struct Instruction {
  Opcode opcode{};
  std::uint8_t mode = 0;
  bool is_synchronised = true;  ///< By the compiler, with the vector instructions before it.
  bool has_second = false;
  Lanes lanes;
  Operand result;
  Operand first;
  Operand second;
  Local third;
  std::uint64_t scalar = 0;  ///< The bits of a value of `first`'s type.
};

/// A `DataCopy` or a `DataCopyPad`. Lengths are in bytes, and gaps lie between bursts.
struct Transfer {
  enum class Route : std::uint8_t { in, out, on_chip, fill };
  enum class Form : std::uint8_t { count, blocks, padded };

  Route route{};
  Form form{};
  Type type{};
  bool is_synchronised = true;
  bool has_padding_value = false;
  Global global;
  Local to;
  Local from;
  std::uint64_t bursts = 1;
  std::uint64_t burst_bytes = 0;
  std::uint64_t from_gap = 0;
  std::uint64_t to_gap = 0;
  std::uint32_t left_padding = 0;
  std::uint32_t right_padding = 0;
  std::uint64_t value = 0;
};

enum class Atomic : std::uint8_t { none, add, max, min };

/// A core's registers, as far as programs set or read them.
enum class Register : std::uint8_t {
  mask_low,
  mask_high,
  mask_counts,
  atomic,
  atomic_type,
  padding,
  dequantisation,
  gathered,  ///< The vector pipe writes this and those below.
  reduced,
  reduced_index,
};

/// How the scalar pipe uses an element.
enum Use : std::uint8_t { reads = 1, writes = 2, synchronised = 4 };

enum class QueueQuestion : std::uint8_t { waiting, idle_buffers };

inline constexpr std::uint32_t block_bytes = 32;
inline constexpr std::uint32_t repeat_bytes = 256;
inline constexpr std::uint32_t ub_bytes = 192 * 1024;
inline constexpr std::uint32_t l1_bytes = 512 * 1024;
inline constexpr std::uint32_t vector_cores = 48;

}  // namespace __accelscope::ascend
