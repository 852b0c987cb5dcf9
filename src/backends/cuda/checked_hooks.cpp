// The driver's calls that record nothing, and matter only to the checkers.

#include "backends/cuda/cuda.h"
#include "backends/cuda/driver_types.h"

namespace accelscope::cuda {

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_CHECK_HOOK(driver, Status, cuMemGetAddressRange_v2, (Word start, Word bytes, Word at),
                      (start, bytes, at))
ACCELSCOPE_CHECK_HOOK(driver, Status, cuPointerGetAttribute, (Word value, int which, Word at),
                      (value, which, at))
ACCELSCOPE_CHECK_HOOK(driver, Status, cuPointerGetAttributes,
                      (unsigned count, Word which, Word values, Word at),
                      (count, which, values, at))
ACCELSCOPE_CHECK_HOOK(driver, Status, cuMemGetInfo_v2, (Word free, Word total), (free, total))
ACCELSCOPE_CHECK_HOOK(driver, Status, cuMemSetAccess,
                      (Word at, Word bytes, Word accesses, Word count),
                      (at, bytes, accesses, count))
ACCELSCOPE_CHECK_HOOK(driver, Status, cuIpcGetMemHandle, (Word out, Word at), (out, at))
ACCELSCOPE_CHECK_HOOK(driver, Status, cuIpcOpenMemHandle_v2,
                      (Word out, SharedHandle handle, unsigned flags), (out, handle, flags))
ACCELSCOPE_CHECK_HOOK(driver, Status, cuIpcCloseMemHandle, (Word at), (at))
ACCELSCOPE_CHECK_TWIN_HOOK(driver, Status, cuStreamAttachMemAsync, _ptsz,
                           (Word stream, Word at, Word bytes, unsigned flags),
                           (stream, at, bytes, flags))
ACCELSCOPE_CHECK_TWIN_HOOK(driver, Status, cuStreamBeginCapture_v2, _ptsz, (Word stream, int mode),
                           (stream, mode))
ACCELSCOPE_CHECK_TWIN_HOOK(driver, Status, cuStreamBeginCaptureToGraph, _ptsz,
                           (Word stream, Word graph, Word after, Word edges, Word count, int mode),
                           (stream, graph, after, edges, count, mode))
ACCELSCOPE_CHECK_TWIN_HOOK(driver, Status, cuStreamEndCapture, _ptsz, (Word stream, Word graph),
                           (stream, graph))

// Only that these were called matters, so every argument register is passed on whole.
#define ACCELSCOPE_WRITER(name, suffix)                    \
  ACCELSCOPE_CHECK_TWIN_HOOK(driver, Status, name, suffix, \
                             (Word a, Word b, Word c, Word d, Word e, Word f), (a, b, c, d, e, f))
ACCELSCOPE_WRITER(cuMemcpy3DPeer, _ptds)
ACCELSCOPE_WRITER(cuMemcpy3DPeerAsync, _ptsz)
ACCELSCOPE_WRITER(cuMemcpy3DBatchAsync_v2, _ptsz)
ACCELSCOPE_WRITER(cuMemcpyAtoD_v2, _ptds)
ACCELSCOPE_WRITER(cuStreamWriteValue32_v2, _ptsz)
ACCELSCOPE_WRITER(cuStreamWriteValue64_v2, _ptsz)
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::cuda
