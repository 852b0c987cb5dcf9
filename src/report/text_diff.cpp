#include "report/text_diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "memory/regressions.h"
#include "report/text_findings.h"
#include "report/text_fit.h"
#include "report/text_sections.h"
#include "report/text_serving.h"

namespace accelscope::report {
namespace {

using memory::Change;
using memory::Edit;
using memory::PoolChange;

/// The most that each section may show.
struct Detail {
  std::size_t findings;
  std::size_t detailed_pools;
  std::size_t changes;  ///< In each of a detailed pool's lists.
  std::size_t rows;     ///< Of pools, and of notes.
};

constexpr Detail everything{SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};

/// Tried in turn until one fits.
constexpr std::array<Detail, 8> details{{
    {5, 3, 6, 8},
    {4, 2, 4, 6},
    {3, 2, 3, 5},
    {3, 1, 3, 4},
    {2, 1, 3, 4},
    {1, 1, 2, 3},
    {1, 1, 1, 2},
    {1, 0, 0, 2},
}};

std::string difference(const Change& change) {
  if (change.size() == 0) return "same";
  return (change.rose() ? "+" : "-") + format_bytes(change.size());
}

std::string from_to(const Change& change) {
  if (change.size() == 0) return format_bytes(change.after) + " in both";
  return fmt::format("{} -> {} ({})", format_bytes(change.before), format_bytes(change.after),
                     difference(change));
}

/// Writes the first `most`, and counts the rest.
template <class Item, class Write>
void write_some(Page& page, const std::vector<Item>& items, std::size_t most, std::size_t indent,
                std::string_view noun, Write write) {
  const std::size_t shown = std::min(most, items.size());
  for (const Item& item : std::span(items).first(shown)) write(item);
  if (shown == items.size()) return;
  page.clipped({{fmt::format("{:{}}and {}", "", indent,
                             count_of(items.size() - shown, fmt::format("more {}", noun))),
                 Style::faint}});
}

void write_row(Page& page, const Change& peak, const Change& live, std::string_view heading,
               const std::string& name, const std::string& more) {
  page.clipped({{fmt::format("{:>13}{:>13}  ", difference(peak), difference(live))},
                {fmt::format("{:<9}", heading), Style::faint},
                {name, Style::strong},
                {"  " + more}});
}

class Writer {
 public:
  Writer(const Report& report, const TextOptions& options)
      : report_(report),
        options_(options),
        comparison_(*report.comparison),
        before_(report.traces[0].session.working_directory),
        after_(report.traces[1].session.working_directory),
        notes_(notes_to_show(report, options)) {
    std::map<std::string, std::size_t> rows;
    for (const Finding* finding : report.findings()) {
      ++finding_count_;
      const auto [row, added] = rows.try_emplace(
          fmt::format("{} {} {} {}", name_of(finding->kind), finding->pool,
                      after_.position(finding->origin), finding->origin.operator_name),
          findings_.size());
      if (added || options.everything || findings_[row->second].first->pid == finding->pid) {
        findings_.push_back({finding});
      } else {
        ++findings_[row->second].others;
      }
    }
  }

  [[nodiscard]] Page write(const Detail& detail) const {
    Page page(options_.columns, options_.colour);
    write_some(page, findings_, detail.findings, 0, "finding",
               [&](const Echoed& finding) { write_one(page, finding); });
    page.gap();
    page.clipped(
        {{fmt::format("{} -> {}", report_.traces[0].path, report_.traces[1].path), Style::faint}});
    write_stage_changes(page, report_, detail.rows);
    std::size_t written = 0;
    write_some(page, comparison_.pools, detail.rows, 0, "pool", [&](const PoolChange& pool) {
      page.clipped({{pool_label(pool.name, pool.device) + of_process(pool.pid), Style::strong},
                    {fmt::format(": peak {}, live {}", from_to(pool.peak), from_to(pool.live))}});
      if (written++ >= detail.detailed_pools) return;
      write_changes(page, pool, detail.changes);
      write_sequence(page, pool.sequence, detail.changes);
    });
    page.gap();
    write_some(page, notes_, detail.rows, 0, "note",
               [&](const std::string& note) { page.whole({{"note: ", Style::warning}, {note}}); });
    write_footer(page);
    return page;
  }

