#include "backends/pytorch/quiet_operators.h"

#include <algorithm>
#include <utility>

#include "record/unwind_rule.h"

namespace accelscope::pytorch {
namespace {

/// By then the announcements have cost about as much as finding a function's symbol does.
constexpr std::uint32_t quiet_after = 256;

constexpr unsigned dispatcher_bits = 11;
using Dispatchers = std::array<Dispatcher, std::size_t{1} << dispatcher_bits>;

/// In pages that a fork wipes, as it does the frames.
constinit std::atomic<Dispatchers*> dispatchers{nullptr};

/// Null if there is no room for it.
Dispatcher* dispatcher_at(std::uintptr_t site) {
  Dispatchers* table = record::map_once(dispatchers, record::map_process_pages);
  constexpr std::size_t most_tries = 8;
  const std::size_t home = site * record::golden_ratio >> (64 - dispatcher_bits);
  for (std::size_t slot = home; table != nullptr && slot != home + most_tries; ++slot) {
    Dispatcher& each = (*table)[slot % table->size()];
    std::uintptr_t found = each.site.load(std::memory_order_relaxed);
    if (found == site || (found == 0 && each.site.compare_exchange_strong(found, site))) {
      return &each;
    }
  }
  return nullptr;
}

/// Whether `symbol` is `at::_ops::NAME::call`, where NAME is the operator's with its overload's.
/// Any other place, such as the boxed call, may serve many operators.
bool is_function_of(std::string_view symbol, std::string_view name) {
  constexpr std::string_view scope = "_ZN2at4_ops";
  constexpr std::string_view library = "aten::";
  if (!symbol.starts_with(scope) || !name.starts_with(library)) return false;
  name.remove_prefix(library.size());
  std::size_t length = 0;
  const char* own = std::from_chars(symbol.begin() + scope.size(), symbol.end(), length).ptr;
  symbol = {own, symbol.end()};
  if (!symbol.starts_with(name) || length > symbol.size()) return false;
  symbol.remove_prefix(length);
  return symbol.starts_with("4callE");
}

void try_to_quieten(Dispatcher& dispatcher, const char* name) {
  using Cfa = record::UnwindRule::Cfa;
  const std::uintptr_t call = dispatcher.site - 1;
  const auto object = record::LoadedObject::containing(call);
  if (!object || !is_function_of(object->function_at(call), name)) return;
  const record::UnwindRule rule = record::find_unwind_rule(object->segment(PT_GNU_EH_FRAME), call);
  if (rule.cfa != Cfa::from_sp && rule.cfa != Cfa::from_fp) return;
  dispatcher.name = name;  // The schema's, which lasts for an operator that is built in.
  dispatcher.only_allocates = only_allocates(name);
  dispatcher.from_fp = rule.cfa == Cfa::from_fp;
  dispatcher.return_offset = rule.cfa_offset + rule.return_offset;
  dispatcher.is_quiet.store(true, std::memory_order_release);
}

}  // namespace

bool only_allocates(std::string_view name) {
  return name.starts_with("aten::empty") || name.starts_with("aten::new_empty") ||
         name.starts_with("aten::resize_");
}

bool QuietOperators::enter(const record::CallSite& site) {
  Dispatcher* dispatcher = dispatcher_at(site.pc);
  asking_ = nullptr;
  if (dispatcher == nullptr) return false;
  if (!dispatcher->is_quiet.load(std::memory_order_acquire)) {
    if (dispatcher->announcements.load(std::memory_order_relaxed) < quiet_after)
      asking_ = dispatcher;
    return false;
  }
  // Its tensors are made further down, and that must be within reach too.
  if (!stack_.contains(site.sp) || stack_.end() - site.sp > record::OwnStack::reach / 4)
    return false;
  const auto* slot = reinterpret_cast<const std::uintptr_t*>(
      (dispatcher->from_fp ? site.fp : site.sp) + dispatcher->return_offset);
  while (depth_ != 0 && (calls_[depth_ - 1].slot <= slot ||
                         *calls_[depth_ - 1].slot != calls_[depth_ - 1].return_address)) {
    --depth_;
  }
  if (depth_ == calls_.size()) return false;
  calls_[depth_++] = {slot, *slot, dispatcher};
  return true;
}

void QuietOperators::count_announcement(const char* name) {
  Dispatcher& dispatcher = *std::exchange(asking_, nullptr);
  if (dispatcher.announcements.fetch_add(1) + 1 == quiet_after) try_to_quieten(dispatcher, name);
}

/// A return address outlasts its call until something else is written there.
[[gnu::always_inline]] inline FrameId QuietOperators::name_if_running(
    std::size_t index, record::Recording& recording, const record::CallSite& site) {
  const Call& call = calls_[index];
  Dispatcher& dispatcher = *call.dispatcher;
  if (record::address_of(call.slot) < site.sp || *call.slot != call.return_address ||
      !dispatcher.is_quiet.load(std::memory_order_relaxed) ||
      !recording.returns_through(site, call.slot)) [[unlikely]] {
    std::shift_left(calls_.begin() + index, calls_.begin() + depth_--, 1);
    return FrameId::none;
  }
  FrameId frame = dispatcher.frame.load(std::memory_order_acquire);
  if (frame == FrameId::none) [[unlikely]] {
    frame = record::Recording::definitions().operator_frame(dispatcher.name);
    dispatcher.frame.store(frame, std::memory_order_release);
  }
  return frame;
}

FrameId QuietOperators::innermost(record::Recording& recording, const record::CallSite& site,
                                  std::uintptr_t end) {
  if (depth_ == 0 || !stack_.contains(site.sp)) return FrameId::none;
  for (std::size_t count = depth_; count != 0; --count) {
    const std::size_t index = count - 1;
    if (record::address_of(calls_[index].slot) >= end) break;
    if (calls_[index].dispatcher->only_allocates) continue;
    if (const FrameId frame = name_if_running(index, recording, site); frame != FrameId::none)
      return frame;
  }
  return FrameId::none;
}

FrameId QuietOperators::outermost(record::Recording& recording, const record::CallSite& site,
                                  std::uintptr_t begin) {
  if (!stack_.contains(site.sp)) return FrameId::none;
  while (depth_ != 0 && record::address_of(calls_[0].slot) > begin) {
    const std::size_t before = depth_;
    const FrameId frame = name_if_running(0, recording, site);
    if (depth_ == before) return frame;
  }
  return FrameId::none;
}

}  // namespace accelscope::pytorch
