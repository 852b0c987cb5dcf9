#include "backends/ascend/reader.h"

#include "record/recorder.h"

namespace accelscope::ascend {
namespace {

using device::Word;
using Status = std::int32_t;

constinit record::Next<Status(Word, int*, Word*)> capture_info("rtStreamGetCaptureInfo");
constinit record::Next<Status(Word)> synchronize_stream("rtStreamSynchronize");
constinit record::Next<Status()> synchronize_device("rtDeviceSynchronize");
constinit record::Next<Status(void*, Word, Address, Word, int)> copy("rtMemcpy");

bool settle(Word stream) {
  // Releases that cannot be asked cannot capture either.
  static constinit std::atomic<bool> cannot_capture{false};
  cannot_capture = cannot_capture || capture_info.get() == nullptr;
  int state = 0;
  if (Word model = 0; !cannot_capture && capture_info(stream, &state, &model) == 0 && state != 0) {
    record::note("watched memory is not compared around the work of a graph");
    return false;
  }
  return synchronize_stream.get() != nullptr && synchronize_stream(stream) == 0;
}

bool settle_all() { return synchronize_device.get() != nullptr && synchronize_device() == 0; }

bool read(void* to, Address from, std::uint64_t bytes, Word /*stream*/) {
  constexpr int device_to_host = 2;
  return copy.get() != nullptr && copy(to, bytes, from, bytes, device_to_host) == 0;
}

}  // namespace

constinit const record::DeviceReader reader{settle, settle_all, read};

}  // namespace accelscope::ascend