 private:
  [[nodiscard]] std::string of_process(std::int32_t pid) const {
    const Change& count = comparison_.processes.count;
    return std::max(count.before, count.after) > 1 ? fmt::format(" of pid {}", pid) : "";
  }

  void write_one(Page& page, const Echoed& finding) const {
    std::string context = of_process(finding.first->pid);
    if (finding.others != 0)
      context += ", and likewise in " + count_of(finding.others, "other process");
    page.gap();
    write_finding(page, after_, *finding.first, context, options_.everything);
  }

  void write_site(Page& page, const memory::SiteChange& site) const {
    const Origin& origin = site.after ? *site.after : *site.before;
    const std::string name = site.kind == memory::SiteKind::line
                                 ? (site.after ? after_ : before_).position(origin)
                                 : std::string(memory::words_for(site.kind));
    std::string more = origin.where ? origin.where->source : origin.operator_name;
    if (!site.before || !site.after) more.insert(0, site.after ? "(new) " : "(gone) ");
    write_row(page, site.peak, site.live, "site", name, more);
  }

  void write_changes(Page& page, const PoolChange& pool, std::size_t most) const {
    constexpr std::size_t indent = 28;
    if (pool.sites.empty() && pool.roles.empty() && pool.operators.empty()) return;
    page.clipped({{fmt::format("{:>13}{:>13}", "at the peak", "live"), Style::faint}});
    write_some(page, pool.sites, most, indent, "site",
               [&](const memory::SiteChange& site) { write_site(page, site); });
    const auto write_named = [&](const std::vector<memory::NamedChange>& changes,
                                 std::string_view noun) {
      write_some(page, changes, most, indent, noun, [&](const memory::NamedChange& change) {
        write_row(page, change.peak, change.live, noun, change.name, "");
      });
    };
    // That role alone would only repeat the pool's figures.
    if (pool.roles.size() != 1 || pool.roles[0].name != "other") write_named(pool.roles, "role");
    write_named(pool.operators, "operator");
  }

  void write_edit(Page& page, const Edit& edit) const {
    constexpr std::array verbs{"added", "removed", "resized"};
    const bool removed = edit.kind == Edit::Kind::removed;
    const std::uint64_t position = removed ? edit.position.before : edit.position.after;
    page.clipped(
        {{fmt::format("{:>13}  {} {} x ", difference(edit.bytes),
                      verbs.at(static_cast<std::size_t>(edit.kind)), format_count(edit.count))},
         {edit.operator_name, Style::strong},
         {edit.where ? " at " + (removed ? before_ : after_).position(*edit.where) : ""},
         {fmt::format(", first as #{}{}{}", position + 1, edit.follows.empty() ? "" : " after ",
                      edit.follows),
          Style::faint}});
  }

  void write_sequence(Page& page, const memory::SequenceChange& sequence, std::size_t most) const {
    if (sequence.length.before == 0 && sequence.length.after == 0) return;
    page.clipped({{fmt::format("  operators' allocations, in order: {} -> {}, {} aligned{}",
                               format_count(sequence.length.before),
                               format_count(sequence.length.after), format_count(sequence.aligned),
                               sequence.edits.empty() ? ", no difference" : "")}});
    write_some(page, sequence.edits, most, 15, "difference",
               [&](const Edit& edit) { write_edit(page, edit); });
  }

  void write_footer(Page& page) const {
    const auto& [sites, matched] = comparison_.sites;
    page.whole({{report_.is_complete() ? "" : "incomplete trace: ", Style::error},
                {fmt::format(
                    "{}; {} matched, of {} and {}{}",
                    finding_count_ == 0 ? "no findings" : count_of(finding_count_, "finding"),
                    count_of(matched, "site"), format_count(sites.before),
                    format_count(sites.after), options_.everything ? "" : "; --all shows more")}});
  }

  const Report& report_;
  const TextOptions& options_;
  const memory::Comparison& comparison_;
  Places before_;
  Places after_;
  std::vector<std::string> notes_;
  std::vector<Echoed> findings_;
  std::size_t finding_count_ = 0;
};

}  // namespace

std::string to_diff_text(const Report& report, const TextOptions& options) {
  return fit_to_screen(Writer(report, options), options, everything, details);
}

}  // namespace accelscope::report
