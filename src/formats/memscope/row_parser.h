#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "formats/memscope/dumped_process.h"
#include "formats/memscope/record.h"
#include "formats/memscope/table.h"
#include "formats/memscope/values.h"

namespace accelscope::formats::memscope {

/// Turns rows of any version into records, and collects the processes and pools that they name.
class RowParser {
 public:
  /// False for a row that says nothing we use.
  Result<bool> parse(const ReadRow& row, Record& record);

  /// In the order they first occurred.
  std::deque<DumpedProcess> processes;
  /// How many rows there were of each event that no known version writes.
  std::map<std::string, std::uint64_t> unknown_events;

 private:
  /// The host, or a device's number.
  using Place = std::optional<std::int32_t>;
  static constexpr std::int32_t on_host = -1;

  bool skip_unknown(const ReadRow& row);
  void parse_details(const Row& row, const Attributes& attributes, Record& record);
  void parse_block(const Row& row, const Attributes& attributes, Record& record);
  void parse_owner(const Attributes& attributes, Record& record);
  void parse_fullness(const Attributes& attributes, Record& record);
  Place parse_place(std::string_view cell);
  void select_process(std::uint64_t pid, Record& record);
  PoolId block_pool(std::string_view type, Place place, const Attributes& attributes);
  PoolId exported_pool(std::string_view type, std::int32_t place, const Attributes& attributes);
  PoolId device_pool(Place place, const Attributes& attributes);
  PoolId pool(std::string_view name, std::int32_t place, std::string_view family,
              std::string_view parent);

  /// 0 after noting an error.
  std::uint64_t number(std::string_view what, std::string_view text);
  void reject(std::string message);

  DumpedProcess* process_ = nullptr;
  std::uint32_t process_index_ = 0;
  std::map<std::uint64_t, std::uint32_t> index_by_pid_;
  std::optional<Error> error_;
};

}  // namespace accelscope::formats::memscope
