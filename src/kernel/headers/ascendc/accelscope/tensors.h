// GlobalTensor and LocalTensor.
#pragma once

#include <accelscope/calls.h>

namespace AscendC {

enum class TPosition : int32_t {
  GM,
  A1,
  A2 ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  B1,
  B2 ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  C1,
  C2 ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  CO1 ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  CO2 ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  MAX,
};
using QuePosition = TPosition;

enum class Hardware : uint8_t {
  GM,
  UB,
  L1,
  L0A ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  L0B ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  L0C ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  BIAS ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
  FIXBUF ACCELSCOPE_UNSUPPORTED("the matrix unit's buffers"),
};

enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheRwMode { READ = 1, WRITE, RW };

template <class T>
using PrimT = T;
using TTagType = int32_t;

// A list of tensors in GM. Its first word says where their addresses begin.
class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  ACCELSCOPE_CORE ListTensorDesc(void* list) { Init(list); }
  ACCELSCOPE_CORE void Init(void* list) { words_ = static_cast<const uint64_t*>(list); }

  template <class T>
  ACCELSCOPE_CORE T* GetDataPtr(uint32_t index) const {
    return reinterpret_cast<T*>(words_[words_[0] / sizeof(uint64_t) + index]);
  }

 private:
  const uint64_t* words_ = nullptr;
};

}  // namespace AscendC

namespace __accelscope::ascend {

constexpr Store store_of(AscendC::TPosition position) {
  using AscendC::TPosition;
  const bool is_l1 =
      position == TPosition::A1 || position == TPosition::B1 || position == TPosition::C1;
  return is_l1 ? Store::l1 : Store::ub;
}

inline constexpr uint32_t tensor_use = auto_sync ? synchronised : 0;

// `a + b`, until it is assigned to a tensor.
template <class T>
struct Expression {
  Opcode opcode;
  Local first;
  Local second;
};

}  // namespace __accelscope::ascend

namespace AscendC {

template <class T>
class GlobalTensor {
 public:
  using PrimType = T;

  ACCELSCOPE_CORE void SetGlobalBuffer(T* buffer, uint64_t size = 0) {
    address_ = buffer;
    root_ = __accelscope_root(buffer);
    size_ = size;
  }

  ACCELSCOPE_CORE uint64_t GetSize() const { return size_; }
  ACCELSCOPE_CORE T* GetPhyAddr(uint64_t offset = 0) const { return (*this)[offset].address_; }

  ACCELSCOPE_CORE GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest = *this;
    rest.address_ += __core::bits_of<T> == 4 ? offset / 2 : offset;
    rest.size_ = size_ > offset ? size_ - offset : 0;
    return rest;
  }

  template <class U>
  ACCELSCOPE_CORE GlobalTensor<U> ReinterpretCast() const {
    GlobalTensor<U> other;
    other.address_ = reinterpret_cast<U*>(address_);
    other.root_ = root_;
    other.size_ = size_ * __core::bits_of<T> / __core::bits_of<U>;
    return other;
  }

  ACCELSCOPE_CORE T GetValue(uint64_t offset) const {
    announce(__core::reads);
    return address_[offset];
  }
  // The vendor's compiler does not synchronise this one.
  ACCELSCOPE_CORE void SetValue(uint64_t offset, T value) const { address_[offset] = value; }
  ACCELSCOPE_CORE T& operator()(uint64_t offset) const {
    announce(__core::reads | __core::writes);
    return address_[offset];
  }

  // A hint, which changes no result.
  template <CacheRwMode = CacheRwMode::RW>
  ACCELSCOPE_CORE void SetL2CacheHint(CacheMode) {}

  ACCELSCOPE_CORE __core::Global __place() const { return {(void*)address_, root_}; }

 private:
  template <class>
  friend class GlobalTensor;

  ACCELSCOPE_CORE void announce(uint32_t use) const {
    if (__core::auto_sync)
      __core::__accelscope_ascend_global_element(__accelscope_site(), root_, use);
  }

  T* address_ = nullptr;
  const void* root_ = nullptr;
  uint64_t size_ = 0;
};

template <class T>
class LocalTensor {
 public:
  using PrimType = T;

  LocalTensor() = default;
  ACCELSCOPE_CORE LocalTensor(TPosition position, uint32_t address, uint32_t size)
      : LocalTensor(__core::Maker::constructor, position, address, size) {}
  ACCELSCOPE_CORE LocalTensor(__core::Maker maker, TPosition position, uint32_t address,
                              uint32_t size)
      : bytes_(bytes_of(size)), position_(position) {
    place_.buffer = __core::__accelscope_ascend_buffer(
        __accelscope_site(), maker, __core::store_of(position), address, bytes_of(size));
  }

