#include "formats/msserviceprofiler/survey.h"

#include <algorithm>
#include <charconv>

#include "formats/msserviceprofiler/mark.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

constexpr std::size_t sampled_batches = 32;

std::optional<std::int32_t> whole_number(std::string_view text) {
  std::int32_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number >= 0 ? std::optional(number) : std::nullopt;
}

Dialect dialect_of(std::string_view domain, std::string_view name) {
  if (name == "send_to_scheduler.dispatch" || name == "processReq" ||
      (domain == "KVCache" && name == "allocate")) {
    return Dialect::sglang;
  }
  const bool is_vllms = (domain == "Engine" && name == "detokenize") ||
                        (domain == "Execute" && name == "modelExec") ||
                        domain == "Schedule.KVCache";
  return is_vllms ? Dialect::vllm : Dialect::other;
}

void add(Survey& found, const Row& row) {
  ++found.rows;
  if (found.pid == 0) found.pid = row.pid;
  if (!row.has_end()) return;
  found.begin = std::min<std::uint64_t>(found.begin, row.has_begin() ? row.begin : row.end);
  found.end = std::max<std::uint64_t>(found.end, row.end);

  Dialect& dialect = found.role.dialect;
  Mark mark;
  // Parsing is slow, and only finds what the row's own text has.
  const bool may_tell = row.message.find("modelExec") != std::string_view::npos;
  if (row.name.empty() && (dialect == Dialect::other || may_tell)) read_message(row.message, mark);
  const std::string_view name = row.name.empty() ? mark.name : row.name;
  if (dialect == Dialect::other)
    dialect = dialect_of(row.name.empty() ? mark.domain : row.domain, name);
  if (name != "modelExec") return;
  found.batches.insert(std::hash<std::string_view>()(row.message));
  if (found.batches.size() > sampled_batches) found.batches.erase(std::prev(found.batches.end()));
}

/// Their captures may start and stop a few batches apart.
bool run_the_same_batches(const Survey& one, const Survey& other) {
  if (one.end < other.begin || other.end < one.begin) return false;
  const auto shared = static_cast<std::size_t>(std::ranges::count_if(
      one.batches, [&](std::size_t batch) { return other.batches.contains(batch); }));
  return 2 * shared > std::min(one.batches.size(), other.batches.size());
}

}  // namespace

Survey survey(const Path& path, RawDatabase& database) {
  Survey found{.path = path,
               .host_name = database.meta("hostname"),
               .parent_pid = whole_number(database.meta("ppid")).value_or(0),
               .role = {.replica = whole_number(database.meta("dpRankId"))}};
  found.damage = database.scan([&](const Row& row) { add(found, row); });
  return found;
}

void assign_roles(std::span<Survey> surveys) {
  const auto told = std::ranges::find_if(
      surveys, [](const Survey& each) { return each.role.dialect != Dialect::other; });
  std::vector<std::vector<Survey*>> replicas;
  for (Survey& each : surveys) {
    if (each.role.dialect == Dialect::other && told != surveys.end())
      each.role.dialect = told->role.dialect;
    if (each.role.dialect != Dialect::sglang || each.batches.empty()) continue;
    const auto own = std::ranges::find_if(
        replicas, [&](const auto& ranks) { return run_the_same_batches(*ranks.front(), each); });
    (own != replicas.end() ? *own : replicas.emplace_back()).push_back(&each);
  }
  for (std::size_t replica = 0; replica < replicas.size(); ++replica) {
    const std::vector<Survey*>& ranks = replicas[replica];
    for (std::size_t rank = 0; ranks.size() > 1 && rank < ranks.size(); ++rank) {
      ranks[rank]->role.rank = static_cast<std::int32_t>(rank);
      if (replicas.size() > 1) ranks[rank]->role.replica = static_cast<std::int32_t>(replica);
    }
  }
}

}  // namespace accelscope::formats::msserviceprofiler
