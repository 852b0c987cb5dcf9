// Compare and Select.
#pragma once

#include <accelscope/masks.h>

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

template <class T, class U>
ACCELSCOPE_CORE void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0,
                             const LocalTensor<T>& src1, CMPMODE mode, uint32_t count) {
  __core::run(__core::Opcode::compare, __core::first_elements(count), __core::operand(dst),
              __core::operand(src0), __core::operand(src1), mode);
}
template <class T, class U, bool sets_mask = true>
ACCELSCOPE_CORE void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0,
                             const LocalTensor<T>& src1, CMPMODE mode, __core::Mask mask,
                             int64_t repeats, const BinaryRepeatParams& strides) {
  __core::run(__core::Opcode::compare, mask.lanes<T>(sets_mask, repeats), __core::operand(dst),
              ACCELSCOPE_STRIDED(src0), ACCELSCOPE_STRIDED(src1), mode);
}
template <class T, bool sets_mask = true>
ACCELSCOPE_CORE void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode,
                             __core::Mask mask, const BinaryRepeatParams& strides) {
  __core::run(__core::Opcode::compare_to_register, mask.lanes<T>(sets_mask, 1), {},
              ACCELSCOPE_STRIDED(src0), ACCELSCOPE_STRIDED(src1), mode);
}

#define ACCELSCOPE_COMPARE_SCALAR(name)                                                           \
  template <class T, class U>                                                                     \
  ACCELSCOPE_CORE void name(const LocalTensor<U>& dst, const LocalTensor<T>& src,                 \
                            __core::Same<T> scalar, CMPMODE mode, uint32_t count) {               \
    __core::run(__core::Opcode::compare, __core::first_elements(count), __core::operand(dst),     \
                __core::operand(src), __core::to_bits(scalar), mode);                             \
  }                                                                                               \
  template <class T, class U, bool sets_mask = true>                                              \
  ACCELSCOPE_CORE void name(const LocalTensor<U>& dst, const LocalTensor<T>& src,                 \
                            __core::Same<T> scalar, CMPMODE mode, __core::Mask mask,              \
                            int64_t repeats, const UnaryRepeatParams& strides) {                  \
    __core::run(__core::Opcode::compare, mask.lanes<T>(sets_mask, repeats), __core::operand(dst), \
                ACCELSCOPE_STRIDED(src), __core::to_bits(scalar), mode);                          \
  }
ACCELSCOPE_COMPARE_SCALAR(Compares)
ACCELSCOPE_COMPARE_SCALAR(CompareScalar)
#undef ACCELSCOPE_COMPARE_SCALAR

template <class T>
ACCELSCOPE_CORE void GetCmpMask(const LocalTensor<T>& dst) {
  __core::run(__core::Opcode::store_register, {__core::Lanes::Form::preset}, __core::operand(dst),
              {});
}
template <class T>
ACCELSCOPE_CORE void SetCmpMask(const LocalTensor<T>& src) {
  __core::run(__core::Opcode::load_register, {__core::Lanes::Form::preset}, {},
              __core::operand(src));
}

template <class T, class U>
ACCELSCOPE_CORE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits,
                            const LocalTensor<T>& src0, const LocalTensor<T>& src1, SELMODE mode,
                            uint32_t count) {
  __core::run(__core::Opcode::select, __core::first_elements(count), __core::operand(dst),
              __core::operand(src0), __core::operand(src1), mode, bits.__place());
}
template <class T, class U>
ACCELSCOPE_CORE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits,
                            const LocalTensor<T>& src0, __core::Same<T> scalar, SELMODE mode,
                            uint32_t count) {
  __core::run(__core::Opcode::select, __core::first_elements(count), __core::operand(dst),
              __core::operand(src0), __core::to_bits(scalar), mode, bits.__place());
}
template <class T, class U, bool = true>
ACCELSCOPE_CORE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits,
                            const LocalTensor<T>& src0, const LocalTensor<T>& src1, SELMODE mode,
                            __core::Mask mask, int64_t repeats, const BinaryRepeatParams& strides) {
  __core::run(__core::Opcode::select, mask.lanes<T>(true, repeats), ACCELSCOPE_STRIDED(dst),
              ACCELSCOPE_STRIDED(src0), ACCELSCOPE_STRIDED(src1), mode, bits.__place());
}
template <class T, class U, bool = true>
ACCELSCOPE_CORE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits,
                            const LocalTensor<T>& src0, __core::Same<T> scalar, SELMODE mode,
                            __core::Mask mask, int64_t repeats, const BinaryRepeatParams& strides) {
  __core::run(__core::Opcode::select, mask.lanes<T>(true, repeats), ACCELSCOPE_STRIDED(dst),
              ACCELSCOPE_STRIDED(src0), __core::to_bits(scalar), mode, bits.__place());
}

// These two take the scalar, or the bits, from the compare register.
template <class T, class U>
ACCELSCOPE_CORE void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits,
                            const LocalTensor<T>& src0, int64_t repeats,
                            const BinaryRepeatParams& strides) {
  __core::run(__core::Opcode::select, {__core::Lanes::Form::preset, false, 0, 0, repeats},
              ACCELSCOPE_STRIDED(dst), ACCELSCOPE_STRIDED(src0), 0,
              __core::Selection::register_scalar, bits.__place());
}
template <class T, SELMODE mode>
ACCELSCOPE_CORE void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                            const LocalTensor<T>& src1, int64_t repeats,
                            const BinaryRepeatParams& strides) {
  static_assert(mode == SELMODE::VSEL_CMPMASK_SPR,
                "accelscope cc does not support Select by an address in the compare register");
  __core::run(__core::Opcode::select, {__core::Lanes::Form::preset, false, 0, 0, repeats},
              ACCELSCOPE_STRIDED(dst), ACCELSCOPE_STRIDED(src0), ACCELSCOPE_STRIDED(src1),
              __core::Selection::register_bits);
}

}  // namespace AscendC
