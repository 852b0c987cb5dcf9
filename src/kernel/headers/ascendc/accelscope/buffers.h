// Who hands out the chip's memory: TPipe, TBufPool, TQue, TBuf and LocalMemAllocator.
#pragma once

#include <accelscope/synchronisation.h>

namespace __accelscope::ascend {

// The pipe that fills a queue's buffers, and the one that empties them.
constexpr Pipe producer_of(AscendC::TPosition from, AscendC::TPosition to) {
  using AscendC::TPosition;
  if (from == TPosition::VECIN && to == TPosition::VECOUT) return Pipe::mte2;
  return from == TPosition::GM ? Pipe::mte2 : Pipe::vector;
}
constexpr Pipe consumer_of(AscendC::TPosition from, AscendC::TPosition to) {
  using AscendC::TPosition;
  if (store_of(to) == Store::l1) return Pipe::mte1;
  if (from == TPosition::VECIN && to == TPosition::VECOUT) return Pipe::mte3;
  if (from == TPosition::VECOUT && to == TPosition::VECIN) return Pipe::mte3;
  return to == TPosition::GM ? Pipe::mte3 : Pipe::vector;
}

constexpr AscendC::TPosition start_of(AscendC::TPosition position) {
  const bool is_input = position == AscendC::TPosition::VECIN || store_of(position) == Store::l1;
  return is_input ? AscendC::TPosition::GM : position;
}
constexpr AscendC::TPosition end_of(AscendC::TPosition position) {
  return position == AscendC::TPosition::VECOUT ? AscendC::TPosition::GM : position;
}

}  // namespace __accelscope::ascend

namespace AscendC {

template <TPosition from, TPosition to, int32_t depth, auto = 0>
class TQueBind {
 public:
  static constexpr TPosition __position = to == TPosition::GM ? from : to;

  template <class T>
  ACCELSCOPE_CORE LocalTensor<T> AllocTensor() {
    return LocalTensor<T>::__over(
        __core::__accelscope_ascend_allocate(__accelscope_site(), queue_, producer), __position);
  }
  template <class T>
  ACCELSCOPE_CORE void AllocTensor(LocalTensor<T>& tensor) {
    tensor = AllocTensor<T>();
  }
  template <class T>
  ACCELSCOPE_CORE void FreeTensor(const LocalTensor<T>& tensor) {
    __core::__accelscope_ascend_release(__accelscope_site(), queue_, tensor.__place().buffer,
                                        consumer);
  }

  template <class T>
  ACCELSCOPE_CORE bool EnQue(const LocalTensor<T>& tensor) {
    return EnQue<from, to>(tensor);
  }
  template <TPosition start, TPosition end, class T>
  ACCELSCOPE_CORE bool EnQue(const LocalTensor<T>& tensor) {
    __core::__accelscope_ascend_enqueue(__accelscope_site(), queue_, tensor.__place().buffer,
                                        __core::producer_of(start, end));
    return true;
  }

  template <class T>
  ACCELSCOPE_CORE LocalTensor<T> DeQue() {
    return DeQue<from, to, T>();
  }
  template <TPosition start, TPosition end, class T>
  ACCELSCOPE_CORE LocalTensor<T> DeQue() {
    return LocalTensor<T>::__over(
        __core::__accelscope_ascend_dequeue(__accelscope_site(), queue_,
                                            __core::consumer_of(start, end), 0),
        __position);
  }
  template <class T>
  ACCELSCOPE_CORE void DeQue(LocalTensor<T>& tensor) {
    if (depth != 0) return void(tensor = DeQue<T>());
    __core::__accelscope_ascend_dequeue(__accelscope_site(), queue_, consumer,
                                        tensor.__place().buffer);
  }

