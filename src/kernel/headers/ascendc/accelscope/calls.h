// The runtime library's functions for device code, and what the other headers share.
#pragma once

#include <accelscope/operands.h>
#include <accelscope_ascendc.h>
#include <type_traits>

#define ACCELSCOPE_CORE ACCELSCOPE_DEVICE inline

namespace AscendC {
// Two of them share a byte.
struct int4b_t {
  uint8_t pair;
};
}  // namespace AscendC
using AscendC::int4b_t;

namespace __accelscope::ascend {

extern "C" {
ACCELSCOPE_DEVICE void __accelscope_ascend_vector(Site*, const Instruction*);
ACCELSCOPE_DEVICE void __accelscope_ascend_transfer(Site*, const Transfer*);
ACCELSCOPE_DEVICE void __accelscope_ascend_set(Register, uint64_t value);
ACCELSCOPE_DEVICE void __accelscope_ascend_refuse(Site*, const char* objection);
ACCELSCOPE_DEVICE uint64_t __accelscope_ascend_get(Site*, Register);

ACCELSCOPE_DEVICE uint32_t __accelscope_ascend_buffer(Site*, Maker, Store, uint64_t address,
                                                      uint64_t bytes);
ACCELSCOPE_DEVICE uint64_t __accelscope_ascend_buffer_bytes(uint32_t buffer);
ACCELSCOPE_DEVICE uint64_t __accelscope_ascend_address(uint32_t buffer);
ACCELSCOPE_DEVICE void* __accelscope_ascend_element(Site*, uint32_t buffer, int64_t offset,
                                                    uint32_t bytes, uint32_t use);
ACCELSCOPE_DEVICE void __accelscope_ascend_global_element(Site*, const void* root, uint32_t use);

// Pool 0 is the `TPipe`'s UB, and pool 1 its L1.
ACCELSCOPE_DEVICE uint32_t __accelscope_ascend_pool(Site*, uint32_t parent, uint64_t bytes,
                                                    const uint32_t* shared);
ACCELSCOPE_DEVICE uint32_t __accelscope_ascend_take(Site*, Maker, uint32_t pool, uint64_t bytes);
ACCELSCOPE_DEVICE void __accelscope_ascend_reset_pool(uint32_t pool);

ACCELSCOPE_DEVICE uint32_t __accelscope_ascend_queue(Site*, uint32_t pool, uint32_t buffers,
                                                     uint64_t bytes, uint32_t depth);
ACCELSCOPE_DEVICE uint32_t __accelscope_ascend_allocate(Site*, uint32_t queue, Pipe producer);
ACCELSCOPE_DEVICE void __accelscope_ascend_enqueue(Site*, uint32_t queue, uint32_t buffer,
                                                   Pipe producer);
ACCELSCOPE_DEVICE uint32_t __accelscope_ascend_dequeue(Site*, uint32_t queue, Pipe consumer,
                                                       uint32_t wanted);
ACCELSCOPE_DEVICE void __accelscope_ascend_release(Site*, uint32_t queue, uint32_t buffer,
                                                   Pipe consumer);
ACCELSCOPE_DEVICE uint32_t __accelscope_ascend_ask_queue(Site*, uint32_t queue, QueueQuestion);

ACCELSCOPE_DEVICE void __accelscope_ascend_set_flag(Site*, Pipe from, Pipe to, int32_t id);
ACCELSCOPE_DEVICE void __accelscope_ascend_wait_flag(Site*, Pipe from, Pipe to, int32_t id);
ACCELSCOPE_DEVICE int32_t __accelscope_ascend_find_flag(Site*, Pipe from, Pipe to, bool keeps);
ACCELSCOPE_DEVICE void __accelscope_ascend_return_flag(Site*, Pipe from, Pipe to, int32_t id);
ACCELSCOPE_DEVICE void __accelscope_ascend_barrier(Pipe);
ACCELSCOPE_DEVICE void __accelscope_ascend_meet_cores(Site*, int64_t cores);
// Only the pass sees this, and finds polls by it.
ACCELSCOPE_DEVICE void __accelscope_ascend_refreshes();
}

// --cce-auto-sync=off defines it.
#ifdef __ACCELSCOPE_MANUAL_SYNC__
inline constexpr bool auto_sync = false;
#else
inline constexpr bool auto_sync = true;
#endif

template <class T>
using Same = typename std::enable_if<true, T>::type;

template <class T>
inline constexpr bool is_real = std::is_floating_point<T>::value || std::is_same<T, half>::value ||
                                std::is_same<T, bfloat16_t>::value;

template <class T>
inline constexpr int64_t bits_of = std::is_same<T, int4b_t>::value ? 4 : 8 * sizeof(T);

template <class T>
constexpr Type find_type() {
  if (std::is_same<T, int4b_t>::value) return Type::i4;
  if (std::is_same<T, bfloat16_t>::value) return Type::bf16;
  if (is_real<T>) return sizeof(T) == 2 ? Type::f16 : sizeof(T) == 4 ? Type::f32 : Type::f64;
  constexpr bool sign = std::is_signed<T>::value;
  if (sizeof(T) == 8) return sign ? Type::i64 : Type::u64;
  if (sizeof(T) == 4) return sign ? Type::i32 : Type::u32;
  if (sizeof(T) == 2) return sign ? Type::i16 : Type::u16;
  return sign ? Type::i8 : Type::u8;
}

template <class T>
inline constexpr Type type_of = find_type<T>();

template <class T>
using Word =
    std::conditional_t<sizeof(T) == 1, uint8_t,
                       std::conditional_t<sizeof(T) == 2, uint16_t,
                                          std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <class T>
ACCELSCOPE_CORE uint64_t to_bits(T value) {
  return __builtin_bit_cast(Word<T>, value);
}

template <class T>
ACCELSCOPE_CORE T from_bits(uint64_t bits) {
  return __builtin_bit_cast(T, static_cast<Word<T>>(bits));
}

}  // namespace __accelscope::ascend

namespace AscendC {
namespace __core = ::__accelscope::ascend;
}
