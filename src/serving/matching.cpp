#include "serving/matching.h"

#include <algorithm>
#include <span>
#include <tuple>

namespace accelscope::serving {
namespace {

enum class Side : std::uint8_t { exchange, stay, detokenized, visit };

struct Part {
  std::size_t hash;
  Time time;
  Place place;
  Text id;
  Side side;
};

std::vector<Part> list_parts(const std::vector<Observations>& processes) {
  std::size_t count = 0;
  for (const Observations& seen : processes)
    count +=
        seen.exchanges.size() + seen.stays.size() + seen.detokenized.size() + seen.visits.size();
  std::vector<Part> parts;
  parts.reserve(count);
  for (std::uint32_t process = 0; process < processes.size(); ++process) {
    const Observations& seen = processes[process];
    const auto add = [&](const auto& rows, Side side, auto time_of) {
      for (std::uint32_t row = 0; row < rows.size(); ++row) {
        const Text id = rows[row].id;
        parts.push_back({std::hash<std::string_view>()(seen.texts.at(id)), time_of(rows[row]),
                         Place{process, row}, id, side});
      }
    };
    add(seen.exchanges, Side::exchange, [](const Exchange& each) { return each.first_seen; });
    add(seen.stays, Side::stay, [](const Stay& each) { return each.first_seen; });
    add(seen.detokenized, Side::detokenized,
        [](const Detokenized& each) { return each.time.begin; });
    add(seen.visits, Side::visit, [](const Visit& each) { return each.time.begin; });
  }
  return parts;
}

class Matcher {
 public:
  explicit Matcher(Summary& summary) : summary_(summary) {}

  /// `parts` have one id, and are in order of time.
  void match(std::span<const Part> parts) {
    rows_.clear();
    for (const Part& part : parts) {
      if (part.side == Side::exchange) add_exchange(part);
      if (part.side == Side::stay) add_stay(part);
      if (part.side == Side::detokenized && !rows_.empty()) rows_.back().detokenized = part.place;
    }
    for (const Part& part : parts) {
      if (part.side == Side::visit) add_visit(part);
    }
    for (const RequestRow& row : rows_) {
      const Exchange* exchange = exchange_of(row);
      if (exchange == nullptr || !(exchange->is_probe || exchange->is_parent))
        summary_.requests.push_back(row);
    }
  }

 private:
  [[nodiscard]] const Exchange* exchange_of(const RequestRow& row) const {
    return row.exchange ? &summary_.processes[row.exchange.process].exchanges[row.exchange.row]
                        : nullptr;
  }

  void add_exchange(const Part& part) {
    // If recording began in the middle of it, its scheduler saw it first.
    const bool is_late =
        summary_.processes[part.place.process].exchanges[part.place.row].arrived == never;
    if (!is_late || rows_.empty() || rows_.back().exchange) rows_.push_back({.begin = part.time});
    rows_.back().exchange = part.place;
  }

  void add_stay(const Part& part) {
    if (!rows_.empty() && rows_.back().stay) {
      // msServiceProfiler has each rank of a replica tell of the same request.
      const Place other = rows_.back().stay;
      const Time finished = summary_.processes[other.process].stays[other.row].finished;
      if (other.process != part.place.process && part.time < finished) return;
    }
    if (rows_.empty() || rows_.back().stay) rows_.push_back({.begin = part.time});
    rows_.back().stay = part.place;
  }

  /// Visits of a reused id cannot be told apart, and go to its first request.
  void add_visit(const Part& part) {
    if (rows_.empty()) rows_.push_back({.begin = part.time});
    RequestRow& row = rows_.front();
    if (row.visit_count++ == 0)
      row.first_visit = static_cast<std::uint32_t>(summary_.visits.size());
    summary_.visits.push_back(part.place);
  }

  Summary& summary_;
  std::vector<RequestRow> rows_;
};

}  // namespace

void match_requests(Summary& summary) {
  std::vector<Part> parts = list_parts(summary.processes);
  const auto id_of = [&](const Part& part) {
    return summary.processes[part.place.process].texts.at(part.id);
  };
  std::ranges::sort(parts, {}, [](const Part& part) {
    return std::tuple(part.hash, part.time, part.side, part.place.process, part.place.row);
  });
  Matcher matcher(summary);
  for (auto first = parts.begin(); first != parts.end();) {
    const auto hashed = std::find_if(first, parts.end(),
                                     [&](const Part& part) { return part.hash != first->hash; });
    const auto has_id = [&, id = id_of(*first)](const Part& part) { return id_of(part) == id; };
    const auto end =
        std::all_of(first, hashed, has_id) ? hashed : std::stable_partition(first, hashed, has_id);
    matcher.match({first, end});
    first = end;
  }
  std::ranges::sort(summary.requests, {}, [](const RequestRow& row) {
    return std::tuple(row.begin, row.exchange.process, row.exchange.row, row.stay.process,
                      row.stay.row, row.first_visit);
  });
}

}  // namespace accelscope::serving