  ACCELSCOPE_CORE int32_t GetTensorCountInQue() { return ask(__core::QueueQuestion::waiting); }
  ACCELSCOPE_CORE bool HasTensorInQue() { return GetTensorCountInQue() != 0; }
  ACCELSCOPE_CORE bool VacantInQue() { return GetTensorCountInQue() < depth; }
  ACCELSCOPE_CORE bool HasIdleBuffer() { return ask(__core::QueueQuestion::idle_buffers) != 0; }
  // Queues here use none of the core's eight flags, so only the waiting is left.
  ACCELSCOPE_CORE void FreeAllEvent() { pipe_barrier(PIPE_ALL); }

  ACCELSCOPE_CORE void __init(uint32_t pool, uint32_t buffers, uint32_t bytes) {
    queue_ = __core::__accelscope_ascend_queue(__accelscope_site(), pool, buffers, bytes, depth);
  }

 private:
  static constexpr __core::Pipe producer = __core::producer_of(from, to);
  static constexpr __core::Pipe consumer = __core::consumer_of(from, to);

  ACCELSCOPE_CORE int32_t ask(__core::QueueQuestion question) {
    return __core::__accelscope_ascend_ask_queue(__accelscope_site(), queue_, question);
  }

  uint32_t queue_ = 0;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<__core::start_of(position), __core::end_of(position), depth, mask> {};

template <TPosition position = TPosition::LCM>
class TBuf {
 public:
  template <class T>
  ACCELSCOPE_CORE LocalTensor<T> Get() const {
    return LocalTensor<T>::__over(buffer_, position);
  }
  template <class T>
  ACCELSCOPE_CORE LocalTensor<T> Get(uint32_t size) const {
    return GetWithOffset<T>(size, 0);
  }
  template <class T>
  ACCELSCOPE_CORE LocalTensor<T> AllocTensor() const {
    return Get<T>();
  }
  // A TBuf stays its owner's.
  template <class T>
  ACCELSCOPE_CORE void FreeTensor(const LocalTensor<T>&) const {}
  template <class T>
  ACCELSCOPE_CORE LocalTensor<T> GetWithOffset(uint32_t size, uint32_t offset_bytes) const {
    LocalTensor<T> tensor = Get<uint8_t>()[offset_bytes].template ReinterpretCast<T>();
    tensor.SetSize(size);
    return tensor;
  }

  ACCELSCOPE_CORE void __init(uint32_t pool, uint32_t bytes) {
    buffer_ =
        __core::__accelscope_ascend_take(__accelscope_site(), __core::Maker::tbuf, pool, bytes);
  }

 private:
  uint32_t buffer_ = 0;
};

// What TPipe and TBufPool have in common. `Owner::__pool` says where a position's memory is from.
template <class Owner>
struct __Lender {
  template <class Queue>
  ACCELSCOPE_CORE bool InitBuffer(Queue& queue, uint8_t buffers, uint32_t bytes) {
    queue.__init(pool_for(Queue::__position), buffers, bytes);
    return true;
  }
  template <TPosition position>
  ACCELSCOPE_CORE bool InitBuffer(TBuf<position>& buffer, uint32_t bytes) {
    buffer.__init(pool_for(position), bytes);
    return true;
  }
  template <class Pool>
  ACCELSCOPE_CORE bool InitBufPool(Pool& pool, uint32_t bytes) {
    pool.__init(pool_for(Pool::__position), bytes, nullptr);
    return true;
  }
  template <class Pool, class Shared>
  ACCELSCOPE_CORE bool InitBufPool(Pool& pool, uint32_t bytes, Shared& shared) {
    const uint32_t other = shared.__pool(Shared::__position);
    pool.__init(pool_for(Pool::__position), bytes, &other);
    return true;
  }

 private:
  ACCELSCOPE_CORE uint32_t pool_for(TPosition position) {
    return static_cast<Owner*>(this)->__pool(position);
  }
};

template <TPosition position, uint32_t = 4>
class TBufPool : public __Lender<TBufPool<position>> {
 public:
  static constexpr TPosition __position = position;

