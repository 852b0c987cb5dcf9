#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <optional>

#include "formats/memscope/annotations.h"
#include "formats/memscope/dumped_process.h"
#include "formats/memscope/survey.h"

namespace accelscope::formats::memscope {

/// One process's records as events. Its catalog and its notes grow as they are read.
class DumpReader final : public trace::ProcessReader {
 public:
  /// Takes the process's tables. Times will count from `start_unix_ns`.
  DumpReader(DumpedProcess& process, const RecordSorter& sorter, std::uint32_t index,
             std::uint64_t start_unix_ns);

  std::span<const trace::Event> next() override;
  [[nodiscard]] std::uint64_t bytes_read() const override { return records_read_ * sizeof(Record); }

 private:
  struct LiveBlock {
    std::uint64_t size = 0;
    std::uint32_t allocation_id = 0;
    std::uint32_t thread = 0;
    bool is_handle = false;
  };
  using LiveBlocks = boost::unordered_flat_map<std::pair<PoolId, Address>, LiveBlock>;

  void translate(const Record& record);
  void allocate(const Record& record);
  StackId describe_block(const Record& record);
  void free(const Record& record);
  LiveBlocks::iterator find_freed(const Record& record);
  void free_unknown(const Record& record);
  void set_reserve(const Record& record, PoolId pool);
  void take_snapshot(const Record& record);
  void take_step(const Record& record);
  void conclude();
  void emit(trace::EventKind kind, const Record& record, PoolId pool = PoolId::none,
            Address address = 0, std::uint64_t value = 0, StackId stack = StackId::none);

  [[nodiscard]] PoolId any_device() const;
  [[nodiscard]] PoolId beside(PoolId pool, std::string_view name) const;

  CatalogBuilder builder_;
  RecordSorter::Cursor records_;
  std::uint64_t start_unix_ns_;
  Survey survey_;
  /// By the pool that a free names, the pools whose block it may be.
  std::vector<std::vector<PoolId>> candidates_;
  std::vector<std::uint64_t> reserved_;
  LiveBlocks live_;
  RangeNumbers ranges_;
  OpenOperators operators_;
  std::optional<Action> step_source_;
  std::vector<trace::Event> events_;
  std::uint64_t time_ = 0;
  std::uint64_t records_read_ = 0;
  std::uint64_t replaced_blocks_ = 0;
  std::uint64_t guessed_frees_ = 0;
  bool concluded_ = false;
};

}  // namespace accelscope::formats::memscope
