#include "memory/device_work.h"

namespace accelscope::memory {

void DeviceWork::add(const trace::Event& event) {
  using trace::EventKind;
  const auto count = [&](Traffic& traffic) {
    traffic = {traffic.count + 1, traffic.bytes + event.value};
  };
  any = true;
  switch (event.kind) {
    case EventKind::launch:
      ++totals.launches;
      ++launches_by_kernel[static_cast<StringId>(event.value)];
      break;
    case EventKind::copy_in:
    case EventKind::copy_out:
      count(event.kind == EventKind::copy_in ? totals.copies_in : totals.copies_out);
      [[fallthrough]];
    case EventKind::copy:
      count(totals.copies);
      break;
    case EventKind::fill:
      count(totals.fills);
      break;
    case EventKind::host_map:
      count(totals.host_maps);
      break;
    case EventKind::synchronize:
      ++totals.synchronizations;
      break;
    case EventKind::stream_begin:
      ++totals.streams_created;
      break;
    case EventKind::stream_end:
      ++totals.streams_destroyed;
      break;
    default:
      break;
  }
}

}  // namespace accelscope::memory
