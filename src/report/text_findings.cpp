#include "report/text_findings.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "base/text.h"
#include "check/suppressions.h"
#include "report/text_account.h"
#include "report/text_sections.h"
#include "report/text_serving.h"

namespace accelscope::report {
namespace {

void write_stack(Page& page, const Places& places, const Origin& origin) {
  for (const Frame& frame : origin.stack) {
    page.whole({{"      " + places.position_and_function(frame), Style::faint}});
  }
}

void write_headline(Page& page, const Places& places, const Finding& finding) {
  constexpr std::array styles{Style::error, Style::warning, Style::faint};
  const Style style = styles.at(static_cast<std::size_t>(finding.severity));
  const Origin& origin = finding.origin;
  if (finding.growth) {
    page.whole({{"growth: ", style},
                {fmt::format("{}, allocated at {}", finding.message, places.position(origin)),
                 Style::strong},
                {origin.operator_name.empty() ? "" : " (" + origin.operator_name + ")"}});
  } else {
    page.whole({{places.position(origin) + ": ", Style::strong},
                {fmt::format("{}: ", name_of(finding.severity)), style},
                {finding.message, Style::strong},
                {fmt::format(" [{}]", name_of(finding.kind))}});
  }
  if (const std::string words = holder_words(finding.holder); !words.empty())
    page.whole({{words, Style::strong}});
}

/// How often it happened, or how much came of it.
std::string extent(const Finding& finding) {
  if (finding.growth) return format_bytes(finding.growth->total_bytes) + " ";
  const bool counts_blocks = finding.kind == FindingKind::leak ||
                             finding.kind == FindingKind::regression ||
                             finding.kind == FindingKind::improvement;
  return !counts_blocks && finding.count > 1 ? count_of(finding.count, "time") + " " : "";
}

/// "pool cuda", "kernel scale, pool cuda".
std::string setting(const Finding& finding) {
  std::string pool = "pool " + pool_label(finding.pool, finding.device);
  if (!is_about_kernels(finding.kind) || finding.kernel.empty()) return pool;
  return fmt::format("kernel {}{}", check::bare_kernel_name(finding.kernel),
                     finding.pool.empty() ? "" : ", " + pool);
}

void write_outlook(Page& page, const Finding& finding) {
  if (!finding.growth || !finding.growth->steps_left) return;
  page.clipped({{fmt::format("  at this rate memory runs out after {}",
                             count_of(*finding.growth->steps_left,
                                      finding.growth->by_steps ? "more step" : "more time"))}});
}

/// It is about a time and some requests, and has no line.
void write_timed_finding(Page& page, const Finding& finding, std::string_view context,
                         bool with_all) {
  constexpr std::array styles{Style::error, Style::warning, Style::faint};
  page.whole({{fmt::format("{}: ", name_of(finding.severity)),
               styles.at(static_cast<std::size_t>(finding.severity))},
              {finding.message, Style::strong},
              {fmt::format(" [{}]", name_of(finding.kind))}});
  for (const std::string& sentence : finding.details) page.whole({{"  " + sentence}});
  std::string requests;
  for (const std::string& id :
       std::span(finding.requests)
           .first(std::min<std::size_t>(with_all ? SIZE_MAX : 2, finding.requests.size())))
    requests += (requests.empty() ? "; see --request " : ", ") + id;
  if (finding.window) {
    const bool recurs = finding.count > 1 && finding.kind != FindingKind::kv_leak;
    const std::string line = fmt::format(
        "  {}{}{}{}", recurs ? "the worst of " + count_of(finding.count, "time") + ", " : "",
        window_words(*finding.window),
        context.empty() ? "" : fmt::format(" in pid {}", finding.pid), requests);
    page.whole({{line}});
  }
  page.whole({{"help: ", Style::strong}, {finding.help}});
}

}  // namespace

std::string holder_words(const Holder& holder) {
  switch (holder.state) {
    case Holder::State::found:
      return "held by " + holder.path;
    case Holder::State::garbage:
      return "held by " + holder.path + ", which only the collector would free";
    case Holder::State::unreferenced:
      return "no Python path to it was found";
    case Holder::State::unknown:
      break;
  }
  return "";
}

void write_finding(Page& page, const Places& places, const Finding& finding,
                   std::string_view context, bool with_stacks) {
  const bool compares_times = finding.pool.empty() && (finding.kind == FindingKind::regression ||
                                                       finding.kind == FindingKind::improvement);
  if (is_about_serving(finding.kind) || compares_times)
    return write_timed_finding(page, finding, context, with_stacks);
  const Origin& origin = finding.origin;
  write_headline(page, places, finding);
  if (origin.where && !origin.where->source.empty()) {
    page.clipped(
        {{fmt::format("{:>6} | ", origin.where->line), Style::faint}, {origin.where->source}});
  }
  const std::string route = places.route(finding.growth ? "" : origin.operator_name,
                                         origin.where ? origin.library : std::nullopt);
  page.clipped({{fmt::format("  {}in {}{}{}{}", extent(finding), setting(finding), context,
                             route.empty() ? "" : ", ", route)}});
  for (const std::string& sentence : finding.details) page.whole({{"  " + sentence}});
  write_outlook(page, finding);
  if (origin.forward) {
    page.clipped({{"  in the backward pass of "},
                  {places.position(*origin.forward), Style::strong},
                  {"  " + origin.forward->source}});
  }
  if (with_stacks) {
    write_stack(page, places, origin);
  } else if (origin.caller) {
    page.clipped({{"  called from "},
                  {places.position(*origin.caller), Style::strong},
                  {"  " + origin.caller->source}});
  }
  constexpr std::size_t most_related = 3;
  const std::size_t shown =
      with_stacks ? finding.related.size() : std::min(most_related, finding.related.size());
  for (const auto& [role, other] : std::span(finding.related).first(shown)) {
    page.clipped({{fmt::format("  {} at ", role == "freed" ? "first freed" : role)},
                  {places.position(other), Style::strong},
                  {other.caller ? " from " + places.position(*other.caller) : ""},
                  {other.where ? "  " + other.where->source : ""}});
    if (with_stacks) write_stack(page, places, other);
  }
  if (shown < finding.related.size())
    page.clipped({{"  and at " + count_of(finding.related.size() - shown, "more line")}});
  write_account(page, places, finding, with_stacks);
  const bool lacks_lines = origin.where && origin.where->line == 0 && !origin.where->python;
  page.whole({{"help: ", Style::strong},
              {finding.help + (lacks_lines ? "; build with -g for lines" : "")}});
}

}  // namespace accelscope::report
