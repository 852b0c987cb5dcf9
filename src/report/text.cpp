#include "report/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <functional>
#include <map>
#include <span>

#include "base/text.h"
#include "report/checks.h"
#include "report/text_account.h"
#include "report/text_devices.h"
#include "report/text_findings.h"
#include "report/text_fit.h"
#include "report/text_job.h"
#include "report/text_sections.h"
#include "report/text_serving.h"
#include "serving/summary.h"

namespace accelscope::report {
namespace {

using memory::PoolSummary;
using memory::ProcessSummary;

/// The most that each section may show.
struct Detail {
  std::size_t findings;
  PoolDetail main_pool;
  PoolDetail second_pool;
  std::size_t rows;  ///< Of each plain list: pools, processes, notes, marks.
};

constexpr std::size_t all = SIZE_MAX;
constexpr Detail everything{all, {all, all, all}, {all, all, all}, all};

/// Tried in turn until one fits.
constexpr std::array<Detail, 9> details{{
    {5, {8, 5, 3}, {3, 2, 1}, 6},
    {4, {6, 4, 3}, {3, 2, 0}, 5},
    {4, {5, 3, 3}, {2, 1, 0}, 4},
    {3, {5, 3, 2}, {}, 4},
    {3, {4, 2, 1}, {}, 3},
    {2, {3, 2, 1}, {}, 3},
    {2, {3, 1, 0}, {}, 2},
    {1, {2, 1, 0}, {}, 1},
    {1, {}, {}, 1},
}};

template <class Item>
std::span<const Item> first(const std::vector<Item>& items, std::size_t most) {
  return std::span(items).first(std::min(most, items.size()));
}

using Weight = std::pair<std::uint64_t, std::uint64_t>;

Weight weight(const PoolSummary& pool) { return {pool.peak_work_bytes, pool.peak.bytes}; }

std::string heading(const ProcessSummary& process, bool with_host) {
  const std::string parent = process.is_command || process.info.ending == trace::Ending::exec
                                 ? ""
                                 : fmt::format(", child of {}", process.info.parent_pid);
  const trace::ProcessInfo& info = process.info;
  if (is_snapshot(info)) return info.name + " is a snapshot";
  return fmt::format("{} ({}pid {}{}{}) {}", info.name,
                     info.rank ? fmt::format("rank {}, ", *info.rank) : "", info.pid,
                     with_host ? " on " + info.host_name : "", parent, ending_words(process));
}

/// As a shell needs it.
std::string quoted(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("/._-+", letter) != nullptr;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  std::string text = "'";
  for (const char letter : word)
    text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return text + "'";
}

using Owners = std::map<const Finding*, const trace::ProcessInfo*>;

Owners owners_in(const Report& report) {
  Owners owners;
  for (const ProcessSummary* process : report.processes()) {
    for (const Finding& finding : process->findings) owners[&finding] = &process->info;
  }
  return owners;
}

std::string_view host_of(const Finding& finding, const Owners& owners) {
  const auto owner = owners.find(&finding);
  return owner == owners.end() ? std::string_view() : owner->second->host_name;
}

/// Ranks have been merged already, but not the helpers within each.
std::vector<Echoed> merge_echoes(const std::vector<const Finding*>& findings, const Owners& owners,
                                 const Places& places) {
  std::vector<Echoed> merged;
  std::map<std::string, std::size_t> rows;
  for (const Finding* finding : findings) {
    std::string key = fmt::format("{} {} {}", name_of(finding->kind),
                                  pool_label(finding->pool, finding->device), finding->kernel);
    const auto add = [&](const Origin& origin) {
      key += fmt::format("\n{}\n{}", places.position(origin),
                         origin.caller ? places.position(*origin.caller) : "");
    };
    add(finding->origin);
    for (const Related& related : finding->related) add(related.origin);
    const auto [entry, added] = rows.try_emplace(key, merged.size());
    const Finding* earlier = added ? finding : merged[entry->second].first;
    const bool same_process =
        earlier->pid == finding->pid && host_of(*earlier, owners) == host_of(*finding, owners);
    if (same_process || earlier->ranks != finding->ranks || is_about_serving(finding->kind)) {
      merged.push_back({finding});
    } else {
      ++merged[entry->second].others;
    }
  }
  return merged;
}

std::vector<const PoolSummary*> ranked_pools(const ProcessSummary& process) {
  std::vector<const PoolSummary*> pools;
  pools.reserve(process.pools.size());
  for (const PoolSummary& pool : process.pools) pools.push_back(&pool);
  std::ranges::stable_sort(pools, std::greater(),
                           [](const PoolSummary* pool) { return weight(*pool); });
  return pools;
}

std::vector<const ProcessSummary*> ranked_processes(const Report& report) {
  std::vector<const ProcessSummary*> processes = report.processes();
  std::ranges::stable_sort(processes, std::greater(), [](const ProcessSummary* process) {
    Weight heaviest;
    for (const PoolSummary& pool : process->pools) heaviest = std::max(heaviest, weight(pool));
    return std::pair(heaviest, process->is_command);
  });
  // However little it holds, how the command itself ended is never left out.
  if (!processes.empty())
    std::stable_partition(processes.begin() + 1, processes.end(),
                          std::mem_fn(&ProcessSummary::is_command));
  return processes;
}

class Writer {
 public:
  Writer(const Report& report, const TextOptions& options)
      : report_(report),
        options_(options),
        places_(report.traces.empty() ? "" : report.traces[0].session.working_directory),
        findings_(report.findings()),
        owners_(owners_in(report)),
        echoed_(merge_echoes(findings_, owners_, places_)),
        processes_(ranked_processes(report)),
        notes_(notes_to_show(report, options)),
        checks_(checks_line(report)) {}

