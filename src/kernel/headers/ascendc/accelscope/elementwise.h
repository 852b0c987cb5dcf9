// Vector instructions whose every result comes from the elements at the same place.
#pragma once

#include <accelscope/masks.h>

namespace AscendC {

#define ACCELSCOPE_ANY(name)
#define ACCELSCOPE_REAL(name) \
  static_assert(__core::is_real<U>, #name " needs half or float elements");
#define ACCELSCOPE_WHOLE(name) static_assert(!__core::is_real<U>, #name " needs integer elements");

#define ACCELSCOPE_UNARY(name, opcode, KIND)                                                       \
  template <class U>                                                                               \
  ACCELSCOPE_CORE void name(const LocalTensor<U>& dst, const LocalTensor<U>& src, int32_t count) { \
    ACCELSCOPE_##KIND(name) __core::run(__core::Opcode::opcode, __core::first_elements(count),     \
                                        __core::operand(dst), __core::operand(src));               \
  }                                                                                                \
  template <class U, bool sets_mask = true>                                                        \
  ACCELSCOPE_CORE void name(const LocalTensor<U>& dst, const LocalTensor<U>& src,                  \
                            __core::Mask mask, int64_t repeats,                                    \
                            const UnaryRepeatParams& strides) {                                    \
    ACCELSCOPE_##KIND(name) __core::run(__core::Opcode::opcode, mask.lanes<U>(sets_mask, repeats), \
                                        ACCELSCOPE_STRIDED(dst), ACCELSCOPE_STRIDED(src));         \
  }

// In the next two, `T` is the result's type, and what follows it the template's type parameters.
#define ACCELSCOPE_BINARY(name, opcode, KIND, T, ...)                                             \
  template <__VA_ARGS__>                                                                          \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src0,                \
                            const LocalTensor<U>& src1, int32_t count) {                          \
    ACCELSCOPE_##KIND(name)                                                                       \
        __core::run(__core::Opcode::opcode, __core::first_elements(count), __core::operand(dst),  \
                    __core::operand(src0), __core::operand(src1));                                \
  }                                                                                               \
  template <__VA_ARGS__, bool sets_mask = true>                                                   \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src0,                \
                            const LocalTensor<U>& src1, __core::Mask mask, int64_t repeats,       \
                            const BinaryRepeatParams& strides) {                                  \
    ACCELSCOPE_##KIND(name)                                                                       \
        __core::run(__core::Opcode::opcode, mask.lanes<__core::Wider<T, U>>(sets_mask, repeats),  \
                    ACCELSCOPE_STRIDED(dst), ACCELSCOPE_STRIDED(src0), ACCELSCOPE_STRIDED(src1)); \
  }

#define ACCELSCOPE_WITH_SCALAR(name, opcode, KIND, T, ...)                                       \
  template <__VA_ARGS__, bool sets_mask = true>                                                  \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src,                \
                            __core::Same<U> scalar, int32_t count) {                             \
    ACCELSCOPE_##KIND(name)                                                                      \
        __core::run(__core::Opcode::opcode, __core::first_elements(count, sets_mask),            \
                    __core::operand(dst), __core::operand(src), __core::to_bits(scalar));        \
  }                                                                                              \
  template <__VA_ARGS__, bool sets_mask = true>                                                  \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src,                \
                            __core::Same<U> scalar, __core::Mask mask, int64_t repeats,          \
                            const UnaryRepeatParams& strides) {                                  \
    ACCELSCOPE_##KIND(name)                                                                      \
        __core::run(__core::Opcode::opcode, mask.lanes<__core::Wider<T, U>>(sets_mask, repeats), \
                    ACCELSCOPE_STRIDED(dst), ACCELSCOPE_STRIDED(src), __core::to_bits(scalar));  \
  }

ACCELSCOPE_UNARY(Abs, abs, ANY)
ACCELSCOPE_UNARY(Relu, relu, ANY)
ACCELSCOPE_UNARY(Not, bit_not, ANY)
ACCELSCOPE_UNARY(Exp, exp, REAL)
ACCELSCOPE_UNARY(Ln, ln, REAL)
ACCELSCOPE_UNARY(Reciprocal, reciprocal, REAL)
ACCELSCOPE_UNARY(Sqrt, sqrt, REAL)
ACCELSCOPE_UNARY(Rsqrt, rsqrt, REAL)

ACCELSCOPE_BINARY(Add, add, ANY, U, class U)
ACCELSCOPE_BINARY(Sub, sub, ANY, U, class U)
ACCELSCOPE_BINARY(Mul, mul, ANY, U, class U)
ACCELSCOPE_BINARY(Div, div, REAL, U, class U)
ACCELSCOPE_BINARY(Max, max, ANY, U, class U)
ACCELSCOPE_BINARY(Min, min, ANY, U, class U)
ACCELSCOPE_BINARY(And, bit_and, ANY, U, class U)
ACCELSCOPE_BINARY(Or, bit_or, ANY, U, class U)
ACCELSCOPE_BINARY(AddRelu, add_relu, ANY, U, class U)
ACCELSCOPE_BINARY(SubRelu, sub_relu, ANY, U, class U)
ACCELSCOPE_BINARY(FusedMulAdd, scale_result_add, REAL, U, class U)
ACCELSCOPE_BINARY(FusedMulAddRelu, scale_result_add_relu, REAL, U, class U)
ACCELSCOPE_BINARY(MulAddRelu, scale_result_add_relu, REAL, U, class U)
ACCELSCOPE_BINARY(MulAddDst, mul_add_result, REAL, T, class T, class U)
ACCELSCOPE_BINARY(MulCast, mul, ANY, T, class T, class U)
ACCELSCOPE_BINARY(AddReluCast, add_relu, ANY, T, class T, class U)
ACCELSCOPE_BINARY(SubReluCast, sub_relu, ANY, T, class T, class U)

