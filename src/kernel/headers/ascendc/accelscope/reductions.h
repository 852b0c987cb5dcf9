// Sums, maxima and minima: of pairs, blocks, repeats and whole tensors.
#pragma once

#include <accelscope/masks.h>

namespace AscendC {

enum class ReduceType : uint8_t { SUM, MAX, MIN };
enum class ReduceOrder : uint8_t {
  ORDER_VALUE_INDEX,
  ORDER_INDEX_VALUE,
  ORDER_ONLY_VALUE,
  ORDER_ONLY_INDEX
};

#define ACCELSCOPE_REDUCE_PARTS(name, opcode, usual_order)                                      \
  template <ReduceType type, class T, class U = T, bool sets_mask = true>                       \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<U>& src,               \
                            __core::Mask mask, int32_t repeats, int32_t dst_repeat_stride,      \
                            int32_t block_stride, int32_t repeat_stride,                        \
                            ReduceOrder order = ReduceOrder::usual_order) {                     \
    static_assert(std::is_same<T, U>::value && __core::is_real<T>,                              \
                  #name " needs two tensors of half, or two of float");                         \
    __core::run(                                                                                \
        __core::Opcode::opcode, mask.lanes<T>(sets_mask, repeats),                              \
        __core::operand(dst, 1, dst_repeat_stride),                                             \
        __core::operand(src, block_stride, repeat_stride),                                      \
        static_cast<uint64_t>(type == ReduceType::SUM ? ReduceOrder::ORDER_ONLY_VALUE : order), \
        type);                                                                                  \
  }
ACCELSCOPE_REDUCE_PARTS(ReducePairElem, reduce_pairs, ORDER_ONLY_VALUE)
ACCELSCOPE_REDUCE_PARTS(ReduceDataBlock, reduce_blocks, ORDER_ONLY_VALUE)
ACCELSCOPE_REDUCE_PARTS(ReduceRepeat, reduce_repeats, ORDER_VALUE_INDEX)
#undef ACCELSCOPE_REDUCE_PARTS

// The older names. Those of pairs and blocks have the repeat count before the mask.
#define ACCELSCOPE_REPEATS_FIRST(name, newer, type)                                                \
  template <class T, bool sets_mask = true>                                                        \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, \
                            __core::Mask mask, int32_t dst_repeat_stride, int32_t block_stride,    \
                            int32_t repeat_stride) {                                               \
    newer<ReduceType::type, T, T, sets_mask>(dst, src, mask, repeats, dst_repeat_stride,           \
                                             block_stride, repeat_stride);                         \
  }
ACCELSCOPE_REPEATS_FIRST(PairReduceSum, ReducePairElem, SUM)
ACCELSCOPE_REPEATS_FIRST(BlockReduceSum, ReduceDataBlock, SUM)
ACCELSCOPE_REPEATS_FIRST(BlockReduceMax, ReduceDataBlock, MAX)
ACCELSCOPE_REPEATS_FIRST(BlockReduceMin, ReduceDataBlock, MIN)
#undef ACCELSCOPE_REPEATS_FIRST

#define ACCELSCOPE_WHOLE_REDUCE(name, type)                                                     \
  template <class T, bool sets_mask = true>                                                     \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src,               \
                            __core::Mask mask, int32_t repeats, int32_t dst_repeat_stride,      \
                            int32_t block_stride, int32_t repeat_stride,                        \
                            ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {               \
    ReduceRepeat<ReduceType::type, T, T, sets_mask>(dst, src, mask, repeats, dst_repeat_stride, \
                                                    block_stride, repeat_stride, order);        \
  }
ACCELSCOPE_WHOLE_REDUCE(WholeReduceSum, SUM)
ACCELSCOPE_WHOLE_REDUCE(WholeReduceMax, MAX)
ACCELSCOPE_WHOLE_REDUCE(WholeReduceMin, MIN)
#undef ACCELSCOPE_WHOLE_REDUCE

template <class T, bool sets_mask = true>
ACCELSCOPE_CORE void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                     int32_t repeats, int32_t length, int32_t, int32_t block_stride,
                                     int32_t dst_repeat_stride, int32_t repeat_stride) {
  WholeReduceSum<T, sets_mask>(dst, src, length, repeats, dst_repeat_stride, block_stride,
                               repeat_stride);
}

template <class T>
ACCELSCOPE_CORE void __reduce_all(ReduceType type, const __core::Lanes& lanes,
                                  const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                  const LocalTensor<T>& work, int32_t repeat_stride,
                                  bool has_index) {
  static_assert(__core::is_real<T>, "a reduction needs half or float elements");
  __core::run(
      __core::Opcode::reduce_all, lanes, __core::operand(dst),
      __core::operand(src, 1, repeat_stride), __core::operand(work), type, {},
      static_cast<uint64_t>(has_index ? __core::Outputs::value_index : __core::Outputs::value));
}

#define ACCELSCOPE_REDUCE_ALL(name, type)                                                        \
  template <class T, bool sets_mask = true>                                                      \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                \
                            const LocalTensor<T>& work, int32_t count, bool has_index = false) { \
    __reduce_all(ReduceType::type, __core::first_elements(count, sets_mask), dst, src, work, 8,  \
                 has_index);                                                                     \
  }                                                                                              \
  template <class T>                                                                             \
  ACCELSCOPE_CORE void name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                \
                            const LocalTensor<T>& work, __core::Mask mask, int32_t repeats,      \
                            int32_t repeat_stride, bool has_index = false) {                     \
    __reduce_all(ReduceType::type, mask.lanes<T>(true, repeats), dst, src, work, repeat_stride,  \
                 has_index);                                                                     \
  }
ACCELSCOPE_REDUCE_ALL(ReduceSum, SUM)
ACCELSCOPE_REDUCE_ALL(ReduceMax, MAX)
ACCELSCOPE_REDUCE_ALL(ReduceMin, MIN)
#undef ACCELSCOPE_REDUCE_ALL

template <class T>
ACCELSCOPE_CORE T GetReduceRepeatSumSpr() {
  return __core::from_bits<T>(
      __core::__accelscope_ascend_get(__accelscope_site(), __core::Register::reduced));
}
template <class T>
ACCELSCOPE_CORE T GetAccVal() {
  return GetReduceRepeatSumSpr<T>();
}
template <class T>
ACCELSCOPE_CORE void GetReduceRepeatMaxMinSpr(T& value, T& index) {
  value = GetReduceRepeatSumSpr<T>();
  index = __core::from_bits<T>(
      __core::__accelscope_ascend_get(__accelscope_site(), __core::Register::reduced_index));
}
template <class T>
ACCELSCOPE_CORE void GetReduceMaxMinCount(T& value, T& index) {
  GetReduceRepeatMaxMinSpr(value, index);
}

}  // namespace AscendC
