#pragma once

#include <array>
#include <vector>

#include "serving/kv_blocks.h"
#include "serving/lexicon.h"

namespace accelscope::serving {

/// Follows requests through a scheduler, and divides its time among its batches.
///
/// A step's time is that of running the model and that of handling its results. With overlap
/// scheduling those are far apart, and on a device the wait may land in either, so each is counted
/// for its own batch, wherever it lies.
class Scheduling {
 public:
  Scheduling(Observations& seen, KvBlocks& blocks) : seen_(seen), blocks_(blocks) {}

  /// `device_wait` is how much of a span went by until its last wait for the device was over.
  void add(const Reading& point, Time device_wait);

  /// The model's last batch went on outside its span.
  void extend_step(Interval time);

  void resume(Interval gap);
  void finish();

 private:
  /// What is needed of a stay only while the events are read.
  struct Progress {
    Time waiting_since = never;
    std::uint64_t last_turn = 0;  ///< The number of the last slice that it was in, in its kind.
    std::uint32_t recording = 0;  ///< The one in which it was last in a batch.
    bool is_retracted = false;
    bool lacks_kv = false;
    bool is_prefilling = true;  ///< As its last mixed batch was formed.
    bool has_decoded = false;
  };

  struct Member {
    std::uint32_t row;
    bool is_prefilling;
  };

  Stay* find(Text id);
  std::uint32_t row_of(Text id, Time time, bool arrives = false);
  void follow(const Reading& point, std::uint32_t row);
  void end_wait(std::uint32_t row, Time time);
  void end_stay(const Reading& point, std::uint32_t row);
  void form_batch(const Reading& point);
  void list_members(const Reading& point, std::vector<Member>& members);
  void work(Interval time, Work kind, const std::vector<Member>& members, bool has_results);
  void note_level(const Reading& point);
  void allocate(const Reading& point);
  void release(const Reading& point);

  Observations& seen_;
  KvBlocks& blocks_;
  bool is_scheduler_ = false;
  bool awaits_results_ = false;
  std::vector<std::uint32_t> latest_;  ///< For each id, 1 + the row of its latest stay.
  std::vector<Progress> progress_;
  std::array<std::uint64_t, 2> turns_{};  ///< Slices so far of prefill, and of decode.
  Time accounted_until_ = 0;
  std::vector<Member> step_members_;
  Work step_work_{};
  std::vector<Member> members_;
  std::uint32_t recording_ = 1;  ///< Counts the stretches between gaps.
  std::uint64_t running_ = 0;    ///< Unfinished stays that have been in a batch of this recording.
  std::int64_t kv_held_ = 0;
};

}  // namespace accelscope::serving
