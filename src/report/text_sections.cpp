#include "report/text_sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>

#include "base/role.h"
#include "base/text.h"
#include "report/text_findings.h"

namespace accelscope::report {
namespace {

using memory::Line;
using memory::Usage;

constexpr std::size_t max_position_column = 32;

std::string describe(const Usage& usage) {
  if (usage.blocks == 0) return "nothing";
  return fmt::format("{} in {}", format_bytes(usage.bytes), count_of(usage.blocks, "block"));
}

/// The size and share that start a row.
std::string amount(std::uint64_t bytes, std::uint64_t total) {
  const double share =
      total == 0 ? 0 : 100 * static_cast<double>(bytes) / static_cast<double>(total);
  const std::string percent = bytes != 0 && share < 0.5 ? "<1" : fmt::format("{:.0f}", share);
  return fmt::format("{:>12} {:>3}%  ", format_bytes(bytes), percent);
}

/// Sums up bytes by name.
class Tally {
 public:
  void add(const std::string& name, std::uint64_t bytes) {
    const auto [entry, added] = rows_.try_emplace(name, slices_.size());
    if (added) slices_.push_back({name, 0});
    slices_[entry->second].bytes += bytes;
  }

  std::vector<memory::Slice> largest_first() && {
    std::ranges::stable_sort(slices_, std::greater(), &memory::Slice::bytes);
    return std::move(slices_);
  }

