#pragma once

#include <map>

#include "formats/tables/rows.h"

namespace accelscope::serving {
struct Summary;
}

namespace accelscope::formats::tables {

/// What one input's rows are numbered and timed by.
struct TraceKeys {
  std::uint64_t id = 0;
  std::uint64_t start_unix_ns = 0;
  std::map<std::int32_t, std::uint64_t> process_by_pid;
};

/// `last_request` is the last id that the `requests` table has given out.
void write_serving(Rows& rows, const serving::Summary& summary, const TraceKeys& trace,
                   std::uint64_t& last_request);

}  // namespace accelscope::formats::tables
