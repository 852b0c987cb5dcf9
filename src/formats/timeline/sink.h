#pragma once

// What happened in a process, in the terms that timeline formats share. Times are Unix nanoseconds,
// and text is valid UTF-8 that lasts for the call.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/json_text.h"
#include "trace/process.h"

namespace accelscope::formats::timeline {

/// A stretch of time on a thread, or an instant.
struct Slice {
  /// An `event` is one of the recorder's own, such as a failed allocation.
  enum class Kind : std::uint8_t { span, range, instant, mark, event };
  static constexpr std::array<std::string_view, 5> kind_names{"span", "range", "instant", "mark",
                                                              "event"};

  Kind kind{};
  std::string_view domain;
  std::string_view name;
  std::uint32_t thread = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool finished = true;  ///< Else `end` is when it was last known to be open.
  std::vector<std::string_view> requests;
  std::vector<Field> fields;

  [[nodiscard]] bool is_instant() const { return kind >= Kind::instant; }
  [[nodiscard]] std::string_view kind_name() const {
    return kind_names.at(static_cast<std::size_t>(kind));
  }
};

/// A request goes on under another id.
struct Link {
  std::uint32_t thread = 0;
  std::uint64_t time = 0;
  std::string_view parent;
  std::string_view child;
};

/// A counter's value from now on.
struct Sample {
  std::string_view domain;
  std::string_view name;
  std::uint64_t time = 0;
  double value = 0;
  bool is_memory = false;  ///< The recorder's own, in bytes.
  const trace::PoolInfo* pool = nullptr;
};

/// A call that gives a device something to do.
struct Work {
  const trace::PoolInfo& pool;
  std::string_view kind;
  std::string_view kernel;
  std::uint32_t thread = 0;
  std::uint64_t time = 0;
  std::uint64_t stream = 0;
  std::optional<std::uint64_t> bytes;
  StackId stack = StackId::none;
};

struct Step {
  std::uint64_t number = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool finished = true;
};

/// Slices come as they end, and each counter's samples in order.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  Sink(Sink&&) = delete;
  Sink& operator=(Sink&&) = delete;
  virtual ~Sink() = default;

  virtual void add_slice(const Slice& slice) = 0;
  virtual void add_link(const Link& link) = 0;
  virtual void add_sample(const Sample& sample) = 0;
  virtual void add_work(const Work& work) = 0;
  virtual void add_step(const Step& step) = 0;
};

}  // namespace accelscope::formats::timeline
