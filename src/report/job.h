#pragma once

// The processes of a report as the ranks of one job.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/report.h"

namespace accelscope::report {

/// The peaks that one pool reached, over the ranks that were recorded whole.
struct PeakSpread {
  std::string pool;
  std::uint64_t least = 0;
  std::uint64_t median = 0;
  std::uint64_t most = 0;
  std::int32_t least_rank = 0;
  std::int32_t most_rank = 0;
};

/// One way in which some ranks are unlike the rest.
struct Difference {
  enum class Kind : std::uint8_t { ending, peak, finding, steps };

  Kind kind{};
  std::vector<std::int32_t> ranks;
  std::int32_t furthest_rank = 0;  ///< The one of them that the figures are of.
  std::string message;
  std::string pool;
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> median_bytes;
  std::optional<Frame> where;  ///< The line that makes the most of it.
  std::optional<std::uint64_t> where_bytes;
};

struct Rank {
  std::int32_t number = 0;
  std::string host_name;
  std::size_t process = 0;  ///< Its main one, in the report's list.
};

struct Job {
  std::string launcher;         ///< Empty if no process has a rank.
  std::int32_t world_size = 0;  ///< Likewise 0.
  std::vector<std::string> hosts;
  std::vector<Rank> ranks;  ///< In order.
  std::vector<std::int32_t> missing;
  std::vector<PeakSpread> peaks;  ///< Largest first.
  std::vector<Difference> differences;
  /// The most that two hosts' clocks differ by. Nothing if one was not synchronised.
  std::optional<std::uint64_t> clock_offset_ns;
  std::vector<std::string> notes;
};

/// Whether other nodes may be recording ranks that the report is not meant to have.
enum class Scope : std::uint8_t { whole_job, own_share };

/// Sets `report.job` if there are several ranks or hosts. A finding that several ranks have is then
/// kept only where it is largest, and lists them all. Missing ranks of a whole job are a loss.
void join_ranks(Report& report, Scope scope);

/// "rank 3", "ranks 0-7, 12". After `most_runs` runs of numbers the rest are only counted.
std::string rank_list(std::span<const std::int32_t> ranks, std::size_t most_runs = 6);

}  // namespace accelscope::report
