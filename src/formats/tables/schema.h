#pragma once

// The tables of the sqlite and parquet exports, which docs/exports.md describes. Columns may be
// added, but never renamed or removed.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace accelscope::formats::tables {

inline constexpr std::int64_t schema_version = 1;

enum class Type : std::uint8_t { integer, real, text };

struct Table {
  std::string_view name;
  /// Separated by spaces. A column holds integers, unless `:real` or `:text` follows its name.
  std::string_view columns;

  [[nodiscard]] constexpr std::size_t width() const {
    return static_cast<std::size_t>(std::ranges::count(columns, ' ')) + 1;
  }
};

inline constexpr std::array schema{
    Table{"about", "schema writer:text complete"},
    Table{"notes", "note:text"},
    Table{"traces", "id path:text program:text host_name:text start_ns exit_status signal"},
    Table{"processes",
          "id trace host_name:text rank local_rank pid parent_pid name:text start_ns teardown_ns "
          "end_ns ended:text exit_status signal peak_bytes"},
    Table{"pools",
          "id process name:text device parent:text allocations frees peak_bytes peak_blocks "
          "peak_ns live_bytes live_blocks peak_reserved_bytes"},
    Table{"pool_steps", "pool step min_bytes max_bytes end_bytes"},
    Table{"sites", "pool stack peak_bytes peak_blocks live_bytes live_blocks"},
    Table{"blocks", "pool address bytes thread allocated_ns stack freed_ns freed_stack"},
    Table{"stacks", "id parent frame file:text line function:text source:text operator:text"},
    Table{"frames",
          "id kind:text function:text file:text line source:text module:text module_offset "
          "inlined_into"},
    Table{"steps", "process step start_ns end_ns"},
    Table{"spans",
          "id process thread kind:text domain:text name:text start_ns end_ns attributes:text"},
    Table{"span_requests", "span position request_id:text"},
    Table{"links", "process time_ns parent_id:text child_id:text"},
    Table{"counters", "process pool domain:text name:text time_ns value:real"},
    Table{"device_work", "pool thread time_ns kind:text stream kernel:text bytes stack"},
    Table{"findings",
          "id kind:text severity:text message:text help:text count bytes process pid pool:text "
          "device kernel:text file:text line function:text holder:text details:text evidence:text "
          "requests:text ranks:text start_ns end_ns"},
    Table{"finding_frames",
          "finding related role:text depth function:text file:text line module:text"},
    Table{"requests",
          "id trace process request_id:text parent_id:text status:text finish_reason:text "
          "partial start_ns end_ns input_tokens output_tokens cached_tokens cache_hit_rate:real "
          "ttft_ms:real tpot_ms:real e2e_ms:real mean_itl_ms:real max_itl_ms:real retractions "
          "kv_peak_tokens"},
    Table{"request_phases", "request phase:text ms:real"},
    Table{"request_waits", "request phase:text reason:text start_ns end_ns"},
    Table{"batches", "process start_ns end_ns type:text size blocked_by:text"},
    Table{"model_runs",
          "process start_ns end_ns type:text size tokens forward_ms:real sample_ms:real"},
};

/// An index into `schema`.
consteval std::size_t table(std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(schema, name, &Table::name) - schema.begin());
}

struct Column {
  std::string_view name;
  Type type = Type::integer;
};

inline std::vector<Column> columns_of(const Table& table) {
  std::vector<Column> columns;
  for (std::string_view rest = table.columns; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
    Column& column = columns.emplace_back(Column{word.substr(0, word.find(':'))});
    if (word.ends_with(":real")) column.type = Type::real;
    if (word.ends_with(":text")) column.type = Type::text;
  }
  return columns;
}

}  // namespace accelscope::formats::tables