  ACCELSCOPE_CORE void Reset() { __core::__accelscope_ascend_reset_pool(pool_); }

  ACCELSCOPE_CORE uint32_t __pool(TPosition) const { return pool_; }
  ACCELSCOPE_CORE void __init(uint32_t parent, uint32_t bytes, const uint32_t* shared) {
    pool_ = __core::__accelscope_ascend_pool(__accelscope_site(), parent, bytes, shared);
  }

 private:
  uint32_t pool_ = ~0U;
};

// A core has one at a time, so its state is the core's.
class TPipe : public __Lender<TPipe> {
 public:
  ACCELSCOPE_CORE TPipe() {}
  ACCELSCOPE_CORE ~TPipe() { Reset(); }

  ACCELSCOPE_CORE void Init() { Reset(); }
  ACCELSCOPE_CORE void Destroy() { Reset(); }
  ACCELSCOPE_CORE void Reset() {
    __core::__accelscope_ascend_reset_pool(0);
    __core::__accelscope_ascend_reset_pool(1);
  }

  ACCELSCOPE_CORE TEventID FetchEventID(HardEvent event) { return find(event, false); }
  template <HardEvent event>
  ACCELSCOPE_CORE TEventID FetchEventID() {
    return find(event, false);
  }
  template <HardEvent event>
  ACCELSCOPE_CORE TEventID AllocEventID() {
    return find(event, true);
  }
  template <HardEvent event>
  ACCELSCOPE_CORE void ReleaseEventID(TEventID id) {
    __core::__accelscope_ascend_return_flag(__accelscope_site(), __core::Pipe(__source_of(event)),
                                            __core::Pipe(__target_of(event)), id);
  }

  ACCELSCOPE_CORE static uint32_t __pool(TPosition position) {
    return static_cast<uint32_t>(__core::store_of(position));
  }

 private:
  ACCELSCOPE_CORE static TEventID find(HardEvent event, bool keeps) {
    return __core::__accelscope_ascend_find_flag(__accelscope_site(),
                                                 __core::Pipe(__source_of(event)),
                                                 __core::Pipe(__target_of(event)), keeps);
  }
};

template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
 public:
  ACCELSCOPE_CORE uint32_t GetCurAddr() const { return used_; }

  template <TPosition position, class T>
  ACCELSCOPE_CORE LocalTensor<T> Alloc(uint32_t size) {
    const LocalTensor<T> tensor(__core::Maker::allocator, position, used_, size);
    used_ += __core::__accelscope_ascend_buffer_bytes(tensor.__place().buffer);
    return tensor;
  }
  template <TPosition position, class T, uint32_t size>
  ACCELSCOPE_CORE LocalTensor<T> Alloc() {
    return Alloc<position, T>(size);
  }
  template <class T>
  ACCELSCOPE_CORE LocalTensor<T> Alloc(uint32_t size) {
    return Alloc < hardware == Hardware::L1 ? TPosition::A1 : TPosition::VECCALC, T > (size);
  }
  template <class T, uint32_t size>
  ACCELSCOPE_CORE LocalTensor<T> Alloc() {
    return Alloc<T>(size);
  }

 private:
  uint32_t used_ = 0;
};

template <class T, TPosition position>
ACCELSCOPE_CORE bool PopStackBuffer(LocalTensor<T>& tensor) {
  tensor = LocalTensor<T>::__over(
      __core::__accelscope_ascend_take(__accelscope_site(), __core::Maker::stack,
                                       TPipe::__pool(position), 0),
      position);
  return tensor.GetLength() != 0;
}

}  // namespace AscendC

// A TPipe has no data, so any address serves.
ACCELSCOPE_CORE AscendC::TPipe* GetTPipePtr() { return reinterpret_cast<AscendC::TPipe*>(4096); }

namespace AscendC {
using ::GetTPipePtr;
}
