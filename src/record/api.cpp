// The other side of include/accelscope/accelscope.h.

#include "accelscope/accelscope.h"
#include "record/annotations.h"
#include "record/points.h"
#include "record/recording.h"
#include "record/watch.h"
#include "trace/process.h"

namespace accelscope::record {
namespace {

using trace::EventKind;

int api_is_recording() { return is_recording() ? 1 : 0; }

void api_set_recording(int on) { set_recording(on != 0); }

void api_step() { write_step(trace::StepSource::api); }

accelscope_owner api_owner_begin(const char* name) { return begin_owner(text_or_empty(name)); }

void api_set_owner(std::uint64_t address, const char* name) {
  write_owner(address, text_or_empty(name));
}

void api_mark(const char* name) { write_mark(text_or_empty(name)); }

accelscope_range api_range_begin(const char* name) {
  const accelscope_range range = new_range();
  return begin_range(range, text_or_empty(name)) ? range : 0;
}

accelscope_pool api_pool_open(const char* name, std::int32_t device) {
  return start() ? row(open_pool({.name = user_pool_name(text_or_empty(name)).view()}, device)) : 0;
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

accelscope_watch api_watch_begin(std::uint64_t address, std::uint64_t bytes, const char* name,
                                 std::uint32_t flags) {
  return begin_watch(address, bytes, text_or_empty(name), flags, caller());
}

void api_watch_end(accelscope_watch watch) { end_watch(watch, caller()); }

void api_note(const char* text) {
  if (start()) note(text_or_empty(text));
}

void api_component(const char* name, const char* version, const char* path, const char* lacks) {
  if (!start()) return;
  note_component(text_or_empty(name), text_or_empty(version), text_or_empty(path),
                 text_or_empty(lacks));
  // A search would stall the very requests that are being timed.
  for (const std::string_view server : trace::server_components) {
    if (server == text_or_empty(name)) the_recorder.searches_unasked = false;
  }
}

}  // namespace
}  // namespace accelscope::record

using namespace accelscope::record;

extern "C" ACCELSCOPE_EXPORT const accelscope_api accelscope_api_table{sizeof(accelscope_api),
                                                                       api_is_recording,
                                                                       api_set_recording,
                                                                       api_step,
                                                                       api_mark,
                                                                       api_range_begin,
                                                                       end_range,
                                                                       api_pool_open,
                                                                       api_pool_allocate,
                                                                       api_pool_free,
                                                                       api_owner_begin,
                                                                       end_owner,
                                                                       api_set_owner,
                                                                       api_watch_begin,
                                                                       api_watch_end,
                                                                       begin_span,
                                                                       end_span,
                                                                       span_clock,
                                                                       write_span_since,
                                                                       write_instant,
                                                                       write_counter,
                                                                       write_link,
                                                                       api_note,
                                                                       api_component};
