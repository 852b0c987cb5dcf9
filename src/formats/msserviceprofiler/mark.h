#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace accelscope::formats::msserviceprofiler {

using Value = std::variant<std::int64_t, double, std::string>;

struct Detail {
  std::string key;  ///< It may occur several times, which makes a list.
  Value value;
  bool is_gauge = false;
};

/// A point that owns its texts. Times are nanoseconds of the wall clock.
struct Mark {
  enum class Kind : std::uint8_t { instant, span, link, counter };

  Kind kind{};
  std::string domain;
  std::string name;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint32_t thread = 0;
  std::vector<std::string> requests;  ///< Of a link: the parent, then the child.
  std::vector<Detail> details;        ///< A counter has one.

  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key) const;
  [[nodiscard]] std::string_view text(std::string_view key) const;

  void set(std::string_view key, Value value);
  void rename(std::string_view key, std::string_view to);

  /// Another point, at this one's end.
  [[nodiscard]] Mark instant(std::string in_domain, std::string called) const;
};

/// Adds what a row's JSON says. False if it is not an object.
bool read_message(std::string_view message, Mark& mark);

}  // namespace accelscope::formats::msserviceprofiler