  [[nodiscard]] Page write(const Detail& detail) const {
    Page page(options_.columns, options_.colour);
    write_findings(page, detail);
    write_serving(page, report_, detail.rows);
    if (report_.job) write_job(page, places_, *report_.job, std::max<std::size_t>(detail.rows, 2));
    const auto detailed = first(processes_, options_.everything ? all : detailed_processes());
    for (const ProcessSummary* process : detailed) write_process(page, *process, detail);
    page.gap();
    write_other_processes(page, std::span(processes_).subspan(detailed.size()), detail);
    write_notes(page, detail);
    write_footer(page);
    if (!checks_.empty()) page.whole({{checks_}});
    return page;
  }

  [[nodiscard]] Page launches() const {
    Page page(options_.columns, options_.colour);
    write_launches(page, places_, report_);
    return page;
  }

 private:
  void write_findings(Page& page, const Detail& detail) const {
    if (options_.everything) {
      for (const Finding* finding : findings_) write_one(page, {finding});
      return;
    }
    std::size_t left = findings_.size();
    for (const Echoed& finding : first(echoed_, detail.findings)) {
      write_one(page, finding);
      left -= 1 + finding.others;
    }
    if (left != 0) page.clipped({{"and " + count_of(left, "more finding"), Style::strong}});
  }

  /// A server's requests take the room of its lines of memory.
  [[nodiscard]] std::size_t detailed_processes() const {
    const bool serves = std::ranges::any_of(report_.traces, [](const TraceSummary& trace) {
      return trace.serving && !trace.serving->schedulers.empty();
    });
    return serves ? 0 : 1;
  }

  [[nodiscard]] bool has_hosts() const { return report_.job && report_.job->hosts.size() > 1; }

  [[nodiscard]] std::string context_of(const Finding& finding) const {
    const auto owner = owners_.find(&finding);
    if (report_.job && owner != owners_.end() && owner->second->rank)
      return rank_context(*report_.job, finding, owner->second->rank.value_or(0));
    if (processes_.size() == 1) return "";
    if (owner != owners_.end() && is_snapshot(*owner->second)) return " of " + owner->second->name;
    return fmt::format(" of pid {}{}{}", finding.pid, has_hosts() ? " on " : "",
                       has_hosts() ? host_of(finding, owners_) : "");
  }

  void write_one(Page& page, const Echoed& finding) const {
    std::string context = context_of(*finding.first);
    if (finding.others != 0)
      context += ", and likewise in " + count_of(finding.others, "other process");
    page.gap();
    write_finding(page, places_, *finding.first, context, options_.everything);
  }

