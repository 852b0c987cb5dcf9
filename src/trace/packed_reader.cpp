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
    read_checkpoint();
  }

  std::span<const Event> next() override {
    for (; chunk_; chunk_ = file_.next()) {
      if (chunk_->type == ChunkType::end) trailer_ = decode<Trailer>(chunk_->payload);
      if (chunk_->type != ChunkType::events) continue;
      if (const std::span<Event> events = events_.add(chunk_->payload); !events.empty()) {
        chunk_ = file_.next();
        return events;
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

  void read_checkpoint() {
    checkpoint = decode_checkpoint(take(ChunkType::checkpoint).value_or(""));
    if (checkpoint) events_.start_at(checkpoint->events);
  }

  void account_for_losses() {
    std::vector<std::string> causes;
    if (const auto offset = file_.first_damage()) {
      causes.push_back(fmt::format("{} is damaged at byte {}", file_.name(), *offset));
    }
    if (file_.cut_short() || (!trailer_ && causes.empty())) {
      causes.push_back(fmt::format("{} is truncated after {} and {}", file_.name(),
                                   count_of(file_.offset(), "byte"),
                                   count_of(events_.known(), "whole event")));
    }
    const std::uint64_t written = trailer_ ? trailer_->events : events_.next_number();
    if (written > events_.known()) {
      causes.push_back(fmt::format("{} of its events could not be read",
                                   format_count(written - events_.known())));
    }
    losses.insert(losses.begin(), causes.begin(), causes.end());
    if (trailer_) losses.insert(losses.end(), trailer_->losses.begin(), trailer_->losses.end());
  }

  ChunkReader file_;
  std::optional<Chunk> chunk_;
  EventSequence events_;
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
