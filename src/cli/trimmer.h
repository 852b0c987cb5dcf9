#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "cli/image_reader.h"
#include "trace/piece_packer.h"

namespace accelscope::cli {

/// Keeps a trace that is being recorded within `session.max_size`, a round at a time.
///
/// Between rounds the processes may add `raw_bytes`. A round packs what they have added, and then
/// drops the oldest events until there is room for the next. That includes room for the largest
/// image to be there twice, as it is while it is packed for good.
class Trimmer {
 public:
  /// It changes and writes `session`. Whoever adds to a `.samples` file holds `samples` meanwhile.
  Trimmer(const trace::Directory& directory, trace::Session& session, std::mutex& samples);

  void set_command(std::int32_t pid) { command_pid_ = pid; }

  Result<> trim();

  [[nodiscard]] std::uint64_t raw_bytes() const { return raw_bytes_; }

  /// Small enough that the chunks which threads keep open take little of the bound.
  [[nodiscard]] std::uint32_t piece_bytes() const;

 private:
  struct Running {
    trace::PiecePacker packer;
    trace::PiecePacker::Measure measure;
  };

  struct Ended {
    std::uint64_t bytes = 0;
    /// The events that it still has, by their numbers and their times.
    std::uint64_t first_event = 0;
    std::uint64_t end_event = 0;
    std::uint64_t first_time = 0;
    std::uint64_t end_time = 0;
    bool is_unique = false;  ///< It shows something that no image before it did.
    bool serves = false;
    /// Until then it is only counted, and the next round reads it again.
    bool is_settled = false;
    int failures = 0;
  };

  /// Events that can be dropped together.
  struct Stretch {
    std::uint64_t time = 0;  ///< Of the last.
    std::uint64_t bytes = 0;
    const std::string* image = nullptr;
    std::uint64_t end = 0;  ///< A count of segments, or for an ended image an event's number.
  };

  Result<> take_stock(ImageReader& reader);
  void pack_ended(const std::string& image, ImageReader& reader);
  bool is_unique(const ProcessResult& result);
  Result<> pack_running(trace::Clock clock);
  Result<> make_room(const trace::ControlBlock& control);
  [[nodiscard]] std::uint64_t needed_bytes() const;
  [[nodiscard]] std::uint64_t excess_bytes() const;
  [[nodiscard]] std::vector<Stretch> stretches(const trace::TimeScale& time) const;
  Result<> drop_events(const trace::ControlBlock& control);
  Result<> cut_running(const std::string& image, std::size_t segments,
                       const trace::ControlBlock& control);
  Result<> cut_ended(const std::string& image, std::uint64_t events);
  Result<> drop_images(std::uint64_t kept_bytes);
  Result<> announce_cut(std::uint64_t time);

  const trace::Directory& directory_;
  trace::Session& session_;
  std::mutex& samples_;
  std::int32_t command_pid_ = 0;
  std::uint64_t bound_;
  std::uint64_t raw_bytes_;
  memory::Options options_;
  symbols::Symbolizer symbolizer_;
  std::map<std::string, Running> running_;
  std::map<std::string, Ended> ended_;
  std::set<std::string> shown_;
};

}  // namespace accelscope::cli
