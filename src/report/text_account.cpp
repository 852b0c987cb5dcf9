#include "report/text_account.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/role.h"
#include "base/text.h"
#include "memory/account.h"
#include "report/text_findings.h"

namespace accelscope::report {
namespace {

using memory::Account;

template <class Item>
std::span<const Item> first(const std::vector<Item>& items, std::size_t most) {
  return std::span(items).first(std::min(most, items.size()));
}

template <class Item, class Words>
void write_list(Page& page, std::string_view title, const std::vector<Item>& items, bool everything,
                std::size_t most, Words words) {
  std::string text;
  for (const Item& item : first(items, everything ? SIZE_MAX : most))
    text += (text.empty() ? fmt::format("  {}: ", title) : ", ") + words(item);
  if (text.empty()) return;
  everything ? page.whole({{text}}) : page.clipped({{text}});
}

void write_blocks(Page& page, const Places& places, std::string_view title,
                  const std::vector<Account::Block>& blocks, bool everything) {
  write_list(page, title, blocks, everything, 2, [&](const Account::Block& block) {
    return fmt::format("{} at {}", format_bytes(block.bytes), places.position(block.origin));
  });
}

void write_make_up(Page& page, const memory::MakeUp& make_up, bool everything) {
  const auto words = [](const memory::Slice& slice) {
    return slice.name + " " + format_bytes(slice.bytes);
  };
  if (make_up.roles.size() != 1 || make_up.roles[0].name != name_of(Role::other))
    write_list(page, "by role", make_up.roles, everything, 4, words);
  if (!everything) return;
  write_list(page, "by module", make_up.modules, true, 0, words);
  write_list(page, "by label", make_up.owners, true, 0, words);
}

void write_line(Page& page, const Places& places, const memory::Line& line,
                const std::string& effect) {
  const std::string holder = holder_words(line.holder);
  page.clipped({{fmt::format("  {:>10} in {} at ", format_bytes(line.usage.bytes),
                             count_of(line.usage.blocks, "block"))},
                {places.position(line.origin), Style::strong},
                {effect + (holder.empty() ? "" : ", " + holder)}});
}

void write_pins(Page& page, const Places& places, const Account& account, std::size_t most) {
  for (const auto& [line, pinned_bytes] : first(account.pins, most))
    write_line(page, places, line, ", pinning " + format_bytes(pinned_bytes));
}

void write_contents(Page& page, const Places& places, const Account& account, bool everything) {
  write_make_up(page, account.make_up, everything);
  if (account.verdict == memory::Verdict::fragmentation && !account.pins.empty() && !everything) {
    write_pins(page, places, account, 3);
  } else {
    for (const memory::Line& line : first(account.lines, everything ? SIZE_MAX : 3))
      write_line(page, places, line, "");
  }
  write_blocks(page, places, "largest", account.largest, everything);
  write_blocks(page, places, "newest", account.newest, everything);
  const std::uint64_t unexplained = account.unexplained.value_or(0);
  const bool matters = everything || unexplained > account.total.value_or(0) / 10;
  if (unexplained != 0 && matters && account.verdict != memory::Verdict::unexplained)
    page.clipped(
        {{fmt::format("  {} more was in use, in no recorded block", format_bytes(unexplained))}});
}

}  // namespace

void write_account(Page& page, const Places& places, const Finding& finding, bool everything) {
  if (!finding.account) return;
  const Account& account = *finding.account;
  if (finding.kind == FindingKind::fragmentation) {
    write_pins(page, places, account, everything ? SIZE_MAX : 1);
    return;
  }
  constexpr std::array titles{"a true peak", "growth", "fragmentation", "unexplained memory"};
  page.whole({{fmt::format("  verdict: {}: ", titles.at(static_cast<std::size_t>(account.verdict))),
               Style::strong},
              {account.reason}});
  if (everything || finding.severity == Severity::error)
    write_contents(page, places, account, everything);
}

void write_last_moment(Page& page, const Places& places, const memory::ProcessSummary& process,
                       bool everything) {
  if (!process.kill || !process.kill->account || process.kill->account->newest.empty()) return;
  if (std::ranges::count(process.findings, process.kill->account, &Finding::account) != 0) return;
  const Account& account = *process.kill->account;
  if (everything) {
    page.clipped({{fmt::format("{} at its last event:", account.pool)}});
    write_contents(page, places, account, true);
    return;
  }
  const Account::Block& newest = account.newest.front();
  page.clipped({{fmt::format("{} newest: {} at {}", account.pool, format_bytes(newest.bytes),
                             places.position(newest.origin))}});
}

}  // namespace accelscope::report
