#include "memory/out_of_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "memory/lines.h"
#include "memory/make_up.h"
#include "memory/verdict.h"

namespace accelscope::memory {
namespace {

using symbols::Origins;

constexpr std::size_t most_lines = 10;

/// The failures from one call of the user's that ended alike.
struct Cause {
  const Pool* pool;
  StackId stack;
  const Shortage* last;
  Severity severity;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t time() const { return last->scene ? last->scene->time : 0; }
};

Severity severity_of(const Shortage& shortage, const Pool& pool,
                     const trace::ProcessInfo& process) {
  if (shortage.retried == shortage.count) return Severity::note;
  const bool died = process.ending == trace::Ending::killed || process.exit_status.value_or(0) != 0;
  const bool went_on = shortage.retried + shortage.outlived == shortage.count ||
                       (!died && (shortage.followed || pool.info.name == "host"));
  return went_on ? Severity::warning : Severity::error;
}

/// In the order that they occurred.
std::vector<Cause> find_causes(Pools pools, const trace::ProcessInfo& process,
                               const Origins& origins) {
  std::vector<Cause> causes;
  for (const Pool* pool : pools) {
    std::map<std::pair<Origins::CallKey, Severity>, std::size_t> rows;
    for (const auto& [stack, shortage] : pool->shortages) {
      if (shortage.count == 0) continue;
      Cause cause{pool, stack, &shortage, severity_of(shortage, *pool, process)};
      const auto [entry, added] =
          rows.try_emplace({origins.call_key(stack), cause.severity}, causes.size());
      if (added) causes.push_back(cause);
      Cause& known = causes[entry->second];
      cause.count = known.count += shortage.count;
      if (cause.time() > known.time()) known = cause;
    }
  }
  std::ranges::stable_sort(causes, {}, &Cause::time);
  return causes;
}

class Accountant {
 public:
  Accountant(const Ledger& ledger, std::optional<std::uint64_t> host_capacity,
             const Origins& origins, std::span<const Finding> findings)
      : ledger_(ledger), host_capacity_(host_capacity), origins_(origins), findings_(findings) {}

  [[nodiscard]] std::shared_ptr<const Account> account_of(const Scene& scene) const {
    Account account{.pool = scene.pool->info.name,
                    .time = scene.time,
                    .live = scene.live,
                    .reserved = scene.reserved,
                    .largest_gap = scene.largest_gap,
                    .lines = group_by_line(scene.sites, origins_),
                    .largest = describe(scene.largest),
                    .newest = describe(scene.newest),
                    .pins = pins_of(scene)};
    if (scene.pool->info.host_memory) account.total = host_capacity_;
    if (scene.resident) account.unexplained = scene.resident->unexplained();
    if (scene.device) {
      account.total = scene.device->total;
      account.unexplained = scene.device->unexplained();
    }
    account.make_up = make_up(scene.portions, account.slack(), *scene.pool,
                              ledger_.searches().module_names(), origins_);
    judge(account, scene, findings_);
    account.lines.resize(std::min(most_lines, account.lines.size()));
    for (Line& line : account.lines) line.holder = holder_of(line, scene);
    return std::make_shared<const Account>(std::move(account));
  }

 private:
  [[nodiscard]] std::vector<Account::Block> describe(std::span<const Scene::Block> blocks) const {
    std::vector<Account::Block> rows;
    rows.reserve(blocks.size());
    for (const auto& [stack, bytes] : blocks) rows.push_back({bytes, origins_.describe(stack)});
    return rows;
  }

  [[nodiscard]] Holder holder_of(const Line& line, const Scene& scene) const {
    const trace::Catalog& catalog = origins_.catalog();
    if (scene.holders) return scene.holders->at_last_snapshot(line.stacks, catalog);
    // An earlier search must have seen a fair part of the blocks to speak for them.
    return scene.pool->holders.of_most(line.stacks, line.usage.blocks / 10 + 1, catalog);
  }

  [[nodiscard]] std::vector<Account::Pin> pins_of(const Scene& scene) const {
    std::vector<SiteUsage> sites;
    sites.reserve(scene.pins.size());
    for (const auto& [stack, pin] : scene.pins) sites.push_back({stack, pin.usage});
    std::vector<Account::Pin> pins;
    for (Line& line : group_by_line(sites, origins_)) {
      std::uint64_t pinned = 0;
      for (const StackId stack : line.stacks) pinned += scene.pins.at(stack).pinned_bytes;
      pins.push_back({std::move(line), pinned});
    }
    std::ranges::stable_sort(pins, std::greater(), &Account::Pin::pinned_bytes);
    pins.resize(std::min(most_lines, pins.size()));
    for (Account::Pin& pin : pins) pin.line.holder = holder_of(pin.line, scene);
    return pins;
  }

