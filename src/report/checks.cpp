#include "report/checks.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "memory/checks.h"

namespace accelscope::report {
namespace {

using Json = nlohmann::ordered_json;

struct Way {
  check::Depth bit;
  const char* key;
  const char* words;
};

constexpr std::array<Way, 3> ways{{{check::by_accesses, "accesses", "every access"},
                                   {check::by_arguments, "arguments", "arguments"},
                                   {check::by_guards, "guards", "guard zones"}}};

std::optional<check::Summary> all_checks(const Report& report) {
  std::optional<check::Summary> whole;
  for (const TraceSummary& trace : report.traces) {
    if (trace.checks) memory::add_checks(whole ? *whole : whole.emplace(), *trace.checks);
  }
  return whole;
}

std::uint64_t count_launches(const check::Summary& checks, bool only_checked) {
  std::uint64_t count = 0;
  for (const check::Coverage& each : checks.coverage)
    count += only_checked && each.depth == check::unchecked ? 0 : each.launches;
  return count;
}

/// "by arguments and guard zones", "not checked (during graph capture)".
std::string depth_words(check::Depth depth, const std::string& why_not) {
  std::string words;
  for (const Way& way : ways) {
    if ((depth & way.bit) != 0) words += (words.empty() ? "by " : " and ") + std::string(way.words);
  }
  if (words.empty()) words = "not checked";
  return why_not.empty() ? words : fmt::format("{} ({})", words, why_not);
}

std::string permission_letters(check::Permission permission) {
  return fmt::format("{}{}{}", (permission & check::readable) != 0 ? "r" : "-",
                     (permission & check::writable) != 0 ? "w" : "-",
                     (permission & check::shareable) != 0 ? "s" : "");
}

void write_range(Page& page, const check::LaunchRange& range) {
  const std::string argument =
      range.argument < 0 ? "" : fmt::format(", argument {}", range.argument);
  page.clipped(
      {{fmt::format("  {:#016x} {:>15} B {:<3} {}{}", range.address, format_count(range.bytes),
                    permission_letters(range.permission), range.role, argument)}});
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(valid_utf8(text)); }

Json depth_json(check::Depth depth) {
  Json keys = Json::array();
  for (const Way& way : ways) {
    if ((depth & way.bit) != 0) keys.push_back(way.key);
  }
  return keys;
}

Json ranges_json(const std::vector<check::LaunchRange>& ranges) {
  Json array = Json::array();
  for (const check::LaunchRange& range : ranges) {
    Json entry{
        {"address", range.address}, {"bytes", range.bytes}, {"permission", range.permission}};
    if (!range.role.empty()) {
      entry["role"] = valid_utf8(range.role);
      entry["argument"] = range.argument < 0 ? Json() : Json(range.argument);
    }
    array.push_back(std::move(entry));
  }
  return array;
}

Json launch_json(const check::LaunchSummary& launch, FrameWriter frame_json) {
  return {{"pid", launch.pid},
          {"number", launch.number},
          {"kernel", text_or_null(launch.kernel)},
          {"where", launch.where ? frame_json(*launch.where) : Json()},
          {"depth", depth_json(launch.depth)},
          {"reason", text_or_null(launch.why_not)},
          {"ranges", ranges_json(launch.ranges)},
          {"allowed", ranges_json(launch.allowed)}};
}

Json coverage_json(const check::Coverage& coverage) {
  Json kernels = Json::array();
  for (const std::string& kernel : coverage.kernels) kernels.push_back(text_or_null(kernel));
  return {{"launches", coverage.launches},
          {"depth", depth_json(coverage.depth)},
          {"reason", text_or_null(coverage.why_not)},
          {"kernels", std::move(kernels)}};
}

}  // namespace

std::string checks_line(const Report& report) {
  const auto checks = all_checks(report);
  if (!checks) return "";
  const std::uint64_t all = count_launches(*checks, false);
  std::string line =
      all == 0 ? "checked no launches: none was seen"
               : fmt::format("checked {} of {} {}", format_count(count_launches(*checks, true)),
                             format_count(all), all == 1 ? "launch" : "launches");
  const char* separator = ": ";
  for (const check::Coverage& each : checks->coverage) {
    line += fmt::format("{}{} {}", std::exchange(separator, ", "), format_count(each.launches),
                        depth_words(each.depth, each.why_not));
    if (each.depth == check::unchecked && each.kernels.size() == 1 && !each.kernels[0].empty())
      line += fmt::format(" of `{}`", check::bare_kernel_name(each.kernels[0]));
  }
  if (checks->suppressed != 0) line += "; " + count_of(checks->suppressed, "fault") + " suppressed";
  return line;
}

void write_launches(Page& page, const Places& places, const Report& report) {
  const auto checks = all_checks(report);
  if (!checks || !checks->launches) return;
  const bool several = report.processes().size() > 1;
  for (const check::LaunchSummary& launch : *checks->launches) {
    page.whole(
        {{fmt::format("launch {}{}: {}", launch.number,
                      several ? fmt::format(" of pid {}", launch.pid) : "",
                      launch.kernel.empty() ? "an unnamed kernel" : launch.kernel),
          Style::strong},
         {fmt::format("{}; {}{}", launch.where ? " at " + places.position(*launch.where) : "",
                      launch.depth == check::unchecked ? "" : "checked ",
                      depth_words(launch.depth, launch.why_not))}});
    for (const check::LaunchRange& range : launch.ranges) write_range(page, range);
  }
  page.gap();
}

Json checks_json(const Report& report, FrameWriter frame_json) {
  const auto checks = all_checks(report);
  if (!checks) return {};
  Json tools = Json::array();
  for (std::string_view rest = checks->tools; !rest.empty();) {
    const std::string_view tool = rest.substr(0, rest.find(','));
    tools.push_back(valid_utf8(tool));
    rest.remove_prefix(std::min(tool.size() + 1, rest.size()));
  }
  Json coverage = Json::array();
  for (const check::Coverage& each : checks->coverage) coverage.push_back(coverage_json(each));
  Json launches = checks->launches ? Json::array() : Json();
  if (checks->launches) {
    for (const check::LaunchSummary& each : *checks->launches)
      launches.push_back(launch_json(each, frame_json));
  }
  return {{"tools", std::move(tools)},
          {"launches_seen", count_launches(*checks, false)},
          {"launches_checked", count_launches(*checks, true)},
          {"coverage", std::move(coverage)},
          {"suppressed", checks->suppressed},
          {"launches", std::move(launches)}};
}

}  // namespace accelscope::report