  void write_process(Page& page, const ProcessSummary& process, const Detail& detail) const {
    page.gap();
    page.clipped({{heading(process, has_hosts()), Style::faint}});
    const auto pools = ranked_pools(process);
    const auto shown = first(pools, std::max<std::size_t>(detail.rows, 2));
    for (std::size_t rank = 0; rank < shown.size(); ++rank) {
      const PoolDetail later = rank == 1 || options_.everything ? detail.second_pool : PoolDetail{};
      write_pool(page, places_, process, *shown[rank], rank == 0 ? detail.main_pool : later);
    }
    if (shown.size() < pools.size()) {
      page.clipped({{"and " + count_of(pools.size() - shown.size(), "smaller pool")}});
    }
    const trace::Session& session = session_of(process);
    if (pools.empty()) page.whole({{why_empty(process, session)}});
    write_last_moment(page, places_, process, options_.everything);
    write_devices(page, process, detail.rows);
    write_resident(page, process, session.memory_limit);
    write_timeline(page, process, detail.rows);
  }

  static std::string why_empty(const ProcessSummary& process, const trace::Session& session) {
    if (process.paused) return "no blocks: recording was paused";
    if (session.host == trace::HostMode::all) return "no blocks were recorded";
    return fmt::format("no tensors{} were recorded; --host all records every malloc",
                       session.host == trace::HostMode::large ? " or blocks of 64 KiB" : "");
  }

  [[nodiscard]] const trace::Session& session_of(const ProcessSummary& process) const {
    return std::ranges::find_if(report_.traces,
                                [&](const TraceSummary& trace) {
                                  return std::ranges::any_of(
                                      trace.processes,
                                      [&](const auto& each) { return &each == &process; });
                                })
        ->session;
  }

  void write_other_processes(Page& page, std::span<const ProcessSummary* const> others,
                             const Detail& detail) const {
    const auto shown = others.first(
        others.size() <= detail.rows ? others.size() : std::max<std::size_t>(detail.rows - 1, 1));
    for (const ProcessSummary* process : shown) {
      std::string peaks;
      for (const PoolSummary* pool : ranked_pools(*process)) {
        peaks += fmt::format("{} {} {}", peaks.empty() ? "; peak" : ",",
                             pool_label(pool->name, pool->device), format_bytes(pool->peak.bytes));
      }
      page.clipped({{heading(*process, has_hosts()) + peaks}});
    }
    if (shown.size() < others.size()) {
      page.clipped({{"and " + count_of(others.size() - shown.size(), "other process")}});
    }
  }

  void write_notes(Page& page, const Detail& detail) const {
    const auto shown = first(notes_, notes_.size() - 1 <= detail.rows ? all : detail.rows);
    for (const std::string& note : shown) page.whole({{"note: ", Style::warning}, {note}});
    if (shown.size() < notes_.size()) {
      page.clipped({{"and " + count_of(notes_.size() - shown.size(), "more note")}});
    }
  }

  void write_footer(Page& page) const {
    std::uint64_t events = 0;
    for (const ProcessSummary* process : processes_) events += process->events;
    const std::string verdict =
        findings_.empty() ? "no findings" : count_of(findings_.size(), "finding");
    const bool unchecked = std::ranges::any_of(report_.traces, [](const TraceSummary& trace) {
      return trace.session.host != trace::HostMode::all;
    });
    const bool one = report_.traces.size() == 1;
    const std::string more =
        options_.everything
            ? ""
            : "; more: accelscope report --all " + (one ? quoted(report_.traces[0].path) : "...");
    page.whole({{report_.is_complete() ? "" : "incomplete trace: ", Style::error},
                {fmt::format("{} in {}{}{}", verdict, count_of(events, "event"),
                             unchecked ? " (host leaks need --host all)" : "", more)}});
  }

  const Report& report_;
  const TextOptions& options_;
  Places places_;
  std::vector<const Finding*> findings_;
  Owners owners_;
  std::vector<Echoed> echoed_;
  std::vector<const ProcessSummary*> processes_;
  std::vector<std::string> notes_;
  std::string checks_;
};

}  // namespace

std::string to_text(const Report& report, const TextOptions& options) {
  if (report.requests.id) return to_request_text(report, options);
  const Writer writer(report, options);
  // A list that was asked for is never cut, and takes no room from the rest.
  return writer.launches().text() + fit_to_screen(writer, options, everything, details);
}

}  // namespace accelscope::report
