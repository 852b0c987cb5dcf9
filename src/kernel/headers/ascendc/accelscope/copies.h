// DataCopy and DataCopyPad, and the atomic modes of the way out.
#pragma once

#include <accelscope/tensors.h>

namespace AscendC {

struct DataCopyParams {
  constexpr DataCopyParams() {}
  constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t source_gap,
                           uint16_t target_gap)
      : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(target_gap) {}

  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  union {
    uint16_t srcStride = 0;
    uint16_t srcGap;
  };
  union {
    uint16_t dstStride = 0;
    uint16_t dstGap;
  };
};

struct DataCopyExtParams {
  constexpr DataCopyExtParams() {}
  constexpr DataCopyExtParams(uint16_t count, uint32_t length, uint32_t source_gap,
                              uint32_t target_gap, uint32_t reserved)
      : blockCount(count),
        blockLen(length),
        srcStride(source_gap),
        dstStride(target_gap),
        rsv(reserved) {}

  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  uint32_t srcStride = 0;
  uint32_t dstStride = 0;
  uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
  constexpr DataCopyPadExtParams() {}
  constexpr DataCopyPadExtParams(bool has_value, uint8_t left, uint8_t right, T value)
      : isPad(has_value), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue{};
};

// Its value is an element's bits.
using DataCopyPadParams = DataCopyPadExtParams<uint64_t>;

}  // namespace AscendC

namespace __accelscope::ascend {

template <class T>
ACCELSCOPE_CORE Transfer between(const AscendC::LocalTensor<T>& to,
                                 const AscendC::GlobalTensor<T>& from, Transfer::Form form) {
  return {Transfer::Route::in, form, type_of<T>, auto_sync, false, from.__place(), to.__place()};
}
template <class T>
ACCELSCOPE_CORE Transfer between(const AscendC::GlobalTensor<T>& to,
                                 const AscendC::LocalTensor<T>& from, Transfer::Form form) {
  return {Transfer::Route::out, form, type_of<T>,    auto_sync, false,
          to.__place(),         {},   from.__place()};
}
template <class T>
ACCELSCOPE_CORE Transfer between(const AscendC::LocalTensor<T>& to,
                                 const AscendC::LocalTensor<T>& from, Transfer::Form form) {
  return {Transfer::Route::on_chip,
          form,
          type_of<T>,
          auto_sync,
          false,
          {},
          to.__place(),
          from.__place()};
}

// The units are the bytes that one step of each parameter stands for.
template <class Params>
ACCELSCOPE_CORE void start(Transfer transfer, const Params& params, uint64_t length_unit,
                           uint64_t from_unit, uint64_t to_unit) {
  transfer.bursts = params.blockCount;
  transfer.burst_bytes = params.blockLen * length_unit;
  transfer.from_gap = params.srcStride * from_unit;
  transfer.to_gap = params.dstStride * to_unit;
  __accelscope_ascend_transfer(__accelscope_site(), &transfer);
}

template <class T>
ACCELSCOPE_CORE void set_atomic(Atomic mode) {
  __accelscope_ascend_set(Register::atomic, static_cast<uint64_t>(mode));
  __accelscope_ascend_set(Register::atomic_type, static_cast<uint64_t>(type_of<T>));
}

}  // namespace __accelscope::ascend

namespace AscendC {

template <class T, template <class> class To, template <class> class From>
ACCELSCOPE_CORE void DataCopy(const To<T>& dst, const From<T>& src, uint32_t count) {
  __core::Transfer transfer = __core::between(dst, src, __core::Transfer::Form::count);
  transfer.burst_bytes = count * __core::bits_of<T> / 8;
  __core::__accelscope_ascend_transfer(__accelscope_site(), &transfer);
}

template <class T, template <class> class To, template <class> class From>
ACCELSCOPE_CORE void DataCopy(const To<T>& dst, const From<T>& src, const DataCopyParams& params) {
  __core::start(__core::between(dst, src, __core::Transfer::Form::blocks), params, 32, 32, 32);
}

#define ACCELSCOPE_DATA_COPY_PAD(Params, Padding)                                          \
  template <class T>                                                                       \
  ACCELSCOPE_CORE void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,  \
                                   const Params& params, const Padding& padding) {         \
    __core::Transfer transfer = __core::between(dst, src, __core::Transfer::Form::padded); \
    transfer.has_padding_value = padding.isPad;                                            \
    transfer.left_padding = padding.leftPadding * sizeof(T);                               \
    transfer.right_padding = padding.rightPadding * sizeof(T);                             \
    transfer.value = __core::to_bits(padding.paddingValue);                                \
    __core::start(transfer, params, 1, 1, 32);                                             \
  }
ACCELSCOPE_DATA_COPY_PAD(DataCopyExtParams, DataCopyPadExtParams<T>)
ACCELSCOPE_DATA_COPY_PAD(DataCopyParams, DataCopyPadParams)
#undef ACCELSCOPE_DATA_COPY_PAD

template <class T>
ACCELSCOPE_CORE void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                                 const DataCopyExtParams& params) {
  __core::start(__core::between(dst, src, __core::Transfer::Form::padded), params, 1, 32, 1);
}
template <class T>
ACCELSCOPE_CORE void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                                 const DataCopyParams& params) {
  __core::start(__core::between(dst, src, __core::Transfer::Form::padded), params, 1, 32, 1);
}

template <class T, TPosition = TPosition::MAX>
ACCELSCOPE_CORE void SetPadValue(T value) {
  __core::__accelscope_ascend_set(__core::Register::padding, __core::to_bits(value));
}

template <class T>
ACCELSCOPE_CORE void Fill(const GlobalTensor<T>& dst, uint64_t size, __core::Same<T> value) {
  __core::Transfer transfer{__core::Transfer::Route::fill, __core::Transfer::Form::padded,
                            __core::type_of<T>};
  transfer.global = dst.__place();
  transfer.burst_bytes = size * sizeof(T);
  transfer.value = __core::to_bits(value);
  __core::__accelscope_ascend_transfer(__accelscope_site(), &transfer);
  __core::__accelscope_ascend_barrier(__core::Pipe::all);
}
template <class T>
ACCELSCOPE_CORE void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t size,
                                      __core::Same<T> value) {
  Fill(dst, size, value);
}
template <class T>
ACCELSCOPE_CORE void InitOutput(const GlobalTensor<T>& dst, uint32_t size,
                                __core::Same<T> value = 0) {
  Fill(dst, size, value);
}

template <class T>
ACCELSCOPE_CORE void SetAtomicAdd() {
  __core::set_atomic<T>(__core::Atomic::add);
}
template <class T>
ACCELSCOPE_CORE void SetAtomicMax() {
  __core::set_atomic<T>(__core::Atomic::max);
}
template <class T>
ACCELSCOPE_CORE void SetAtomicMin() {
  __core::set_atomic<T>(__core::Atomic::min);
}
template <class T>
ACCELSCOPE_CORE void SetAtomicType() {
  __core::__accelscope_ascend_set(__core::Register::atomic_type,
                                  static_cast<uint64_t>(__core::type_of<T>));
}
ACCELSCOPE_CORE void SetAtomicNone() {
  __core::__accelscope_ascend_set(__core::Register::atomic, 0);
}
ACCELSCOPE_CORE void DisableDmaAtomic() { SetAtomicNone(); }

}  // namespace AscendC
