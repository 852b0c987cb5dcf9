#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "formats/tables/rows.h"
#include "formats/timeline/feed.h"

namespace accelscope::formats::tables {

/// The last id that each table has given out.
struct Ids {
  std::uint64_t process = 0;
  std::uint64_t pool = 0;
  std::uint64_t stack = 0;
  std::uint64_t frame = 0;
  std::uint64_t span = 0;
};

/// Writes the rows that come from one process's events.
class ProcessRows final : timeline::Sink {
 public:
  ProcessRows(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
              memory::Ledger& ledger, Rows& rows, Ids& ids);

  void add(const trace::Event& event);
  void finish(const std::vector<std::string>& own_paths);

  [[nodiscard]] std::uint64_t end_time() const { return feed_.now(); }
  [[nodiscard]] std::optional<std::uint64_t> teardown_time() const { return teardown_time_; }

 private:
  struct Block {
    std::uint64_t pool = 0;
    Address address = 0;
    std::uint64_t bytes = 0;
    std::uint64_t time = 0;
    StackId stack = StackId::none;
    std::uint32_t thread = 0;
  };

  void add_slice(const timeline::Slice& slice) override;
  void add_link(const timeline::Link& link) override;
  void add_sample(const timeline::Sample& sample) override;
  void add_work(const timeline::Work& work) override;
  void add_step(const timeline::Step& step) override;

  std::uint64_t pool_id(PoolId pool);
  [[nodiscard]] std::optional<std::uint64_t> stack_id(StackId stack) const;
  [[nodiscard]] std::optional<std::uint64_t> frame_id(FrameId frame) const;
  void end_block(std::uint64_t pool, Address address);
  void write_block(const Block& block, std::optional<std::uint64_t> freed, StackId freed_by);
  void write_pool(const memory::Pool& pool);
  void write_catalog(const std::vector<std::string>& own_paths);

  const trace::Catalog& catalog_;
  std::uint64_t start_unix_ns_;
  const memory::Ledger& ledger_;
  Rows& rows_;
  Ids& ids_;
  timeline::Feed feed_;
  trace::Event event_;
  std::optional<std::uint64_t> teardown_time_;
  boost::unordered_flat_map<PoolId, std::uint64_t> pool_ids_;
  boost::unordered_flat_map<std::pair<std::uint64_t, Address>, Block> live_;
  boost::unordered_flat_map<std::uint32_t, StackId> release_by_thread_;
  std::string json_;
};

}  // namespace accelscope::formats::tables
