#include "backends/host/watched_blocks.h"

#include "record/loaded_object.h"

namespace accelscope::host {

void end_watches_in(const void* block, const record::CallSite& site) {
  static constinit record::Next<std::size_t(const void*)> usable_size("malloc_usable_size");
  record::end_watches_in(record::address_of(block), usable_size(block), site);
}

}  // namespace accelscope::host
