// The other side of include/accelscope/accelscope.h.

#include "accelscope/accelscope.h"
#include "record/recording.h"

namespace accelscope::record {
namespace {

using trace::EventKind;

constinit std::atomic<accelscope_range> last_range{0};

std::string_view text_or_empty(const char* text) { return text == nullptr ? "" : text; }

int api_is_recording() { return is_recording() ? 1 : 0; }

void api_set_recording(int on) { set_recording(on != 0); }

void api_step() {
  if (Recording recording; recording) recording.write({.kind = EventKind::step});
}

void api_mark(const char* name) {
  if (Recording recording; recording) {
    const StringId text = Recording::definitions().string(text_or_empty(name));
    recording.write({.value = row(text), .kind = EventKind::mark});
  }
}

accelscope_range api_range_begin(const char* name) {
  Recording recording;
  if (!recording) return 0;
  const accelscope_range range = last_range.fetch_add(1, std::memory_order_relaxed) + 1;
  const StringId text = Recording::definitions().string(text_or_empty(name));
  recording.write({.address = range, .value = row(text), .kind = EventKind::range_begin});
  return range;
}

void api_range_end(accelscope_range range) {
  if (range == 0) return;
  if (Recording recording; recording) {
    recording.write({.address = range, .kind = EventKind::range_end});
  }
}

accelscope_pool api_pool_open(const char* name, std::int32_t device) {
  if (!start()) return 0;
  // Two pools of one name could not be told apart in a report.
  FixedText<256> text;
  const std::string_view given = text_or_empty(name);
  const bool taken = given.empty() || given == "host" || given == "torch.cpu";
  text << (taken ? "user." : "") << given;
  return row(open_pool(text.view(), device, false));
}

void api_pool_allocate(accelscope_pool pool, std::uint64_t address, std::uint64_t bytes) {
  if (pool == 0 || pool > trace::RawEventCoder::max_pool) return;
  if (Recording recording; recording) {
    recording.write({.address = address,
                     .value = bytes,
                     .stack = recording.stack({.site = caller()}),
                     .pool = PoolId{pool},
                     .kind = EventKind::allocate});
  }
}

void api_pool_free(accelscope_pool pool, std::uint64_t address) {
  if (pool == 0 || pool > trace::RawEventCoder::max_pool) return;
  if (Recording recording; recording) {
    recording.write({.address = address,
                     .stack = recording.stack({.site = caller()}),
                     .pool = PoolId{pool},
                     .kind = EventKind::free});
  }
}

}  // namespace
}  // namespace accelscope::record

using namespace accelscope::record;

extern "C" ACCELSCOPE_EXPORT const accelscope_api accelscope_api_table{
    sizeof(accelscope_api), api_is_recording, api_set_recording, api_step,          api_mark,
    api_range_begin,        api_range_end,    api_pool_open,     api_pool_allocate, api_pool_free};