  const Ledger& ledger_;
  std::optional<std::uint64_t> host_capacity_;
  const Origins& origins_;
  std::span<const Finding> findings_;
};

std::string request_words(std::uint64_t bytes) {
  return bytes == 0 ? "memory" : format_bytes(bytes);
}

Finding describe(const Cause& cause, const Accountant& accountant, const Origins& origins) {
  Shortage shown = *cause.last;
  Finding finding{.kind = FindingKind::out_of_memory,
                  .severity = cause.severity,
                  .help = cause.severity == Severity::note
                              ? "memory is nearly full, and each retry costs time"
                              : "the pool's peak shows which lines hold the memory",
                  .count = cause.count,
                  .pool = cause.pool->info.name,
                  .device = cause.pool->info.device,
                  .origin = origins.describe(cause.stack)};
  std::string place;
  if (const auto& scene = shown.scene) {
    finding.account = accountant.account_of(*scene);
    finding.help = finding.account->advice;
    shown.bytes = scene->request;
    shown.live = scene->live;
    shown.reserved = scene->reserved;
    if (scene->pool != cause.pool) place = " in " + scene->pool->info.name;
  }
  constexpr std::array outcomes{"", "; the program went on", "; a later try succeeded"};
  finding.message = fmt::format(
      "could not allocate {} with {} live{}{}{}", request_words(shown.bytes),
      format_bytes(shown.live.bytes),
      shown.reserved ? fmt::format(" of {} reserved", format_bytes(*shown.reserved)) : "", place,
      outcomes.at(static_cast<std::size_t>(cause.severity)));
  if (shown.bytes != 0) finding.bytes = shown.bytes;
  return finding;
}

/// It is put at the line that pins most, which is the one to change.
Finding describe_fragmentation(const Finding& failure) {
  const Account& account = *failure.account;
  Finding finding{.kind = FindingKind::fragmentation,
                  .severity = failure.severity,
                  .message = account.reason,
                  .help = account.advice,
                  .count = failure.count,
                  .bytes = account.slack(),
                  .pool = account.pool,
                  .device = failure.device,
                  .origin = failure.origin,
                  .account = failure.account};
  if (account.pins.empty()) return finding;
  finding.origin = account.pins.front().line.origin;
  finding.holder = account.pins.front().line.holder;
  finding.related.push_back({"failed", failure.origin});
  return finding;
}

/// One for each pool, from its worst and then its last failure.
void add_fragmentation(std::vector<Finding>& findings) {
  std::map<std::pair<std::string, std::int32_t>, Finding> by_pool;
  for (const Finding& failure : findings) {
    if (!failure.account || failure.account->verdict != Verdict::fragmentation) continue;
    const auto [entry, added] = by_pool.try_emplace({failure.account->pool, failure.device});
    if (added || failure.severity <= entry->second.severity)
      entry->second = describe_fragmentation(failure);
  }
  for (auto& [pool, finding] : by_pool) findings.push_back(std::move(finding));
}

/// Programs ask for more than there is to find out how much there is, so this accuses no one.
void note_survived(const Cause& cause, std::uint64_t count, const Origins& origins,
                   std::vector<std::string>& notes) {
  const Frame where = origins.describe(cause.stack, false).where.value_or(Frame{});
  notes.push_back(fmt::format(
      "{} failed and the program went on, one of {}{}", count_of(count, "host allocation"),
      format_bytes(cause.last->bytes),
      where.line == 0 ? "" : fmt::format(" at {}:{}", base_name(where.file), where.line)));
}

std::optional<Finding> describe_kill(const Ledger& ledger, Pools pools,
                                     const Accountant& accountant) {
  const Pool* fullest = nullptr;
  const auto weight = [](const Pool* pool) { return pool->ledger.now().live.bytes; };
  for (const Pool* pool : pools) {
    if (pool->info.host_memory && (fullest == nullptr || weight(pool) > weight(fullest)))
      fullest = pool;
  }
  const auto& resident = ledger.last_resident();
  Finding finding{.kind = FindingKind::out_of_memory,
                  .severity = Severity::error,
                  .message = "the kernel killed the process for want of memory",
                  .help = "record host memory to see what filled it",
                  .count = 1,
                  .pool = fullest != nullptr ? fullest->info.name : "host"};
  if (resident) finding.message += fmt::format(", at {} resident", format_bytes(resident->total));
  if (fullest == nullptr) return finding;
  Scene scene = take_scene(*fullest, pools);
  scene.resident = resident;
  scene.time = ledger.last_time();
  finding.account = accountant.account_of(scene);
  finding.help = finding.account->advice;
  if (!scene.newest.empty()) finding.origin = finding.account->newest.front().origin;
  return finding;
}

}  // namespace

void drop_forecasts(const Finding& failure, std::span<Finding> findings) {
  const std::string& pool = failure.account ? failure.account->pool : failure.pool;
  for (Finding& each : findings) {
    if (each.growth && each.pool == pool && each.device == failure.device)
      each.growth->steps_left.reset();
  }
}

void add_out_of_memory(const Ledger& ledger, std::optional<std::uint64_t> host_capacity,
                       const Origins& origins, ProcessSummary& summary) {
  const std::vector<const Pool*> pools = ledger.pools();
  const Accountant accountant(ledger, host_capacity, origins, summary.findings);
  const std::vector<Cause> causes = find_causes(pools, summary.info, origins);
  std::vector<Finding> found;
  const Cause* survived = nullptr;
  std::uint64_t survived_count = 0;
  for (const Cause& cause : causes) {
    if (cause.pool->info.name == "host" && cause.severity != Severity::error) {
      survived = &cause;
      survived_count += cause.count;
    } else {
      found.push_back(describe(cause, accountant, origins));
    }
  }
  if (survived != nullptr) note_survived(*survived, survived_count, origins, summary.info.notes);
  add_fragmentation(found);
  for (Finding& finding : found) finding.pid = summary.info.pid;
  if (summary.info.ending == trace::Ending::killed)
    summary.kill = describe_kill(ledger, pools, accountant);

  for (const Finding& failure : found) {
    if (failure.severity == Severity::error) drop_forecasts(failure, summary.findings);
  }

  // A failure's verdict names the growth behind it, so it goes first.
  const auto growth = std::ranges::find(summary.findings, FindingKind::growth, &Finding::kind);
  summary.findings.insert(growth, std::make_move_iterator(found.begin()),
                          std::make_move_iterator(found.end()));
}

}  // namespace accelscope::memory
