#include "memory/checks.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "check/events.h"
#include "symbols/libraries.h"

namespace accelscope::memory {
namespace {

using check::Detail;
using symbols::Origins;
using trace::Event;
using trace::EventKind;

constexpr std::size_t most_kernels = 8;

void add_coverage(std::vector<check::Coverage>& all, const check::Coverage& more) {
  const auto order = [](const check::Coverage& each) {
    return std::pair<int, std::string_view>(-each.depth, each.why_not);
  };
  auto same = std::ranges::lower_bound(all, order(more), {}, order);
  if (same == all.end() || order(*same) != order(more))
    same = all.insert(same, {more.depth, more.why_not});
  same->launches += more.launches;
  for (const std::string& kernel : more.kernels) {
    if (same->kernels.size() < most_kernels && std::ranges::count(same->kernels, kernel) == 0)
      same->kernels.push_back(kernel);
  }
}

/// Libraries set memory aside in case they need it, which is none of the user's doing.
bool is_users_call(const Origin& origin) {
  if (!origin.where || origin.stack.empty()) return false;
  const Frame& innermost = origin.stack.front();
  return innermost.module == origin.where->module || symbols::is_thin_binding(innermost.module);
}

}  // namespace

const std::string& CheckReader::text(std::uint64_t id) const {
  return catalog_.text(static_cast<StringId>(id));
}

void CheckReader::begin_cause(const Event& event) {
  threads_[event.thread].cause = event.address;
  const auto* name = std::ranges::find(finding_kind_names, text(event.value));
  if (name == finding_kind_names.end()) return;
  causes_[event.address] = {
      .finding = {.kind = static_cast<FindingKind>(name - finding_kind_names.begin())},
      .stack = event.stack};
}

void CheckReader::add_detail(const Event& event) {
  const auto detail = static_cast<Detail>(event.address & 0xffU);
  if (detail == Detail::tools) summary_->tools = text(event.value);
  if (detail == Detail::suppression) {
    if (const auto rules = check::parse_suppressions(text(event.value)))
      suppressions_.insert(suppressions_.end(), rules->begin(), rules->end());
  }
  const auto cause = causes_.find(threads_[event.thread].cause);
  if (cause == causes_.end()) return;
  Finding& finding = cause->second.finding;
  const std::string& name = text(event.address >> 8U);
  switch (detail) {
    case Detail::severity:
      finding.severity = static_cast<Severity>(std::min(event.value, severity_names.size() - 1));
      break;
    case Detail::kernel:
      finding.kernel = text(event.value);
      break;
    case Detail::cause:
      cause->second.key = text(event.value);
      break;
    case Detail::message:
      finding.message = text(event.value);
      break;
    case Detail::sentence:
      finding.details.push_back(text(event.value));
      break;
    case Detail::help:
      finding.help = text(event.value);
      break;
    case Detail::bytes:
      finding.bytes = event.value;
      break;
    case Detail::pool:
      finding.pool = text(event.value);
      break;
    case Detail::device:
      finding.device = static_cast<std::int32_t>(event.value);
      break;
    case Detail::integer:
      finding.evidence.push_back({name, static_cast<std::int64_t>(event.value)});
      break;
    case Detail::real:
      finding.evidence.push_back({name, std::bit_cast<double>(event.value)});
      break;
    case Detail::text:
      finding.evidence.push_back({name, text(event.value)});
      break;
    default:
      break;
  }
}

void CheckReader::add_range(const Event& event) {
  Thread& thread = threads_[event.thread];
  const auto launch = open_.find(thread.launch);
  if (!keeps_launches_ || launch == open_.end()) return;
  check::LaunchRange& range = thread.range;
  range.permission = static_cast<check::Permission>(event.value);
  range.role = text(event.value >> 8U);
  range.argument = static_cast<std::int32_t>(event.address - 1);
  check::LaunchSummary& summary = launch->second.summary;
  (range.role.empty() ? summary.allowed : summary.ranges).push_back(range);
}

void CheckReader::end_launch(OpenLaunch launch, check::Depth depth, const std::string& why_not) {
  add_coverage(summary_->coverage, {depth, why_not, 1, {launch.summary.kernel}});
  launch.summary.depth = depth;
  launch.summary.why_not = why_not;
  if (keeps_launches_) ended_.push_back(std::move(launch));
}

void CheckReader::add_launches(StringId kernel, std::uint64_t total, std::uint64_t count) {
  if (!summary_) summary_.emplace();
  add_coverage(
      summary_->coverage,
      {static_cast<check::Depth>(total), text(total >> 8U), count, {catalog_.text(kernel)}});
}

void CheckReader::add(const Event& event) {
  if (!summary_) summary_.emplace();
  switch (event.kind) {
    case EventKind::fault:
      return begin_cause(event);
    case EventKind::fault_place:
      if (const auto cause = causes_.find(threads_[event.thread].cause); cause != causes_.end()) {
        cause->second.finding.related.push_back({text(event.value)});
        cause->second.related.push_back(event.stack);
      }
      return;
    case EventKind::fault_count:
      if (event.address == check::suppressed_cause) summary_->suppressed += event.value;
      if (const auto cause = causes_.find(event.address); cause != causes_.end())
        cause->second.finding.count += event.value;
      return;
    case EventKind::checked_launch:
      threads_[event.thread].launch = event.address;
      open_[event.address] = {{.number = event.address, .kernel = text(event.value)}, event.stack};
      return;
    case EventKind::launch_range:
      threads_[event.thread].range = {event.address, event.value};
      return;
    case EventKind::launch_detail:
      return add_range(event);
    case EventKind::check_total:
      if (auto launch = open_.extract(event.address)) {
        end_launch(std::move(launch.mapped()), static_cast<check::Depth>(event.value),
                   text(event.value >> 8U));
      }
      return;
    default:
      return add_detail(event);
  }
}

bool CheckReader::is_suppressed(const Finding& finding) const {
  return std::ranges::any_of(suppressions_, [&](const check::Suppression& rule) {
    return std::ranges::any_of(finding.origin.stack, [&](const Frame& frame) {
      return rule.matches(finding.kind, finding.kernel, frame.file, frame.line);
    });
  });
}

std::optional<check::Summary> CheckReader::finish(std::int32_t pid, const Origins& origins,
                                                  std::vector<Finding>& findings) {
  if (!summary_) return std::nullopt;
  for (auto& [number, launch] : open_)
    end_launch(std::move(launch), check::unchecked, "the trace ends in it");
  if (keeps_launches_) summary_->launches.emplace();
  std::ranges::sort(ended_, {}, [](const OpenLaunch& each) { return each.summary.number; });
  for (auto& [launch, stack] : ended_) {
    launch.pid = pid;
    launch.where = origins.describe(stack, false).where;
    summary_->launches->push_back(std::move(launch));
  }

  // The checkers kept every stack apart. A user thinks of lines.
  using Key =
      std::tuple<FindingKind, Severity, std::string, std::string, std::vector<Origins::LineKey>>;
  std::map<Key, std::size_t> rows;
  for (auto& [number, cause] : causes_) {
    Finding& finding = cause.finding;
    finding.pid = pid;
    finding.origin = origins.describe(cause.stack);
    if (finding.count == 0 ||
        (finding.kind == FindingKind::unused_memory && !is_users_call(finding.origin)))
      continue;
    if (is_suppressed(finding)) {
      summary_->suppressed += finding.count;
      continue;
    }
    const Origins::Outline& outline = origins.outline(cause.stack);
    std::vector lines{origins.key(cause.stack), origins.key(outline.caller),
                      origins.key(outline.library)};
    for (std::size_t index = 0; index < cause.related.size(); ++index) {
      finding.related[index].origin = origins.describe(cause.related[index]);
      lines.push_back(origins.key(cause.related[index]));
    }
    const auto [row, added] = rows.try_emplace(
        {finding.kind, finding.severity, finding.kernel, cause.key, lines}, findings.size());
    if (added) {
      findings.push_back(std::move(finding));
    } else {
      findings[row->second].count += finding.count;
    }
  }
  return std::move(summary_);
}

void add_checks(check::Summary& whole, const check::Summary& part) {
  if (whole.tools.empty()) whole.tools = part.tools;
  for (const check::Coverage& coverage : part.coverage) add_coverage(whole.coverage, coverage);
  whole.suppressed += part.suppressed;
  if (!part.launches) return;
  if (!whole.launches) whole.launches.emplace();
  whole.launches->insert(whole.launches->end(), part.launches->begin(), part.launches->end());
}

}  // namespace accelscope::memory
