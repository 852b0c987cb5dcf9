// It uses the driver alone: a failed call of the runtime's would show in `cudaGetLastError`.

#include "backends/cuda/reader.h"

#include "record/recorder.h"

namespace accelscope::cuda {
namespace {

using device::Word;
using Status = std::int32_t;

constinit record::Next<Status(Word, int*)> is_capturing("cuStreamIsCapturing");
constinit record::Next<Status(int*)> exchange_capture_mode("cuThreadExchangeStreamCaptureMode");
constinit record::Next<Status(Word)> synchronize_stream("cuStreamSynchronize");
constinit record::Next<Status()> synchronize_context("cuCtxSynchronize");
constinit record::Next<Status(void*, Address, std::size_t, Word)> copy_out("cuMemcpyDtoHAsync_v2");

/// In the default mode, waiting would ruin a capture that another thread has begun.
bool wait_for(Word stream) {
  constexpr int relaxed = 2;
  int mode = relaxed;
  const bool exchanged =
      exchange_capture_mode.get() != nullptr && exchange_capture_mode(&mode) == 0;
  const bool waited = synchronize_stream(stream) == 0;
  if (exchanged) exchange_capture_mode(&mode);
  return waited;
}

bool settle(Word stream) {
  if (is_capturing.get() == nullptr || synchronize_stream.get() == nullptr) return false;
  // Stream 0 may mean the thread's own. The legacy stream waits for that one too.
  constexpr Word threads_stream = 2;
  int state = 0;
  if (is_capturing(stream == 0 ? threads_stream : stream, &state) != 0) return false;
  if (state == 0) return wait_for(stream);
  record::note("watched memory is not compared around the work of a graph");
  return false;
}

bool settle_all() { return synchronize_context.get() != nullptr && synchronize_context() == 0; }

bool read(void* to, Address from, std::uint64_t bytes, Word stream) {
  return copy_out.get() != nullptr && copy_out(to, from, bytes, stream) == 0 && wait_for(stream);
}

}  // namespace

constinit const record::DeviceReader reader{settle, settle_all, read};

}  // namespace accelscope::cuda
