// Vector instructions that move elements about.
#pragma once

#include <accelscope/masks.h>

namespace AscendC {

template <class T>
ACCELSCOPE_CORE void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count) {
  __core::run(__core::Opcode::gather, __core::first_elements(count), __core::operand(dst),
              __core::operand(src), __core::operand(offsets), 0, {}, base);
}
template <class T>
ACCELSCOPE_CORE void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                            const LocalTensor<uint32_t>& offsets, uint32_t base, __core::Mask mask,
                            int64_t repeats, uint16_t repeat_stride) {
  __core::run(__core::Opcode::gather, mask.lanes<T>(true, repeats),
              __core::operand(dst, 1, repeat_stride), __core::operand(src),
              __core::operand(offsets), 0, {}, base);
}

struct BrcbRepeatParams {
  constexpr BrcbRepeatParams() {}
  constexpr BrcbRepeatParams(uint16_t block, uint16_t repeat)
      : dstBlkStride(block), dstRepStride(repeat) {}

  uint16_t dstBlkStride = 1;
  uint16_t dstRepStride = 8;
};
using GatherRepeatParams = BrcbRepeatParams;

template <class T>
ACCELSCOPE_CORE void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                             const LocalTensor<uint32_t>& offsets, int64_t repeats,
                             const GatherRepeatParams& strides) {
  __core::run(__core::Opcode::gather_blocks, {__core::Lanes::Form::preset, false, 0, 0, repeats},
              ACCELSCOPE_STRIDED(dst), __core::operand(src), __core::operand(offsets));
}

template <class T>
ACCELSCOPE_CORE void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats,
                          const BrcbRepeatParams& strides) {
  __core::run(__core::Opcode::broadcast_blocks, {__core::Lanes::Form::preset, false, 0, 0, repeats},
              ACCELSCOPE_STRIDED(dst), __core::operand(src));
}

struct GatherMaskParams {
  constexpr GatherMaskParams() {}
  constexpr GatherMaskParams(uint8_t block, uint16_t repeats, uint16_t repeat,
                             uint8_t pattern_repeat)
      : src0BlockStride(block),
        repeatTimes(repeats),
        src0RepeatStride(repeat),
        src1RepeatStride(pattern_repeat) {}

  uint8_t src0BlockStride = 1;
  uint16_t repeatTimes = 0;
  uint16_t src0RepeatStride = 8;
  uint8_t src1RepeatStride = 8;
};

template <class T>
ACCELSCOPE_CORE uint64_t __gather_mask(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                       const __core::Operand& bits, uint8_t pattern, bool counts,
                                       uint32_t count, const GatherMaskParams& params) {
  const uint64_t length = counts ? count : __core::repeat_bytes / sizeof(T);
  __core::run(__core::Opcode::gather_mask,
              {__core::Lanes::Form::count, false, length, 0, params.repeatTimes},
              __core::operand(dst),
              __core::operand(src, params.src0BlockStride, params.src0RepeatStride), bits, pattern);
  return __core::__accelscope_ascend_get(__accelscope_site(), __core::Register::gathered);
}
template <class T, class U>
ACCELSCOPE_CORE void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                const LocalTensor<U>& bits, bool counts, uint32_t count,
                                const GatherMaskParams& params, uint64_t& kept) {
  kept = __gather_mask(dst, src, __core::operand(bits, 1, params.src1RepeatStride), 0, counts,
                       count, params);
}
template <class T>
ACCELSCOPE_CORE void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                uint8_t pattern, bool counts, uint32_t count,
                                const GatherMaskParams& params, uint64_t& kept) {
  kept = __gather_mask(dst, src, {}, pattern, counts, count, params);
}

template <class T>
ACCELSCOPE_CORE void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  static_assert(sizeof(T) == 2, "Transpose takes 16 by 16 elements of 16 bits");
  __core::run(__core::Opcode::transpose, {__core::Lanes::Form::preset}, __core::operand(dst),
              __core::operand(src));
}

}  // namespace AscendC
