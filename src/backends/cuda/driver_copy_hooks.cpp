// The driver's copies and fills.

#include "backends/cuda/cuda.h"
#include "backends/cuda/driver_types.h"
#include "backends/cuda/reader.h"

namespace accelscope::cuda {
namespace {

using device::copy;
using device::fill;
using device::in_rows;
using trace::EventKind;

template <class Copy>
device::Transfer one_slice(const Copy& how) {
  EventKind kind = how.from.memory.is_host() ? EventKind::copy_in : EventKind::copy_out;
  if (how.from.memory.is_host() == how.to.memory.is_host()) kind = EventKind::copy;
  return in_rows(copy(kind, how.to.start(), how.from.start(), how.width), how.height, how.to.pitch,
                 how.from.pitch);
}

void copy_rows(Call& call, Word stream, const FlatCopy* how) {
  const device::WatchedWork watched(reader, stream, EventKind::copy);
  if (call.succeeds()) transfer(call, stream, one_slice(*how));
}

void copy_rows(Call& call, Word stream, const DeepCopy* how) {
  const device::WatchedWork watched(reader, stream, EventKind::copy);
  if (!call.succeeds()) return;
  transfer(call, stream,
           in_rows(one_slice(*how), how->depth, how->to.pitch * how->to.rows,
                   how->from.pitch * how->from.rows));
}

void copy_batch(Call& call, Word stream, const Word* to, const Word* from, const Word* sizes,
                Word count) {
  const device::WatchedWork watched(reader, stream, EventKind::copy);
  for (Word index = 0; call.succeeds() && index < count; ++index) {
    transfer(call, stream, copy(EventKind::copy, to[index], from[index], sizes[index]));
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpy, _ptds, (Word to, Word from, Word bytes),
                     (to, from, bytes), transfer(call, 0, copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyAsync, _ptsz,
                     (Word to, Word from, Word bytes, Word stream), (to, from, bytes, stream),
                     transfer(call, stream, copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyHtoD_v2, _ptds, (Word to, Word from, Word bytes),
                     (to, from, bytes),
                     transfer(call, 0, copy(EventKind::copy_in, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyHtoDAsync_v2, _ptsz,
                     (Word to, Word from, Word bytes, Word stream), (to, from, bytes, stream),
                     transfer(call, stream, copy(EventKind::copy_in, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyDtoH_v2, _ptds, (Word to, Word from, Word bytes),
                     (to, from, bytes),
                     transfer(call, 0, copy(EventKind::copy_out, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyDtoHAsync_v2, _ptsz,
                     (Word to, Word from, Word bytes, Word stream), (to, from, bytes, stream),
                     transfer(call, stream, copy(EventKind::copy_out, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyDtoD_v2, _ptds, (Word to, Word from, Word bytes),
                     (to, from, bytes), transfer(call, 0, copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyDtoDAsync_v2, _ptsz,
                     (Word to, Word from, Word bytes, Word stream), (to, from, bytes, stream),
                     transfer(call, stream, copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyPeer, _ptds,
                     (Word to, Word to_context, Word from, Word from_context, Word bytes),
                     (to, to_context, from, from_context, bytes),
                     transfer(call, 0, copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyPeerAsync, _ptsz,
                     (Word to, Word to_context, Word from, Word from_context, Word bytes,
                      Word stream),
                     (to, to_context, from, from_context, bytes, stream),
                     transfer(call, stream, copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyHtoA_v2, _ptds,
                     (Word array, Word offset, Word from, Word bytes), (array, offset, from, bytes),
                     transfer(call, 0, copy(EventKind::copy_in, 0, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyHtoAAsync_v2, _ptsz,
                     (Word array, Word offset, Word from, Word bytes, Word stream),
                     (array, offset, from, bytes, stream),
                     transfer(call, stream, copy(EventKind::copy_in, 0, from, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyAtoH_v2, _ptds,
                     (Word to, Word array, Word offset, Word bytes), (to, array, offset, bytes),
                     transfer(call, 0, copy(EventKind::copy_out, to, 0, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyAtoHAsync_v2, _ptsz,
                     (Word to, Word array, Word offset, Word bytes, Word stream),
                     (to, array, offset, bytes, stream),
                     transfer(call, stream, copy(EventKind::copy_out, to, 0, bytes)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpy2D_v2, _ptds, (const FlatCopy* how), (how),
                     copy_rows(call, 0, how))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpy2DAsync_v2, _ptsz, (const FlatCopy* how, Word stream),
                     (how, stream), copy_rows(call, stream, how))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpy2DUnaligned_v2, _ptds, (const FlatCopy* how), (how),
                     copy_rows(call, 0, how))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpy3D_v2, _ptds, (const DeepCopy* how), (how),
                     copy_rows(call, 0, how))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpy3DAsync_v2, _ptsz, (const DeepCopy* how, Word stream),
                     (how, stream), copy_rows(call, stream, how))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyBatchAsync, _ptsz,
                     (Word* to, Word* from, Word* sizes, Word count, Word hints, Word starts,
                      Word hint_count, Word failed, Word stream),
                     (to, from, sizes, count, hints, starts, hint_count, failed, stream),
                     copy_batch(call, stream, to, from, sizes, count))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemcpyBatchAsync_v2, _ptsz,
                     (Word* to, Word* from, Word* sizes, Word count, Word hints, Word starts,
                      Word hint_count, Word stream),
                     (to, from, sizes, count, hints, starts, hint_count, stream),
                     copy_batch(call, stream, to, from, sizes, count))

ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD8_v2, _ptds, (Word to, unsigned value, Word count),
                     (to, value, count), transfer(call, 0, fill(to, count)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD8Async, _ptsz,
                     (Word to, unsigned value, Word count, Word stream), (to, value, count, stream),
                     transfer(call, stream, fill(to, count)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD2D8_v2, _ptds,
                     (Word to, Word pitch, unsigned value, Word width, Word height),
                     (to, pitch, value, width, height),
                     transfer(call, 0, in_rows(fill(to, width), height, pitch)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD2D8Async, _ptsz,
                     (Word to, Word pitch, unsigned value, Word width, Word height, Word stream),
                     (to, pitch, value, width, height, stream),
                     transfer(call, stream, in_rows(fill(to, width), height, pitch)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD16_v2, _ptds, (Word to, unsigned value, Word count),
                     (to, value, count), transfer(call, 0, fill(to, count * 2)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD16Async, _ptsz,
                     (Word to, unsigned value, Word count, Word stream), (to, value, count, stream),
                     transfer(call, stream, fill(to, count * 2)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD2D16_v2, _ptds,
                     (Word to, Word pitch, unsigned value, Word width, Word height),
                     (to, pitch, value, width, height),
                     transfer(call, 0, in_rows(fill(to, width * 2), height, pitch)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD2D16Async, _ptsz,
                     (Word to, Word pitch, unsigned value, Word width, Word height, Word stream),
                     (to, pitch, value, width, height, stream),
                     transfer(call, stream, in_rows(fill(to, width * 2), height, pitch)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD32_v2, _ptds, (Word to, unsigned value, Word count),
                     (to, value, count), transfer(call, 0, fill(to, count * 4)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD32Async, _ptsz,
                     (Word to, unsigned value, Word count, Word stream), (to, value, count, stream),
                     transfer(call, stream, fill(to, count * 4)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD2D32_v2, _ptds,
                     (Word to, Word pitch, unsigned value, Word width, Word height),
                     (to, pitch, value, width, height),
                     transfer(call, 0, in_rows(fill(to, width * 4), height, pitch)))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuMemsetD2D32Async, _ptsz,
                     (Word to, Word pitch, unsigned value, Word width, Word height, Word stream),
                     (to, pitch, value, width, height, stream),
                     transfer(call, stream, in_rows(fill(to, width * 4), height, pitch)))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::cuda