 private:
  std::vector<memory::Slice> slices_;
  std::unordered_map<std::string, std::size_t> rows_;
};

/// A line's parts in words, largest first. Those that would read the same are one.
std::vector<memory::Slice> routes_of(const Places& places, const Line& line) {
  // Without a line of the user's, the row already shows the library's frame.
  const bool with_library = line.origin.where.has_value();
  Tally routes;
  for (const memory::Part& part : line.parts) {
    std::string route = places.route(part.operator_name,
                                     with_library && !part.forward ? part.library : std::nullopt);
    if (part.forward) route += " in the backward pass of " + places.position(*part.forward);
    routes.add(route, part.usage.bytes);
  }
  return std::move(routes).largest_first();
}

void write_parts(Page& page, const Places& places, const Line& line, std::size_t most,
                 std::size_t indent) {
  const std::vector<memory::Slice> routes = routes_of(places, line);
  for (const auto& [route, bytes] : std::span(routes).first(std::min(most, routes.size()))) {
    if (route.empty()) continue;
    const std::string size = routes.size() == 1 ? "" : format_bytes(bytes) + " ";
    page.clipped({{std::string(indent + 2, ' ')}, {size + route, Style::faint}});
  }
}

void write_lines(Page& page, const Places& places, std::span<const Line> lines, std::uint64_t total,
                 std::size_t most, std::size_t parts) {
  if (most == 0) return;
  // Counting one more line would take the row that showing it does.
  const auto shown =
      lines.first(lines.size() - 1 <= most ? lines.size() : std::min(most, lines.size()));
  std::size_t column = 0;
  for (const Line& line : shown) {
    const std::size_t width = character_count(printable(places.position(line.origin)));
    if (width <= max_position_column) column = std::max(column, width);
  }
  std::uint64_t rest = total;
  for (const Line& line : shown) {
    rest -= line.usage.bytes;
    const std::string start = amount(line.usage.bytes, total);
    const std::string source = line.origin.where ? line.origin.where->source : "";
    page.clipped(
        {{start},
         {fmt::format("{:{}}", printable(places.position(line.origin)), column), Style::strong},
         {"  " + source}});
    if (line.holder.state != Holder::State::unknown) {
      page.clipped({{std::string(start.size() + 2, ' ')}, {holder_words(line.holder)}});
    }
    // One line such as `trainer.train()` may hold nearly everything, and then needs breaking down.
    const bool dominant = line.usage.bytes > total / 2;
    write_parts(page, places, line, dominant || parts > 3 ? parts : std::min<std::size_t>(parts, 1),
                start.size());
  }
  if (shown.size() < lines.size()) {
    page.clipped({{amount(rest, total) + count_of(lines.size() - shown.size(), "other line")}});
  }
}

/// "; 20 MiB reserved in cuda".
std::string place_in_parent(const memory::PoolSummary& pool) {
  if (pool.parent.empty()) return "";
  return pool.reserve ? fmt::format("; up to {} reserved in {}",
                                    format_bytes(pool.reserve->peak_bytes), pool.parent)
                      : "; inside " + pool.parent;
}

/// `slices` come largest first. A row has room for few, unless `whole` lets it wrap.
void write_slices(Page& page, std::string_view title, std::span<const memory::Slice> slices,
                  bool whole) {
  std::string row;
  for (const auto& [name, bytes] : slices)
    row += fmt::format("{}{} {}", row.empty() ? "" : ", ", name, format_bytes(bytes));
  if (row.empty()) return;
  (page.*(whole ? &Page::whole : &Page::clipped))({{fmt::format("  by {}: {}", title, row)}});
}

/// Divides the peak by `field` of the labels, if they differ in it.
void write_shares(Page& page, const memory::PoolSummary& pool, std::string_view title,
                  std::string Label::* field) {
  Tally shares;
  for (const memory::Share& share : pool.shares) {
    if (share.at_peak.bytes == 0) continue;
    const std::string& name = share.label.*field;
    shares.add(name.empty() ? "unknown" : name, share.at_peak.bytes);
  }
  const std::vector<memory::Slice> slices = std::move(shares).largest_first();
  if (slices.size() > 1) write_slices(page, title, slices, false);
}

void write_make_up(Page& page, const memory::PoolSummary& pool, const PoolDetail& detail) {
  const bool everything = detail.parts == SIZE_MAX;
  const memory::MakeUp& make_up = pool.peak_make_up;
  const bool has_roles = std::ranges::any_of(make_up.roles, [](const memory::Slice& role) {
    return role.name != name_of(Role::other) && role.name != name_of(Role::vendor_modules);
  });
  if (has_roles) write_slices(page, "role", make_up.roles, true);
  if (detail.parts > 1) write_slices(page, "module", make_up.modules, everything);
  write_slices(page, "label", make_up.owners, everything);
  write_shares(page, pool, "owner", &Label::owner);
  write_shares(page, pool, "space", &Label::space);
  if (everything) write_shares(page, pool, "pages", &Label::pages);
}

void write_steps(Page& page, const memory::PoolSummary& pool, const PoolDetail& detail) {
  const auto write = [&](std::string_view title, const memory::StepUsage& step) {
    page.clipped({{fmt::format("  {}step {}: from {} to {}, {:.0f}% fluctuation", title, step.step,
                               format_bytes(step.min_bytes), format_bytes(step.max_bytes),
                               100 * step.fluctuation())}});
  };
  if (detail.parts == SIZE_MAX) {
    for (const memory::StepUsage& step : pool.steps) write("", step);
  } else if (detail.parts > 1 && pool.widest_step && pool.widest_step->fluctuation() != 0) {
    write("widest is ", *pool.widest_step);
  }
}

/// "+1 MiB".
std::string signed_bytes(std::int64_t change) {
  const auto bytes = static_cast<std::uint64_t>(change);
  return (change < 0 ? "-" : "+") + format_bytes(change < 0 ? 0 - bytes : bytes);
}

std::string end_words(const memory::ProcessSummary& process) {
  if (process.ends_with_step) return fmt::format("live after step {}", *process.ends_with_step);
  if (process.paused) return "live when recording stopped";
  if (is_snapshot(process.info)) return "live when it was taken";
  if (process.info.ending == trace::Ending::running) return "live now";
  return process.info.ending == trace::Ending::killed ? "live when killed" : "live at the end";
}

std::string signal_name(int number) {
  constexpr std::array names{"HUP",  "INT",  "QUIT", "ILL",  "TRAP", "ABRT", "BUS", "FPE",
                             "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM"};
  const auto index = static_cast<std::size_t>(number) - 1;
  return index < names.size() ? fmt::format("SIG{}", names.at(index))
                              : fmt::format("signal {}", number);
}

}  // namespace

std::string seconds(std::uint64_t nanoseconds) {
  return fmt::format("{:.2f} s", static_cast<double>(nanoseconds) / 1e9);
}

std::string pool_label(std::string_view name, std::int32_t device) {
  return device == 0 ? std::string(name) : fmt::format("{}:{}", name, device);
}

bool is_snapshot(const trace::ProcessInfo& process) {
  return process.imported && process.pid == 0 && process.ending == trace::Ending::running;
}

std::string ending_words(const memory::ProcessSummary& process) {
  switch (process.info.ending) {
    case trace::Ending::running:
      return "is running";
    case trace::Ending::exec:
      return "called exec";
    case trace::Ending::killed:
      return process.signal ? "was killed by " + signal_name(*process.signal)
                            : "was ended by a signal";
    case trace::Ending::exit:
      break;
  }
  const std::int32_t status = process.info.exit_status.value_or(0);
  return status == 0 ? "exited" : fmt::format("exited with status {}", status);
}

void write_pool(Page& page, const Places& places, const memory::ProcessSummary& process,
                const memory::PoolSummary& pool, const PoolDetail& detail) {
  const std::string name = pool_label(pool.name, pool.device);
  if (detail.peak_lines == 0) {
    page.clipped({{name + " peak: ", Style::strong},
                  {fmt::format("{}; {}: {}{}", describe(pool.peak), end_words(process),
                               describe(pool.at_end.live), place_in_parent(pool))}});
    return;
  }
  page.clipped(
      {{fmt::format("{} peak: {}", name, format_bytes(pool.peak.bytes)), Style::strong},
       {fmt::format(" in {} at {}; {} in all", count_of(pool.peak.blocks, "block"),
                    seconds(pool.peak_time), count_of(pool.at_end.allocations, "allocation"))},
       {place_in_parent(pool)}});
  write_make_up(page, pool, detail);
  write_lines(page, places, pool.peak_lines, pool.peak.bytes, detail.peak_lines, detail.parts);
  write_steps(page, pool, detail);
  const bool unchanged =
      std::ranges::equal(pool.peak_lines, pool.live_lines, [&](const Line& a, const Line& b) {
        return a.usage == b.usage && b.holder.state == Holder::State::unknown &&
               a.parts.size() == b.parts.size() &&
               places.position(a.origin) == places.position(b.origin);
      });
  page.clipped({{fmt::format("{} {}: ", name, end_words(process)), Style::strong},
                {describe(pool.at_end.live) +
                 (unchanged && !pool.live_lines.empty() ? ", from the same lines" : "")}});
  write_lines(page, places, pool.live_lines, pool.at_end.live.bytes,
              unchanged ? 0 : detail.live_lines, detail.parts);
  if (pool.left_by_libraries && pool.left_by_libraries->blocks != 0) {
    page.clipped({{fmt::format(
        "  libraries {} {}{}, not counted as leaks", pool.name == "host" ? "left" : "kept",
        describe(*pool.left_by_libraries), pool.name == "host" ? " unreachable" : "")}});
  }
}

void write_resident(Page& page, const memory::ProcessSummary& process,
                    std::optional<std::uint64_t> limit) {
  if (!process.highest_resident) return;
  const memory::ResidentAccount& account = *process.highest_resident;
  const std::uint64_t anonymous = account.total - std::min(account.total, account.file_backed);
  const std::string rest =
      account.recorded > anonymous
          ? fmt::format("{} touched of {} recorded", format_bytes(anonymous),
                        format_bytes(account.recorded))
          : fmt::format("{} recorded, {} unexplained", format_bytes(account.recorded),
                        format_bytes(account.unexplained()));
  page.whole({{"resident peak: ", Style::strong},
              {fmt::format("{}{} at {}: {} files, {}", format_bytes(account.total),
                           limit ? fmt::format(" of a {} limit", format_bytes(*limit)) : "",
                           seconds(account.time), format_bytes(account.file_backed), rest)}});
}

void write_timeline(Page& page, const memory::ProcessSummary& process, std::size_t most) {
  std::vector<std::string> rows;
  if (process.steps != 0)
    rows.push_back(count_of(process.steps, process.step_source == trace::StepSource::optimizer
                                               ? "optimizer step"
                                               : "step"));
  for (const memory::RangeSummary& range : process.ranges) {
    rows.push_back(fmt::format(
        "range {}: {}, {}, {}{}{}", range.name, count_of(range.count, "time"),
        seconds(range.total_time), signed_bytes(range.net_bytes),
        range.net_device_bytes == 0 ? "" : ", on devices " + signed_bytes(range.net_device_bytes),
        range.unfinished == 0 ? "" : fmt::format("; {} unfinished", range.unfinished)));
  }
  for (const memory::MarkSummary& mark : process.marks) {
    rows.push_back(fmt::format(
        "mark {}: {}, last at {} with {} live{}", mark.name, count_of(mark.count, "time"),
        seconds(mark.last_time), format_bytes(mark.last_live_bytes),
        mark.last_device_bytes == 0 ? "" : ", on devices " + format_bytes(mark.last_device_bytes)));
  }
  if (rows.size() - 1 > most && !rows.empty()) {
    const std::size_t left_out = rows.size() - most;
    rows.resize(most);
    rows.push_back(fmt::format("{} more rows of steps, ranges and marks", left_out));
  }
  for (const std::string& row : rows) page.clipped({{row}});
}

}  // namespace accelscope::report
