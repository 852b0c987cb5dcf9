#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "check/events.h"
#include "check/fault.h"
#include "check/journal.h"
#include "check/launch.h"
#include "check/settings.h"

namespace accelscope::check {

/// Where every checker reports. It applies the user's filters, and writes each result to the trace
/// at once, so that it outlives a crash. Any thread may call it.
class Sink {
 public:
  /// Without a journal it still filters, and writes nothing.
  Sink(Settings settings, const Journal* journal);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool wants(Tool tool) const { return settings_.has(tool); }

  /// The calling thread's. Inside a hook it ends with the program's call.
  [[nodiscard]] StackId host_stack() const;

  /// Whether the next launch will pass the user's filters, if it is of `kernel`.
  [[nodiscard]] bool selects_next(std::string_view kernel) const;

  /// A launch that is not `selected` has been counted, and needs no `end_launch`.
  Launch begin_launch(std::string_view kernel, std::optional<StackId> stack = std::nullopt);

  /// What the calling thread's launch may touch, for `report --launches`.
  void describe_launch(std::span<const LaunchRange> ranges);

  /// `why_not` is a few words on why it was not checked, or only in part: "during graph capture".
  void end_launch(const Launch& launch, Depth depth, std::string_view why_not = "");

  /// False if it is suppressed.
  bool report(const Fault& fault);

  /// A line for the report. Repeats are dropped, and only the first few dozen are kept.
  void note(std::string_view text);

 private:
  struct Cause {
    std::uint64_t number = suppressed_cause;
    bool described = false;
  };

  [[nodiscard]] bool selects(std::uint64_t number, std::string_view mangled,
                             std::string_view name) const;
  [[nodiscard]] bool suppresses(const Fault& fault) const;
  [[nodiscard]] std::uint64_t text(std::string_view words) const;
  [[nodiscard]] StackId stack_of(const Place& place) const;
  bool write(const trace::Event& event);
  void write_detail(Detail detail, std::uint64_t value, std::string_view name = "");
  bool describe(std::uint64_t number, const Fault& fault);

  Settings settings_;
  const Journal* journal_;
  std::atomic<std::uint64_t> launches_{0};
  std::mutex causes_mutex_;
  std::unordered_map<std::string, Cause> causes_;
  std::mutex notes_mutex_;
  std::vector<std::string> notes_;
};

/// This process's, which writes to the recorder if that is there. A forked child has a new one.
/// Only the checkers' shared library defines it.
Sink& process_sink();

}  // namespace accelscope::check
