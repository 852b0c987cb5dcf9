// Flags and barriers, between pipes and between cores.
#pragma once

#include <accelscope/tensors.h>

enum pipe_t {
  PIPE_S,
  PIPE_V,
  PIPE_M,
  PIPE_MTE1,
  PIPE_MTE2,
  PIPE_MTE3,
  PIPE_ALL,
  PIPE_FIX,
};

enum event_t : int32_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7,
};

ACCELSCOPE_CORE void set_flag(pipe_t from, pipe_t to, int32_t id) {
  using namespace __accelscope::ascend;
  __accelscope_ascend_set_flag(__accelscope_site(), Pipe(from), Pipe(to), id);
}
ACCELSCOPE_CORE void wait_flag(pipe_t from, pipe_t to, int32_t id) {
  using namespace __accelscope::ascend;
  __accelscope_ascend_wait_flag(__accelscope_site(), Pipe(from), Pipe(to), id);
}
ACCELSCOPE_CORE void pipe_barrier(pipe_t pipe) {
  using namespace __accelscope::ascend;
  if (pipe == PIPE_S)
    __accelscope_ascend_refuse(__accelscope_site(), "a barrier of `PIPE_S`, which the chip lacks");
  __accelscope_ascend_barrier(Pipe(pipe));
}

ACCELSCOPE_CORE int64_t get_block_idx() { return __nvvm_read_ptx_sreg_ctaid_x(); }
ACCELSCOPE_CORE int64_t get_block_num() { return __nvvm_read_ptx_sreg_nctaid_x(); }

namespace __accelscope::ascend {
struct BlockIndex {
  ACCELSCOPE_CORE operator int64_t() const { return get_block_idx(); }
};
struct BlockCount {
  ACCELSCOPE_CORE operator int64_t() const { return get_block_num(); }
};
}  // namespace __accelscope::ascend

static constexpr __accelscope::ascend::BlockIndex block_idx;
static constexpr __accelscope::ascend::BlockCount block_num;

namespace AscendC {

using TEventID = int8_t;

#define ACCELSCOPE_EVENT(from, to) from##_##to = PIPE_##from * 8 + PIPE_##to
enum class HardEvent : uint8_t {
  ACCELSCOPE_EVENT(S, V),
  ACCELSCOPE_EVENT(S, MTE2),
  ACCELSCOPE_EVENT(S, MTE3),
  ACCELSCOPE_EVENT(V, S),
  ACCELSCOPE_EVENT(V, V),
  ACCELSCOPE_EVENT(V, MTE2),
  ACCELSCOPE_EVENT(V, MTE3),
  ACCELSCOPE_EVENT(MTE2, S),
  ACCELSCOPE_EVENT(MTE2, V),
  ACCELSCOPE_EVENT(MTE2, MTE1),
  ACCELSCOPE_EVENT(MTE2, MTE3),
  ACCELSCOPE_EVENT(MTE2, M),
  ACCELSCOPE_EVENT(MTE3, S),
  ACCELSCOPE_EVENT(MTE3, V),
  ACCELSCOPE_EVENT(MTE3, MTE1),
  ACCELSCOPE_EVENT(MTE3, MTE2),
  ACCELSCOPE_EVENT(MTE1, M),
  ACCELSCOPE_EVENT(MTE1, MTE2),
  ACCELSCOPE_EVENT(MTE1, MTE3),
  ACCELSCOPE_EVENT(M, MTE1),
  ACCELSCOPE_EVENT(M, MTE2),
  ACCELSCOPE_EVENT(M, FIX),
  ACCELSCOPE_EVENT(FIX, M),
};
#undef ACCELSCOPE_EVENT

constexpr pipe_t __source_of(HardEvent event) { return pipe_t(static_cast<int>(event) / 8); }
constexpr pipe_t __target_of(HardEvent event) { return pipe_t(static_cast<int>(event) % 8); }

template <HardEvent event>
ACCELSCOPE_CORE void SetFlag(int32_t id) {
  set_flag(__source_of(event), __target_of(event), id);
}
template <HardEvent event>
ACCELSCOPE_CORE void WaitFlag(int32_t id) {
  wait_flag(__source_of(event), __target_of(event), id);
}
template <pipe_t pipe>
ACCELSCOPE_CORE void PipeBarrier() {
  pipe_barrier(pipe);
}

template <pipe_t from, pipe_t to>
struct TQueSync {
  ACCELSCOPE_CORE void SetFlag(TEventID id) { set_flag(from, to, id); }
  ACCELSCOPE_CORE void WaitFlag(TEventID id) { wait_flag(from, to, id); }
};

ACCELSCOPE_CORE int64_t GetBlockIdx() { return get_block_idx(); }
ACCELSCOPE_CORE int64_t GetBlockNum() { return get_block_num(); }
ACCELSCOPE_CORE int64_t GetSubBlockIdx() { return 0; }
ACCELSCOPE_CORE int64_t GetSubBlockNum() { return 1; }
ACCELSCOPE_CORE int64_t GetTaskRatio() { return 1; }
ACCELSCOPE_CORE int64_t GetTaskRation() { return 1; }

ACCELSCOPE_CORE void __meet(int64_t cores) {
  __core::__accelscope_ascend_meet_cores(__accelscope_site(), cores);
  __accelscope_wait(__accelscope::grid_barrier);
}

template <bool = true>
ACCELSCOPE_CORE void SyncAll() {
  __meet(GetBlockNum());
}

// The chip would count arrivals in the work spaces. Here they are left as they are.
template <bool = true>
ACCELSCOPE_CORE void SyncAll(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&,
                             int32_t cores = 0) {
  __meet(cores == 0 ? GetBlockNum() : cores);
}

// Waits until the pair's word of the work space has `from`, and puts `to` there.
ACCELSCOPE_CORE void __hand_over(const GlobalTensor<int32_t>& workspace, int32_t block, int32_t id,
                                 int32_t from, int32_t to) {
  int32_t* word = workspace.GetPhyAddr((GetBlockNum() * id + block) * 8);
  pipe_barrier(PIPE_ALL);
  while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != from) __accelscope_wait(__accelscope::turn);
  __atomic_store_n(word, to, __ATOMIC_RELEASE);
  pipe_barrier(PIPE_ALL);
}

template <bool = true>
ACCELSCOPE_CORE void IBSet(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&,
                           int32_t block, int32_t id) {
  __hand_over(workspace, block, id, 0, 1);
}
template <bool = true>
ACCELSCOPE_CORE void IBWait(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>&,
                            int32_t block, int32_t id) {
  __hand_over(workspace, block, id, 1, 0);
}

}  // namespace AscendC

using AscendC::GetBlockIdx;
using AscendC::GetBlockNum;
