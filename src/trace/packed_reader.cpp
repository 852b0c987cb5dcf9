#include "trace/packed_reader.h"

#include <cstdlib>

#include "base/text.h"
#include "trace/catalog_codec.h"
#include "trace/chunk_file.h"
#include "trace/event_codec.h"
#include "trace/metadata_codec.h"

namespace accelscope::trace {
namespace {

class PackedReader final : public ProcessReader {
 public:
  explicit PackedReader(ChunkReader file) : file_(std::move(file)), chunk_(file_.next()) {
    read_info();
    read_catalog();
  }

  std::span<const Event> next() override {
    for (; chunk_; chunk_ = file_.next()) {
      if (chunk_->type == ChunkType::end) trailer_ = decode<Trailer>(chunk_->payload);
      if (chunk_->type == ChunkType::events && decode_events(chunk_->payload)) {
        chunk_ = file_.next();
        return events_;
      }
    }
    if (!std::exchange(finished_, true)) account_for_losses();
    return {};
  }

  [[nodiscard]] std::uint64_t bytes_read() const override { return file_.offset(); }

 private:
  std::optional<std::string> take(ChunkType type) {
    if (!chunk_ || chunk_->type != type) return std::nullopt;
    std::string payload = std::move(chunk_->payload);
    chunk_ = file_.next();
    return payload;
  }

  void read_info() {
    if (auto decoded = decode<ProcessInfo>(take(ChunkType::process).value_or(""))) {
      info = std::move(*decoded);
      return;
    }
    info.pid = static_cast<std::int32_t>(std::strtol(file_.name().c_str(), nullptr, 10));
    info.name = "unknown";
    info.forked = true;  // It may have been, so its frees prove nothing.
    losses.emplace_back("its name, its pools' names and how it ended are lost");
  }

  void read_catalog() {
    if (auto decoded = decode_catalog(take(ChunkType::catalog).value_or(""))) {
      catalog = std::move(*decoded);
    } else {
      losses.emplace_back("its stacks are lost");
    }
  }

  bool decode_events(std::string_view payload) {
    const auto first = decoder_.decode(payload, events_);
    if (!first || *first < next_event_ || events_.empty()) return false;
    const bool follows = *first == next_event_;
    events_read_ += events_.size();
    next_event_ = *first + events_.size();
    if (!follows) {
      events_.insert(events_.begin(), Event{.time = events_[0].time, .kind = EventKind::resume});
    }
    return true;
  }

  void account_for_losses() {
    std::vector<std::string> causes;
    if (const auto offset = file_.first_damage()) {
      causes.push_back(fmt::format("{} is damaged at byte {}", file_.name(), *offset));
    }
    if (file_.cut_short() || (!trailer_ && causes.empty())) {
      causes.push_back(fmt::format("{} is truncated after {} and {}", file_.name(),
                                   count_of(file_.offset(), "byte"),
                                   count_of(events_read_, "whole event")));
    }
    const std::uint64_t written = trailer_ ? trailer_->events : next_event_;
    if (written > events_read_) {
      causes.push_back(
          fmt::format("{} of its events could not be read", format_count(written - events_read_)));
    }
    losses.insert(losses.begin(), causes.begin(), causes.end());
    if (trailer_) losses.insert(losses.end(), trailer_->losses.begin(), trailer_->losses.end());
  }

  ChunkReader file_;
  std::optional<Chunk> chunk_;
  EventDecoder decoder_;
  std::vector<Event> events_;
  std::uint64_t next_event_ = 0;
  std::uint64_t events_read_ = 0;
  std::optional<Trailer> trailer_;
  bool finished_ = false;
};

}  // namespace

Result<std::unique_ptr<ProcessReader>> open_packed(const Path& path) {
  auto file = ChunkReader::open(path);
  if (!file) return fail(file.error());
  return std::make_unique<PackedReader>(std::move(*file));
}

}  // namespace accelscope::trace
