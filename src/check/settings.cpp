#include "check/settings.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>

namespace accelscope::check {
namespace {

constexpr const char* kernels_variable = "ACCELSCOPE_CHECK_KERNELS";
constexpr const char* launches_variable = "ACCELSCOPE_CHECK_LAUNCHES";
constexpr const char* suppressions_variable = "ACCELSCOPE_CHECK_SUPPRESSIONS";
constexpr const char* guard_variable = "ACCELSCOPE_CHECK_GUARD_BYTES";
constexpr const char* caching_variable = "ACCELSCOPE_CHECK_KEEP_CACHING";
constexpr const char* triton_variable = "ACCELSCOPE_CHECK_TRITON";
constexpr const char* time_variable = "ACCELSCOPE_CHECK_KERNEL_MILLISECONDS";
constexpr const char* cores_variable = "ACCELSCOPE_CHECK_KERNEL_CORES";

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string_view value_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

std::string joined(const std::vector<std::string>& words, char separator) {
  std::string text;
  for (const std::string& word : words) text += text.empty() ? word : separator + word;
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> words;
  while (!text.empty()) {
    words.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

}  // namespace

Result<LaunchSpan> LaunchSpan::parse(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto first = number_in(text.substr(0, dash));
  auto last = first;
  if (dash != std::string_view::npos)
    last = dash + 1 == text.size() ? UINT64_MAX : number_in(text.substr(dash + 1));
  if (!first || !last) return fail("'{}' is not N, FROM-TO or FROM-", text);
  if (*first == 0) return fail("launches are numbered from 1");
  if (*last < *first) return fail("'{}' ends before it begins", text);
  return LaunchSpan{*first, *last};
}

bool Settings::has(Tool tool) const {
  return std::ranges::count(tools, tool_names.at(static_cast<std::size_t>(tool))) != 0;
}

std::string Settings::tool_list() const { return joined(tools, ','); }

std::vector<std::string> Settings::to_environment() const {
  std::string rules;
  for (const Suppression& rule : suppressions) rules += rule.text() + '\n';
  return {fmt::format("{}={}", tools_variable, tool_list()),
          fmt::format("{}={}", kernels_variable, joined(kernel_names, '\n')),
          fmt::format("{}={}-{}", launches_variable, launches.first, launches.last),
          fmt::format("{}={}", suppressions_variable, rules),
          fmt::format("{}={}", guard_variable, guard_bytes),
          fmt::format("{}={}", triton_variable, triton),
          fmt::format("{}={}", time_variable, kernel_milliseconds),
          fmt::format("{}={}", cores_variable, kernel_cores),
          fmt::format("{}={:d}", caching_variable, keeps_caching)};
}

Settings Settings::from_environment() {
  Settings settings;
  if (!value_of(tools_variable).empty()) settings.tools = split(value_of(tools_variable), ',');
  settings.kernel_names = split(value_of(kernels_variable), '\n');
  settings.launches = LaunchSpan::parse(value_of(launches_variable)).value_or(LaunchSpan{});
  settings.suppressions =
      parse_suppressions(value_of(suppressions_variable)).value_or(std::vector<Suppression>());
  settings.guard_bytes = std::min(
      number_in(value_of(guard_variable)).value_or(settings.guard_bytes), most_guard_bytes);
  settings.kernel_milliseconds =
      number_in(value_of(time_variable)).value_or(settings.kernel_milliseconds);
  settings.kernel_cores = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
      number_in(value_of(cores_variable)).value_or(1), 1, most_kernel_cores));
  settings.keeps_caching = value_of(caching_variable) == "1";
  return settings;
}

}  // namespace accelscope::check