ACCELSCOPE_WITH_SCALAR(Adds, add, ANY, U, class U)
ACCELSCOPE_WITH_SCALAR(Muls, mul, ANY, U, class U)
ACCELSCOPE_WITH_SCALAR(Maxs, max, ANY, U, class U)
ACCELSCOPE_WITH_SCALAR(Mins, min, ANY, U, class U)
ACCELSCOPE_WITH_SCALAR(LeakyRelu, leaky_relu, REAL, U, class U)
ACCELSCOPE_WITH_SCALAR(ShiftLeft, shift_left, WHOLE, U, class U)
ACCELSCOPE_WITH_SCALAR(ShiftRight, shift_right, WHOLE, U, class U)
ACCELSCOPE_WITH_SCALAR(Axpy, mul_add_result, REAL, T, class T, class U)

template <class U, bool sets_mask = true>
ACCELSCOPE_CORE void ShiftRight(const LocalTensor<U>& dst, const LocalTensor<U>& src,
                                __core::Same<U> scalar, __core::Mask mask, int64_t repeats,
                                const UnaryRepeatParams& strides, bool rounds) {
  ACCELSCOPE_WHOLE(ShiftRight)
  __core::run(__core::Opcode::shift_right, mask.lanes<U>(sets_mask, repeats),
              ACCELSCOPE_STRIDED(dst), ACCELSCOPE_STRIDED(src), __core::to_bits(scalar), rounds);
}

#undef ACCELSCOPE_UNARY
#undef ACCELSCOPE_BINARY
#undef ACCELSCOPE_WITH_SCALAR
#undef ACCELSCOPE_ANY
#undef ACCELSCOPE_REAL
#undef ACCELSCOPE_WHOLE

enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};

template <class T, class U>
ACCELSCOPE_CORE void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode,
                          uint32_t count) {
  __core::run(__core::Opcode::cast, __core::first_elements(count), __core::operand(dst),
              __core::operand(src), 0, mode);
}
template <class T, class U, bool sets_mask = true>
ACCELSCOPE_CORE void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode,
                          __core::Mask mask, int64_t repeats, const UnaryRepeatParams& strides) {
  __core::run(__core::Opcode::cast, mask.lanes<__core::Wider<T, U>>(sets_mask, repeats),
              ACCELSCOPE_STRIDED(dst), ACCELSCOPE_STRIDED(src), 0, mode);
}

// It scales what `Cast` turns from int32_t into half.
ACCELSCOPE_CORE void SetDeqScale(half scale) {
  __core::__accelscope_ascend_set(__core::Register::dequantisation, __core::to_bits(scale));
}

template <class T, bool sets_mask = true>
ACCELSCOPE_CORE void Duplicate(const LocalTensor<T>& dst, __core::Same<T> scalar, int32_t count) {
  __core::run(__core::Opcode::duplicate, __core::first_elements(count, sets_mask),
              __core::operand(dst), {{}, __core::type_of<T>}, __core::to_bits(scalar));
}
template <class T, bool sets_mask = true>
ACCELSCOPE_CORE void Duplicate(const LocalTensor<T>& dst, __core::Same<T> scalar, __core::Mask mask,
                               int64_t repeats, uint16_t block_stride, uint8_t repeat_stride) {
  __core::run(__core::Opcode::duplicate, mask.lanes<T>(sets_mask, repeats),
              __core::operand(dst, block_stride, repeat_stride), {{}, __core::type_of<T>},
              __core::to_bits(scalar));
}

template <class T>
ACCELSCOPE_CORE void CreateVecIndex(const LocalTensor<T>& dst, __core::Same<T> first,
                                    uint32_t count) {
  __core::run(__core::Opcode::count_up, __core::first_elements(count), __core::operand(dst),
              {{}, __core::type_of<T>}, __core::to_bits(first));
}
template <class T>
ACCELSCOPE_CORE void CreateVecIndex(const LocalTensor<T>& dst, __core::Same<T> first,
                                    __core::Mask mask, int64_t repeats, uint16_t block_stride,
                                    uint8_t repeat_stride) {
  __core::run(__core::Opcode::count_up, mask.lanes<T>(true, repeats),
              __core::operand(dst, block_stride, repeat_stride), {{}, __core::type_of<T>},
              __core::to_bits(first));
}

struct CopyRepeatParams {
  constexpr CopyRepeatParams() {}
  constexpr CopyRepeatParams(uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat,
                             uint16_t src_repeat)
      : dstStride(dst_block),
        srcStride(src_block),
        dstRepeatSize(dst_repeat),
        srcRepeatSize(src_repeat) {}

  uint16_t dstStride = 1;
  uint16_t srcStride = 1;
  uint16_t dstRepeatSize = 8;
  uint16_t srcRepeatSize = 8;
};

template <class T, bool = true>
ACCELSCOPE_CORE void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
  __core::run(__core::Opcode::copy, __core::first_elements(count), __core::operand(dst),
              __core::operand(src));
}
template <class T, bool sets_mask = true>
ACCELSCOPE_CORE void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, __core::Mask mask,
                          int64_t repeats, const CopyRepeatParams& strides) {
  __core::run(__core::Opcode::copy, mask.lanes<T>(sets_mask, repeats),
              __core::operand(dst, strides.dstStride, strides.dstRepeatSize),
              __core::operand(src, strides.srcStride, strides.srcRepeatSize));
}

}  // namespace AscendC