  // All of a buffer.
  ACCELSCOPE_CORE static LocalTensor __over(uint32_t buffer, TPosition position) {
    LocalTensor tensor;
    tensor.place_.buffer = buffer;
    tensor.bytes_ = __core::__accelscope_ascend_buffer_bytes(buffer);
    tensor.position_ = position;
    return tensor;
  }

  ACCELSCOPE_CORE uint32_t GetSize() const { return uint64_t{bytes_} * 8 / __core::bits_of<T>; }
  ACCELSCOPE_CORE uint32_t GetLength() const { return bytes_; }
  ACCELSCOPE_CORE void SetSize(uint32_t size) { bytes_ = bytes_of(size); }
  ACCELSCOPE_CORE void SetBufferLen(uint32_t bytes) { bytes_ = bytes; }
  ACCELSCOPE_CORE int32_t GetPosition() const { return static_cast<int32_t>(position_); }
  ACCELSCOPE_CORE uint64_t GetPhyAddr(uint32_t offset = 0) const {
    return __core::__accelscope_ascend_address(place_.buffer) + place_.offset + bytes_of(offset);
  }

  // An offset wraps as the chip's 32-bit addresses do.
  ACCELSCOPE_CORE LocalTensor operator[](uint32_t offset) const {
    const int64_t skipped = bytes_of(static_cast<int32_t>(offset));
    LocalTensor rest = *this;
    rest.place_.offset += skipped;
    rest.bytes_ = bytes_ > skipped ? bytes_ - skipped : 0;
    return rest;
  }

  template <class U>
  ACCELSCOPE_CORE LocalTensor<U> ReinterpretCast() const {
    LocalTensor<U> other;
    other.place_ = place_;
    other.bytes_ = bytes_;
    other.position_ = position_;
    return other;
  }

  template <class U>
  ACCELSCOPE_CORE void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t offset) {
    *this = source[offset].template ReinterpretCast<T>();
  }

  ACCELSCOPE_CORE T GetValue(uint32_t index) const { return *element(index, __core::reads); }
  template <class U>
  ACCELSCOPE_CORE void SetValue(uint32_t index, U value) const {
    *element(index, __core::writes) = static_cast<T>(value);
  }
  ACCELSCOPE_CORE T& operator()(uint32_t index) const {
    return *element(index, __core::reads | __core::writes);
  }

  ACCELSCOPE_CORE void operator=(const __core::Expression<T>& expression) const {
    __core::Instruction instruction{expression.opcode, 0, __core::auto_sync, true};
    instruction.lanes = {__core::Lanes::Form::count, true, GetSize()};
    instruction.result = {place_, __core::type_of<T>};
    instruction.first = {expression.first, __core::type_of<T>};
    instruction.second = {expression.second, __core::type_of<T>};
    __core::__accelscope_ascend_vector(__accelscope_site(), &instruction);
  }

#define ACCELSCOPE_OPERATOR(sign, opcode)                                                \
  ACCELSCOPE_CORE __core::Expression<T> operator sign(const LocalTensor & other) const { \
    static_assert(__core::is_real<T> || __core::Opcode::opcode != __core::Opcode::div,   \
                  "Div needs half or float elements");                                   \
    return {__core::Opcode::opcode, place_, other.place_};                               \
  }
  ACCELSCOPE_OPERATOR(+, add)
  ACCELSCOPE_OPERATOR(-, sub)
  ACCELSCOPE_OPERATOR(*, mul)
  ACCELSCOPE_OPERATOR(/, div)
  ACCELSCOPE_OPERATOR(&, bit_and)
  ACCELSCOPE_OPERATOR(|, bit_or)
#undef ACCELSCOPE_OPERATOR

  ACCELSCOPE_CORE __core::Local __place() const { return place_; }

 private:
  template <class>
  friend class LocalTensor;

  ACCELSCOPE_CORE static int64_t bytes_of(int64_t size) { return size * __core::bits_of<T> / 8; }

  ACCELSCOPE_CORE T* element(uint32_t index, uint32_t use) const {
    static_assert(__core::bits_of<T> != 4,
                  "accelscope cc does not support single int4b_t elements");
    return static_cast<T*>(__core::__accelscope_ascend_element(
        __accelscope_site(), place_.buffer, (*this)[index].place_.offset, sizeof(T),
        use | __core::tensor_use));
  }

  __core::Local place_;
  uint32_t bytes_ = 0;
  TPosition position_ = TPosition::VECCALC;
};

}  // namespace AscendC
