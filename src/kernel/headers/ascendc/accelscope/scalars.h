// What the scalar unit does by itself.
#pragma once

#include <accelscope/copies.h>
#include <accelscope/elementwise.h>

namespace AscendC {

template <class T, class U>
constexpr auto CeilDivision(T value, U divisor) {
  return divisor == 0 ? 0 : (value + divisor - 1) / divisor;
}
template <class T, class U>
constexpr auto DivCeil(T value, U divisor) {
  return CeilDivision(value, divisor);
}
template <class T, class U>
constexpr auto Ceil(T value, U divisor)
    -> std::enable_if_t<std::is_integral<T>::value, decltype(value + divisor)> {
  return CeilDivision(value, divisor);
}
template <class T, class U>
constexpr auto AlignUp(T value, U multiple) {
  return CeilDivision(value, multiple) * multiple;
}

template <class T, class U>
struct IsSameType : std::is_same<T, U> {};
template <bool condition, class T, class U>
struct Conditional : std::conditional<condition, T, U> {};

namespace Std {
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::is_same,
    std::is_same_v, std::is_integral, std::is_floating_point;
template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
}  // namespace Std

ACCELSCOPE_CORE float ToFloat(bfloat16_t value) { return value; }
ACCELSCOPE_CORE bfloat16_t ToBfloat16(float value) { return value; }
ACCELSCOPE_CORE float Cast(bfloat16_t value) { return value; }
ACCELSCOPE_CORE bfloat16_t Cast(float value) { return value; }

ACCELSCOPE_CORE int64_t CountLeadingZero(uint64_t bits) {
  return bits == 0 ? 64 : __builtin_clzll(bits);
}
template <int bit>
ACCELSCOPE_CORE int64_t GetBitCount(uint64_t bits) {
  return __builtin_popcountll(bit != 0 ? bits : ~bits);
}
template <int bit>
ACCELSCOPE_CORE int64_t GetSFFValue(uint64_t bits) {
  const uint64_t wanted = bit != 0 ? bits : ~bits;
  return wanted == 0 ? -1 : __builtin_ctzll(wanted);
}

constexpr int16_t GetDataBlockSizeInBytes() { return __core::block_bytes; }
ACCELSCOPE_CORE int64_t GetSystemCycle() { return __accelscope_clock(); }

ACCELSCOPE_CORE void InitSocState() {
  SetAtomicNone();
  SetMaskNorm();
  ResetMask();
}

// The scalar unit's cache is not modelled: it is always clean. But a core that looks past it may be
// waiting for another, so the others get a turn.
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
template <class T, CacheLine, DcciDst = DcciDst::CACHELINE_ALL, class Tensor>
ACCELSCOPE_CORE void DataCacheCleanAndInvalid(const Tensor&) {
  __core::__accelscope_ascend_refreshes();
  __accelscope_wait(__accelscope::turn);
}
template <class T>
ACCELSCOPE_CORE T ReadGmByPassDCache(T* address) {
  __core::__accelscope_ascend_refreshes();
  __accelscope_wait(__accelscope::turn);
  return *address;
}
template <class T>
ACCELSCOPE_CORE void WriteGmByPassDCache(T* address, __core::Same<T> value) {
  *address = value;
}

// Once the scalar pipe's accesses have ended, the other pipes' later instructions see them.
enum class MemDsbT { ALL, DDR, UB, SEQ };
template <MemDsbT>
ACCELSCOPE_CORE void DataSyncBarrier() {
  __core::__accelscope_ascend_barrier(__core::Pipe::scalar);
}

// The framework keeps the first 16 MiB of a work space for itself.
ACCELSCOPE_CORE uint8_t* GetUserWorkspace(uint8_t* workspace) { return workspace + (16 << 20); }

}  // namespace AscendC

ACCELSCOPE_CORE float sqrt(float value) { return __builtin_sqrtf(value); }
