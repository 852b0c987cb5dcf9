#include "backends/device/watched_work.h"

#include "record/recording.h"

namespace accelscope::device {
namespace {

const char* name_of(trace::EventKind kind) {
  if (kind == trace::EventKind::launch) return "an unnamed kernel";
  return kind == trace::EventKind::fill ? "memset" : "memcpy";
}

}  // namespace

void WatchedWork::finish() const {
  StringId name = kind_ == trace::EventKind::launch ? descent.kernel : StringId::none;
  if (record::Recording recording; recording && name == StringId::none) {
    name = record::Recording::definitions().string(name_of(kind_));
  }
  record::end_watched_work(reader_, stream_, name, descent.site);
}

}  // namespace accelscope::device
