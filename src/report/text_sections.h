#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "memory/summary.h"
#include "report/page.h"
#include "report/places.h"

namespace accelscope::report {

/// How much of a pool to show. With no lines it takes one row.
struct PoolDetail {
  std::size_t peak_lines = 0;
  std::size_t live_lines = 0;
  std::size_t parts = 0;
};

void write_pool(Page& page, const Places& places, const memory::ProcessSummary& process,
                const memory::PoolSummary& pool, const PoolDetail& detail);

void write_resident(Page& page, const memory::ProcessSummary& process,
                    std::optional<std::uint64_t> limit);

void write_timeline(Page& page, const memory::ProcessSummary& process, std::size_t most);

std::string seconds(std::uint64_t nanoseconds);

/// "kv", or "kv:1" on another device than the first.
std::string pool_label(std::string_view name, std::int32_t device);

/// Another tool's picture of a process at one instant, with no pid.
bool is_snapshot(const trace::ProcessInfo& process);

/// "exited with status 3", "was killed by SIGKILL".
std::string ending_words(const memory::ProcessSummary& process);

}  // namespace accelscope::report
