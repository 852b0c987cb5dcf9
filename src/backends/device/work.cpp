#include "backends/device/work.h"

#include "record/recording.h"

namespace accelscope::device {

using record::Recording;
using trace::EventKind;

void write_work(Queue queue, EventKind kind) {
  if (Recording recording; recording && queue.pool != PoolId::none) {
    recording.write({.address = queue.stream, .pool = queue.pool, .kind = kind});
  }
}

void write_transfer(Queue queue, const Transfer& transfer) {
  Recording recording;
  if (!recording || queue.pool == PoolId::none) return;
  recording.write({.address = queue.stream,
                   .value = transfer.bytes,
                   .pool = queue.pool,
                   .kind = transfer.kind});
  for (const auto& [span, kind] :
       {std::pair(transfer.from, EventKind::read), std::pair(transfer.to, EventKind::write)}) {
    if (span.address == 0) continue;
    recording.append(
        {.address = span.address, .value = span.bytes, .pool = queue.pool, .kind = kind});
  }
}

void write_launch(Queue queue, std::string_view kernel) {
  Recording recording;
  if (!recording || queue.pool == PoolId::none) return;
  if (!kernel.empty()) descent.kernel = Recording::definitions().string(kernel);
  if (!Call::is_outermost()) return;
  recording.write({.address = queue.stream,
                   .value = row(descent.kernel),
                   .pool = queue.pool,
                   .kind = EventKind::launch});
}

void note_graph_launch() {
  static constinit std::atomic<bool> noted{false};
  if (noted.load(std::memory_order_relaxed) || noted.exchange(true)) return;
  record::note(
      "a graph was replayed: its kernels and copies count once, when captured, and memory that "
      "it allocates itself is not recorded");
}

}  // namespace accelscope::device
