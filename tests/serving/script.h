#pragma once

// Writes the points of a server's processes by hand, on a clock of whole milliseconds.

#include <bit>
#include <deque>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "serving/gatherer.h"
#include "serving/request.h"
#include "serving/summarize.h"

namespace accelscope::serving {

using Ids = std::vector<std::string>;
using Attributes = std::vector<std::pair<std::string, std::variant<int, std::string>>>;

class ScriptedProcess final : public trace::ProcessReader {
 public:
  explicit ScriptedProcess(std::int32_t pid) {
    info = {
        .pid = pid, .pools = {{.id = PoolId{1}, .name = "kv-cache"}}, .components = {{"sglang"}}};
  }

  void instant(Time at, const std::string& name, const Ids& ids = {},
               const Attributes& attributes = {}) {
    details(at, ids, attributes);
    event(at, trace::EventKind::instant, 0, string(name));
  }

  void span(Time begin, Time end, const std::string& name, const Ids& ids = {},
            const Attributes& attributes = {}) {
    details(end, ids, attributes);
    event(end, trace::EventKind::span, (end - begin) * millisecond, string(name));
  }

  void link(Time at, const std::string& parent, const std::string& child) {
    event(at, trace::EventKind::link, string(child), string(parent));
  }

  void event(Time at, trace::EventKind kind, Address address = 0, std::uint64_t value = 0) {
    events.push_back({.time = at * millisecond, .address = address, .value = value, .kind = kind});
  }

  std::span<const trace::Event> next() override { return {}; }
  [[nodiscard]] std::uint64_t bytes_read() const override { return 0; }

  std::vector<trace::Event> events;

 private:
  /// A new number each time, as the recorder may give.
  std::uint64_t string(const std::string& text) { return row(catalog.add(text)); }

  void details(Time at, const Ids& ids, const Attributes& attributes) {
    for (const std::string& id : ids) event(at, trace::EventKind::request, string(id));
    for (const auto& [key, value] : attributes) {
      if (const int* number = std::get_if<int>(&value)) {
        event(at, trace::EventKind::integer_attribute, static_cast<Address>(*number), string(key));
      } else {
        event(at, trace::EventKind::text_attribute, string(std::get<std::string>(value)),
              string(key));
      }
    }
  }
};

class Script {
 public:
  ScriptedProcess& add_process() {
    return processes_.emplace_back(static_cast<std::int32_t>(processes_.size() + 1));
  }

  /// A minute after the last point.
  Verdict analyse() {
    std::vector<Observations> all;
    for (ScriptedProcess& process : processes_) {
      std::ranges::stable_sort(process.events, {}, &trace::Event::time);
      if (process.events.empty()) continue;
      process.event(process.events.back().time / millisecond + 60'000, trace::EventKind::resident);
      Gatherer gatherer(process);
      gatherer.apply(process.events);
      if (auto seen = gatherer.finish()) all.push_back(std::move(*seen));
    }
    return summarize(std::move(all));
  }

 private:
  std::deque<ScriptedProcess> processes_;
};

/// In whole milliseconds, without those of none.
inline std::map<std::string_view, Time> phases_of(const Request& request) {
  std::map<std::string_view, Time> phases;
  for (std::size_t phase = 0; phase < phase_names.size(); ++phase) {
    if (request.phases.at(phase) != 0)
      phases[phase_names.at(phase)] = request.phases.at(phase) / millisecond;
  }
  return phases;
}

}  // namespace accelscope::serving
