// printf, DumpTensor, assertions and Trap.
#pragma once

#include <accelscope/masks.h>
#include <accelscope/synchronisation.h>
#include <cassert>
#include <cstdio>

extern "C" ACCELSCOPE_DEVICE int printf(const char* format, ...);

namespace __accelscope::ascend {

template <class T>
ACCELSCOPE_CORE auto printable(T value) {
  if constexpr (is_real<T>) {
    return static_cast<double>(static_cast<Wider<T, float>>(value));
  } else if constexpr (std::is_class<T>::value) {
    return static_cast<int64_t>(value);
  } else {
    return value;
  }
}

template <class Tensor>
ACCELSCOPE_CORE void dump(const Tensor& tensor, const char* position, uint32_t label,
                          uint32_t size) {
  pipe_barrier(PIPE_ALL);
  ::printf("DumpTensor: desc=%u, position=%s, dump_size=%u\n[", label, position, size);
  for (uint32_t index = 0; index < size; ++index) {
    if (index != 0) ::printf(", ");
    if constexpr (is_real<typename Tensor::PrimType>) {
      ::printf("%f", printable(tensor.GetValue(index)));
    } else {
      ::printf("%lld", static_cast<long long>(tensor.GetValue(index)));
    }
  }
  ::printf("]\n");
  pipe_barrier(PIPE_ALL);
}

// `assert` is one macro for both sides.
[[noreturn]] inline void fail(const char* condition, const char* file, unsigned line,
                              const char* function) {
  ::fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, condition);
  __builtin_abort();
}
[[noreturn]] ACCELSCOPE_CORE void fail(const char* condition, const char* file, unsigned line,
                                       const char* function) {
  __accelscope_assert(condition, file, line, function);
}

}  // namespace __accelscope::ascend

namespace AscendC {

template <class... Values>
ACCELSCOPE_CORE void printf(const char* format, Values... values) {
  ::printf(format, __core::printable(values)...);
}
template <class... Values>
ACCELSCOPE_CORE void PRINTF(const char* format, Values... values) {
  ::printf(format, __core::printable(values)...);
}

template <class T>
ACCELSCOPE_CORE void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t size) {
  __core::dump(tensor, "UB", label, size);
}
template <class T>
ACCELSCOPE_CORE void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t size) {
  __core::dump(tensor, "GM", label, size);
}
template <class Tensor>
ACCELSCOPE_CORE void DumpAccChkPoint(const Tensor& tensor, uint32_t label, uint32_t offset,
                                     uint32_t size) {
  DumpTensor(tensor[offset], label, size);
}

ACCELSCOPE_CORE void Trap() { __builtin_trap(); }

}  // namespace AscendC

using AscendC::PRINTF;

// A format and its values may follow the condition.
#define ascendc_assert(condition, ...)                                             \
  ((condition) ? void()                                                            \
               : (__VA_OPT__(::printf(__VA_ARGS__), )::__accelscope::ascend::fail( \
                     #condition, __FILE__, __LINE__, __func__)))
#ifndef NDEBUG
#undef assert
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif

// The vendor checks these two only in its CPU mode. The first also takes a statement that logs.
#define ASCENDC_ASSERT(condition, ...) ascendc_assert(condition)
#ifndef ASSERT
#define ASSERT(condition) ascendc_assert(condition)
#endif
