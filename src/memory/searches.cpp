#include "memory/searches.h"

namespace accelscope::memory {
namespace {

using trace::EventKind;

/// A tensor lies in a segment too, but says nothing about that.
template <class Visit>
void visit_innermost(std::span<Pool* const> pools, Address address, Visit visit) {
  for (const bool children : {true, false}) {
    bool found = false;
    for (Pool* pool : pools) {
      const bool is_child =
          !pool->info.parent.empty() || !(pool->info.host_memory || pool->info.is_drivers());
      const PlacedBlock* block =
          is_child == children ? pool->ledger.table().containing(address) : nullptr;
      if (block == nullptr || !block->block.is_live()) continue;
      visit(*pool, *block);
      found = true;
    }
    if (found) return;
  }
}

}  // namespace

void Searches::add(std::span<Pool* const> pools, const trace::Event& event) {
  const auto text = static_cast<StringId>(event.value);
  const auto tag = [&](const Tag& known) {
    visit_innermost(pools, event.address, [&](Pool& pool, const PlacedBlock& block) {
      pool.ledger.add_tag(block.address, known);
    });
  };
  switch (event.kind) {
    case EventKind::search_begin:
      reason_ = static_cast<trace::SearchReason>(event.value);
      break;
    case EventKind::search_end: {
      const auto end = static_cast<trace::SearchEnd>(event.value);
      for (Pool* pool : pools) pool->holders.end_search(pool->ledger, reason_, end);
      if (end != trace::SearchEnd::out_of_time) break;
      cut_short_ = cut_short_ || reason_ != trace::SearchReason::survey;
      snapshot_cut_short_ = snapshot_cut_short_ || reason_ >= trace::SearchReason::out_of_memory;
      break;
    }
    case EventKind::held:
      visit_innermost(pools, event.address,
                      [&](Pool& pool, const PlacedBlock& block) { pool.holders.add(block, text); });
      break;
    case EventKind::role:
      if (event.value < role_names.size()) tag({.role = static_cast<Role>(event.value)});
      break;
    case EventKind::in_module:
      // What starts further in is one tensor of many, as in a checkpoint that is mapped whole.
      visit_innermost(pools, event.address, [&](Pool& pool, const PlacedBlock& block) {
        if (block.address == event.address) pool.ledger.add_tag(block.address, {.module = text});
      });
      break;
    case EventKind::owner:
      tag({.owner = text});
      break;
    default:
      module_names_[event.address] = text;
  }
}

}  // namespace accelscope::memory
