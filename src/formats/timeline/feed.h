#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "formats/timeline/envelope.h"
#include "formats/timeline/sink.h"
#include "memory/ledger.h"
#include "trace/points.h"

namespace accelscope::formats::timeline {

/// Turns one process's events into calls of a sink. It must outlive the ledger's last event.
class Feed {
 public:
  Feed(const trace::ProcessReader& process, std::uint64_t start_unix_ns, memory::Ledger& ledger,
       Sink& sink);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  Feed(Feed&&) = delete;
  Feed& operator=(Feed&&) = delete;
  ~Feed() = default;

  /// Just before the ledger applies it.
  void add(const trace::Event& event);

  void finish();

  /// The Unix time of the last event.
  [[nodiscard]] std::uint64_t now() const { return now_; }

 private:
  struct Levels {
    const memory::Pool* pool = nullptr;
    Envelope live;
    Envelope reserved;
    bool changed = false;
  };

  struct OpenRange {
    StringId name = StringId::none;
    std::uint32_t thread = 0;
    std::uint64_t begin = 0;
  };

  std::string_view text(StringId id);
  std::string_view kernel_name(StringId id);
  [[nodiscard]] Levels* levels_of(PoolId pool) const;
  void note_change(Levels& levels);
  void sample_changes();
  [[nodiscard]] auto sampler(const Levels& levels, std::string_view name);
  void add_point(const trace::Point& point);
  void add_annotation(const trace::Event& event);
  void add_pool_event(const trace::Event& event, Levels& levels);
  void add_event(const trace::Event& event, std::string_view name, std::vector<Field> fields = {});
  void follow_steps(const trace::Event& event);
  void end_range(const OpenRange& range, bool finished);
  void abandon_ranges();

  const trace::Catalog& catalog_;
  std::uint64_t start_unix_ns_;
  Sink& sink_;
  std::uint64_t now_;
  trace::PointReader points_;
  Slice slice_;
  std::unordered_map<StringId, std::string> escaped_;
  std::unordered_map<StringId, std::string> kernels_;
  std::deque<Levels> levels_;
  std::vector<Levels*> levels_by_pool_;
  std::vector<Levels*> changed_;
  std::map<std::uint64_t, OpenRange> ranges_;
  memory::Steps steps_;
  /// Held back, since a better source of steps may still make them void.
  std::vector<Step> ended_steps_;
  std::uint64_t first_step_begin_;
  std::uint64_t step_begin_;
};

}  // namespace accelscope::formats::timeline
