// How a vector instruction is told its elements: counts, masks, repeats and strides.
#pragma once

#include <accelscope/tensors.h>

namespace AscendC {

inline constexpr uint64_t MASK_PLACEHOLDER = 0;
inline constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};
inline constexpr uint64_t FULL_MASK = ~uint64_t{0};
inline constexpr int32_t DEFAULT_BLK_NUM = 8;
inline constexpr int32_t K_MAX_DIM = 8;
inline constexpr uint8_t DEFAULT_BLK_STRIDE = 1;
inline constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
inline constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
inline constexpr uint8_t MAX_REPEAT_TIMES = 255;
inline constexpr uint16_t ONE_BLK_SIZE = 32;
inline constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
inline constexpr uint32_t TOTAL_UB_SIZE = __core::ub_bytes;

struct UnaryRepeatParams {
  constexpr UnaryRepeatParams() {}
  constexpr UnaryRepeatParams(uint16_t dst_block, uint16_t src_block, uint8_t dst_repeat,
                              uint8_t src_repeat)
      : dstBlkStride(dst_block),
        srcBlkStride(src_block),
        dstRepStride(dst_repeat),
        srcRepStride(src_repeat) {}

  uint16_t dstBlkStride = 1;
  uint16_t srcBlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t srcRepStride = 8;
};

struct BinaryRepeatParams {
  constexpr BinaryRepeatParams() {}
  constexpr BinaryRepeatParams(uint8_t dst_block, uint8_t src0_block, uint8_t src1_block,
                               uint8_t dst_repeat, uint8_t src0_repeat, uint8_t src1_repeat)
      : dstBlkStride(dst_block),
        src0BlkStride(src0_block),
        src1BlkStride(src1_block),
        dstRepStride(dst_repeat),
        src0RepStride(src0_repeat),
        src1RepStride(src1_repeat) {}

  uint8_t dstBlkStride = 1;
  uint8_t src0BlkStride = 1;
  uint8_t src1BlkStride = 1;
  uint8_t dstRepStride = 8;
  uint8_t src0RepStride = 8;
  uint8_t src1RepStride = 8;
};

enum class MaskMode : uint8_t { NORMAL, COUNTER };

ACCELSCOPE_CORE void SetMaskCount() {
  __core::__accelscope_ascend_set(__core::Register::mask_counts, 1);
}
ACCELSCOPE_CORE void SetMaskNorm() {
  __core::__accelscope_ascend_set(__core::Register::mask_counts, 0);
}

template <class, MaskMode = MaskMode::NORMAL>
ACCELSCOPE_CORE void SetVectorMask(uint64_t high, uint64_t low) {
  __core::__accelscope_ascend_set(__core::Register::mask_high, high);
  __core::__accelscope_ascend_set(__core::Register::mask_low, low);
}

template <class T, MaskMode mode = MaskMode::NORMAL>
ACCELSCOPE_CORE void SetVectorMask(int32_t length) {
  if (mode == MaskMode::COUNTER) return SetVectorMask<T>(0, length);
  if (static_cast<uint32_t>(length) > (sizeof(T) <= 2 ? 128 : 256 / sizeof(T)))
    __core::__accelscope_ascend_refuse(__accelscope_site(),
                                       "a mask of more elements than a repeat has");
  const auto ones = [](int32_t bits) {
    return bits >= 64 ? FULL_MASK : bits <= 0 ? 0 : (uint64_t{1} << bits) - 1;
  };
  SetVectorMask<T>(ones(length - 64), ones(length));
}

ACCELSCOPE_CORE void ResetMask() { SetVectorMask<half>(FULL_MASK, FULL_MASK); }

}  // namespace AscendC

namespace __accelscope::ascend {

// A parameter that takes both `uint64_t mask` and `uint64_t mask[]`.
class Mask {
 public:
  template <class T, class = std::enable_if_t<std::is_convertible<T, uint64_t>::value>>
  ACCELSCOPE_CORE Mask(T length) : length_(length) {}
  template <class T>
  ACCELSCOPE_CORE Mask(T* bits) : bits_(bits) {}

  // The API's repeat count has 8 bits. Ours has more, so that one that does not fit is reported.
  template <class T>
  ACCELSCOPE_CORE Lanes lanes(bool is_given, int64_t repeats) const {
    if (!is_given) return {Lanes::Form::preset, false, 0, 0, repeats};
    if (bits_ == nullptr) return {Lanes::Form::length, false, length_, 0, repeats};
    // Wider elements need only one word, and programs do pass an array of one.
    return {Lanes::Form::bits, false, bits_[0], sizeof(T) <= 2 ? bits_[1] : 0, repeats};
  }

 private:
  uint64_t length_ = 0;
  const uint64_t* bits_ = nullptr;
};

ACCELSCOPE_CORE Lanes first_elements(int64_t count, bool is_given = true) {
  return {is_given ? Lanes::Form::count : Lanes::Form::preset, true, static_cast<uint64_t>(count)};
}

template <class T, class U>
using Wider = std::conditional_t<(sizeof(T) > sizeof(U)), T, U>;

template <class T>
ACCELSCOPE_CORE Operand operand(const AscendC::LocalTensor<T>& tensor, uint32_t block_stride = 1,
                                uint32_t repeat_stride = 8) {
  return {tensor.__place(), type_of<T>, block_stride, repeat_stride};
}

template <class Mode = int>
ACCELSCOPE_CORE void run(Opcode opcode, const Lanes& lanes, const Operand& result,
                         const Operand& first, uint64_t scalar = 0, Mode mode = {},
                         const Local& third = {}) {
  const Instruction instruction{
      opcode, static_cast<uint8_t>(mode), auto_sync, false, lanes, result, first, {}, third,
      scalar};
  __accelscope_ascend_vector(__accelscope_site(), &instruction);
}

template <class Mode = int>
ACCELSCOPE_CORE void run(Opcode opcode, const Lanes& lanes, const Operand& result,
                         const Operand& first, const Operand& second, Mode mode = {},
                         const Local& third = {}, uint64_t scalar = 0) {
  const Instruction instruction{
      opcode, static_cast<uint8_t>(mode), auto_sync, true, lanes, result, first, second, third,
      scalar};
  __accelscope_ascend_vector(__accelscope_site(), &instruction);
}

}  // namespace __accelscope::ascend

// The operands of a call whose parameters have the API's usual names.
#define ACCELSCOPE_STRIDED(name) \
  __core::operand(name, strides.name##BlkStride, strides.name##RepStride)
