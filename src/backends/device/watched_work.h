#pragma once

#include "backends/device/call.h"
#include "record/watch.h"

namespace accelscope::device {

/// Has watched memory compared around a launch, a copy or a fill. It must be made before the real
/// function runs, and last until the work has been written.
class WatchedWork {
 public:
  WatchedWork(const record::DeviceReader& reader, Word stream, trace::EventKind kind)
      : reader_(reader),
        stream_(stream),
        kind_(kind),
        active_(record::is_watching() && Call::is_outermost() &&
                record::begin_watched_work(reader, stream, descent.site)) {}

  WatchedWork(const WatchedWork&) = delete;
  WatchedWork& operator=(const WatchedWork&) = delete;
  WatchedWork(WatchedWork&&) = delete;
  WatchedWork& operator=(WatchedWork&&) = delete;

  ~WatchedWork() {
    if (active_) [[unlikely]] {
      finish();
    }
  }

 private:
  void finish() const;

  const record::DeviceReader& reader_;
  Word stream_;
  trace::EventKind kind_;
  bool active_;
};

}  // namespace accelscope::device
