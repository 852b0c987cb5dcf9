#include "memory/holders.h"

#include <algorithm>
#include <utility>

namespace accelscope::memory {

void Holders::add(const PlacedBlock& block, StringId path) {
  if (seen_.insert(block.address).second) found_[{block.block.site, path}] += {1, block.block.size};
}

void Holders::end_search(const PoolLedger& ledger, trace::SearchReason reason,
                         trace::SearchEnd end) {
  std::map<std::uint32_t, std::pair<Verdict, Usage>> sites;
  for (const auto& [key, usage] : std::exchange(found_, {})) {
    auto& [best, all] = sites[key.first];
    if (usage.bytes > best.usage.bytes) best = {key.second, usage};
    all += usage;
  }
  seen_ = {};

  std::vector<std::pair<StackId, Verdict>> verdicts;
  for (std::uint32_t site = 0; site < ledger.site_count(); ++site) {
    const Usage& live = ledger.live_at(site);
    if (live.bytes == 0) continue;
    const auto found = sites.find(site);
    // A variable that has the newest block is not what holds all the others.
    if (found != sites.end() && found->second.second.bytes >= live.bytes / 3) {
      verdicts.emplace_back(ledger.stack_of(site),
                            Verdict{found->second.first.path, found->second.second});
    } else if (end == trace::SearchEnd::whole) {
      verdicts.emplace_back(ledger.stack_of(site), Verdict{StringId::none, live});
    }
  }
  // Sites come nearly in the order of their stacks, so the hint is nearly always right.
  auto hint = largest_.begin();
  for (const auto& [stack, verdict] : verdicts) {
    hint = largest_.try_emplace(hint, stack);
    if (verdict.usage.bytes >= hint->second.usage.bytes) hint->second = verdict;
    ++hint;
  }
  if (reason >= trace::SearchReason::out_of_memory) snapshot_ = {verdicts.begin(), verdicts.end()};
}

Holder Holders::weigh(const Verdicts& verdicts, std::span<const StackId> stacks,
                      std::uint64_t least_blocks, const trace::Catalog& catalog) {
  // By text, since the recorder may give one text two numbers.
  std::map<std::string_view, Usage> by_path;
  for (const StackId stack : stacks) {
    const auto verdict = verdicts.find(stack);
    if (verdict != verdicts.end())
      by_path[catalog.text(verdict->second.path)] += verdict->second.usage;
  }
  const auto best =
      std::ranges::max_element(by_path, {}, [](const auto& each) { return each.second.bytes; });
  if (best == by_path.end() || best->second.blocks < least_blocks) return {};
  const std::string_view path = best->first;
  if (path.empty()) return {Holder::State::unreferenced};
  return {path.starts_with(trace::garbage_path) ? Holder::State::garbage : Holder::State::found,
          std::string(path)};
}

Holder Holders::of_most(std::span<const StackId> stacks, std::uint64_t least_blocks,
                        const trace::Catalog& catalog) const {
  return weigh(largest_, stacks, least_blocks, catalog);
}

Holder Holders::at_last_snapshot(std::span<const StackId> stacks,
                                 const trace::Catalog& catalog) const {
  return weigh(snapshot_, stacks, 1, catalog);
}

}  // namespace accelscope::memory
