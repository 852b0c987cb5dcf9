#pragma once

// What must be known of all the databases before the first is replayed.

#include <set>
#include <span>

#include "formats/msserviceprofiler/database.h"

namespace accelscope::formats::msserviceprofiler {

/// Whose hooks wrote the marks. They use some of the same names for different things.
enum class Dialect : std::uint8_t { other, sglang, vllm };

/// One process's part in the server.
struct Role {
  Dialect dialect{};
  /// Among the SGLang processes that run the same batches. Nothing if it is alone.
  std::optional<std::int32_t> rank;
  std::optional<std::int32_t> replica;
};

struct Survey {
  Path path;
  std::string host_name;
  std::int32_t pid = 0;
  std::int32_t parent_pid = 0;
  std::uint64_t rows = 0;
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;
  Role role;
  /// The lowest hashes of its batches' messages, which is a sample that its twins draw too.
  std::set<std::size_t> batches;
  std::vector<std::string> damage;
};

Survey survey(const Path& path, RawDatabase& database);

/// Completes each one's role from the others. They are sorted by host and pid.
void assign_roles(std::span<Survey> surveys);

}  // namespace accelscope::formats::msserviceprofiler
