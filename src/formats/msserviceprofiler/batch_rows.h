#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/msserviceprofiler/sheet.h"
#include "serving/lexicon.h"
#include "trace/process.h"

namespace accelscope::formats::msserviceprofiler {

inline constexpr std::string_view batch_header =
    "name,res_list,start_datetime,end_datetime,during_time(ms),batch_type,prof_id,batch_size,"
    "total_blocks,used_blocks,free_blocks,blocks_allocated,blocks_freed,kvcache_usage_rate,"
    "prefill_batch_size,decode_batch_size,prefill_scheduled_tokens,decode_scheduled_tokens,"
    "total_scheduled_tokens,dp_rank,start_time(ms),end_time(ms)";

inline constexpr std::string_view kvcache_header =
    "name,start_time,total_blocks,used_blocks,free_blocks,blocks_allocated,blocks_freed,"
    "kvcache_usage_rate";

/// A process, as the columns name it.
struct Worker {
  std::string host_name;
  std::string prof_id;
  bool is_sglang = false;
  serving::Count replica;

  /// As msServiceProfiler's hooks for its server spell it. Empty if it is not known.
  [[nodiscard]] std::string_view spelling(serving::BatchType type) const;
};

/// Times are those of the wall clock.
struct Forward {
  serving::Interval time;
  std::uint32_t batch_size = 0;  ///< 0 if it is not known.
  serving::BatchType type{};
  bool follows_pause = false;
};

/// Writes one process's rows of batch.csv and kvcache.csv, and gathers those of forward.csv.
class BatchRows {
 public:
  BatchRows(const trace::ProcessReader& process, std::uint64_t start_unix_ns, Sheet& batches,
            Sheet& levels);

  void add(const trace::Event& event);
  void finish();

  Worker worker;
  std::vector<Forward> forwards;

 private:
  /// The KV cache, in blocks.
  struct Level {
    serving::Count total;
    serving::Count free;
    serving::Count allocated;
    serving::Count freed;

    void write(Sheet& sheet) const;
  };

  struct Batch {
    std::string_view name;
    std::string requests;
    serving::Interval time;
    serving::BatchType type{};
    std::size_t size = 0;
    std::optional<std::uint64_t> prefills;
    std::optional<std::uint64_t> tokens;
    std::optional<std::uint64_t> prefill_tokens;
    std::optional<Level> level;
  };

  void add(const trace::Point& point);
  void add_level(const trace::Point& point);
  void add_batch(serving::Interval time);
  Batch read_batch(serving::Interval time, std::vector<std::uint32_t>& iterations);
  void write(const Batch& batch);
  void write_formed();

  std::uint64_t start_;
  Sheet& batches_;
  Sheet& levels_;
  serving::Texts texts_;
  serving::Lexicon lexicon_;
  serving::Reading reading_{lexicon_};
  trace::PointReader points_;
  serving::Time now_ = 0;
  bool was_paused_ = false;

  /// Waits for the level of the KV cache, which is measured just before its end or just after.
  std::optional<Batch> formed_;
  Level level_;
  serving::Time allocated_at_ = 0;  ///< 0 unless `level_` is that after forming a batch.
  std::uint32_t block_tokens_ = 1;
  /// For each request, how many batches were formed with it, and how many were run.
  std::vector<std::uint32_t> times_formed_;
  std::vector<std::uint32_t> times_run_;
};

}  // namespace accelscope::formats::msserviceprofiler
