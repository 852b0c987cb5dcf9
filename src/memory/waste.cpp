#include "memory/waste.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace accelscope::memory {
namespace {

using trace::Event;
using trace::EventKind;

/// A smaller part of the peak is not worth a reader's time.
constexpr std::uint64_t least_share = 100;

/// Only a damaged trace has more. It keeps sums from overflowing.
constexpr std::uint64_t largest_tensor = std::uint64_t{1} << 42U;

struct Wording {
  FindingKind kind;
  const char* before_count;
  const char* after_count;
  const char* remedy;
  const char* until_role;
  const char* help;
};

/// By `Stretch`.
constexpr std::array<Wording, stretch_kinds> wordings{{
    {FindingKind::early_allocation, "is allocated", "before its first use", "allocating later",
     "first used", "create it just before the line that first uses it"},
    {FindingKind::late_free, "stays for", "after its last use", "freeing sooner", "released",
     "`del` it after its last use, or let it go out of scope there"},
    {FindingKind::idle_memory, "lies idle for", "between two uses", "giving it up meanwhile",
     "next used", "bring the two uses together, recompute it, or move it elsewhere in between"},
}};

}  // namespace

Waste::Waste(const trace::ProcessInfo& process, const symbols::Origins* origins)
    : origins_(origins), exited_(process.ending == trace::Ending::exit) {
  const bool has_uses = std::ranges::any_of(process.components, [](const trace::Component& each) {
    return each.name == trace::uses_component;
  });
  if (!has_uses || origins == nullptr) return;
  for (const trace::PoolInfo& info : process.pools) {
    if (info.name.starts_with("torch.")) pools_[info.id].info = info;
  }
}

void Waste::apply(std::span<const Event> events) {
  if (pools_.empty()) return;
  for (const Event& event : events) {
    if (!ended_) apply(event);
  }
}

void Waste::apply(const Event& event) {
  const auto named = pools_.find(event.pool);
  Tensors* const pool = named == pools_.end() ? nullptr : &named->second;
  switch (event.kind) {
    case EventKind::allocate:
    case EventKind::map:
      if (pool != nullptr) allocate(*pool, event);
      break;
    case EventKind::free:
    case EventKind::release:
      if (pool != nullptr) release(*pool, event.address, 1, event.stack);
      break;
    case EventKind::unmap:
      for (auto& [id, each] : pools_) {
        if (each.info.host_memory) release(each, event.address, event.value, event.stack);
      }
      break;
    case EventKind::operator_begin:
      end_operator(event.thread);
      running_[event.thread] = {.number = ++operators_, .stack = event.stack};
      break;
    case EventKind::operator_end:
      end_operator(event.thread);
      break;
    case EventKind::use:
      if (const auto user = running_.find(event.thread); user != running_.end()) {
        for (auto& [id, each] : pools_) use(each, user->second, event.address);
      }
      break;
    case EventKind::compiled_code:
      compiled_ = true;
      break;
    case EventKind::pause:
    case EventKind::resume:
      forget_all(false);
      break;
    case EventKind::teardown:
      forget_all(true);
      ended_ = true;
      break;
    default:
      break;
  }
}

void Waste::adopt(PoolId id, const PoolLedger& ledger) {
  const auto named = pools_.find(id);
  if (named == pools_.end() || ended_) return;
  Tensors& pool = named->second;
  for (const auto& [address, block] : ledger.table().live_blocks()) {
    const StackId stack = ledger.stack_of(block);
    // A user that never ends keeps it out of every stretch.
    const Tensor& tensor = pool.live[address] = {.size = std::min(block.size, largest_tensor),
                                                 .birth = ++pool.allocations,
                                                 .allocated = stack,
                                                 .source = &pool.sources[origins_->key(stack)],
                                                 .users = 1};
    pool.bytes += tensor.size;
  }
  pool.levels.add(pool.bytes);
}

void Waste::finish() { forget_all(exited_); }

void Waste::allocate(Tensors& pool, const Event& event) {
  const std::uint64_t size = std::min(event.value, largest_tensor);
  if (size == 0) return;
  release(pool, event.address, size, StackId::none);
  Tensor& tensor = pool.live[event.address] = {.size = size,
                                               .birth = ++pool.allocations,
                                               .allocated = event.stack,
                                               .source = &pool.sources[origins_->key(event.stack)]};
  pool.bytes += size;
  if (pool.bytes > pool.levels.peak()) pool.peak_stack = event.stack;
  pool.levels.add(pool.bytes);
  const auto maker = running_.find(event.thread);
  if (maker == running_.end()) return begin_stretch(pool, tensor);
  tensor.users = 1;
  tensor.last_operator = maker->second.number;
  maker->second.operands.push_back({&pool, event.address, tensor.birth});
}

void Waste::release(Tensors& pool, Address address, std::uint64_t bytes, StackId by) {
  auto at = pool.live.lower_bound(address);
  for (; at != pool.live.end() && at->first - address < bytes; at = pool.live.erase(at)) {
    Tensor& tensor = at->second;
    // One that no operator ever used may have served code that we cannot see.
    if (tensor.users == 0)
      end_stretch(pool, tensor, tensor.last_use ? std::optional(Stretch::late) : std::nullopt, by);
    pool.bytes -= tensor.size;
  }
}

void Waste::use(Tensors& pool, Operator& user, Address address) {
  const auto after = pool.live.upper_bound(address);
  if (after == pool.live.begin()) return;
  auto& [start, tensor] = *std::prev(after);
  if (address - start >= tensor.size) return;
  any_use_ = true;
  if (tensor.last_operator == user.number) return;
  if (tensor.users++ == 0) {
    end_stretch(pool, tensor, tensor.last_use ? Stretch::idle : Stretch::early, user.stack);
    // Mended, the tensor would come back now, which may make this instant the peak.
    pool.levels.add(pool.bytes);
  }
  tensor.last_operator = user.number;
  user.reads = true;
  user.operands.push_back({&pool, start, tensor.birth});
}

void Waste::end_operator(std::uint32_t thread) {
  const auto entry = running_.extract(thread);
  if (!entry) return;
  const Operator& ended = entry.mapped();
  for (const auto& [pool, address, birth] : ended.operands) {
    const auto found = pool->live.find(address);
    if (found == pool->live.end() || found->second.birth != birth) continue;
    Tensor& tensor = found->second;
    if (ended.reads) tensor.last_use = ended.stack;
    if (--tensor.users == 0) begin_stretch(*pool, tensor);
  }
}

void Waste::begin_stretch(Tensors& pool, Tensor& tensor) const {
  tensor.mark = tensor.source->peak.begin_stretch(pool.levels);
  tensor.instant = pool.levels.now();
  tensor.allocations = pool.allocations;
  tensor.operators = operators_;
}

void Waste::end_stretch(Tensors& pool, Tensor& tensor, std::optional<Stretch> kind,
                        std::optional<StackId> until) const {
  tensor.source->peak.end_stretch(tensor.mark, kind, tensor.size, pool.levels);
  if (!kind || tensor.allocations == pool.allocations) return;
  const auto index = static_cast<std::size_t>(*kind);
  ++tensor.source->counts[index];
  // The operator that ends a stretch is not part of it.
  const std::uint64_t begun = operators_ - tensor.operators;
  const Example stretch{.high_bytes = pool.levels.highest_since(tensor.instant).value_or(0),
                        .size = tensor.size,
                        .operators = begun - (kind != Stretch::late && begun != 0 ? 1 : 0),
                        .allocated = tensor.allocated,
                        .from = tensor.last_use.value_or(StackId::none),
                        .until = until};
  Example& best = tensor.source->examples[index];
  if (std::pair(stretch.high_bytes, stretch.size) > std::pair(best.high_bytes, best.size))
    best = stretch;
}

void Waste::forget_all(bool never_used_again) {
  running_.clear();
  for (auto& [id, pool] : pools_) {
    for (auto& [address, tensor] : pool.live) {
      const bool late = never_used_again && tensor.last_use;
      if (tensor.users == 0)
        end_stretch(pool, tensor, late ? std::optional(Stretch::late) : std::nullopt, std::nullopt);
    }
    pool.live.clear();
    pool.bytes = 0;
  }
}

Finding Waste::describe(const Tensors& pool, const Source& source, Stretch kind) const {
  const auto index = static_cast<std::size_t>(kind);
  const Example& example = source.examples[index];
  const Wording& words = wordings[index];
  const std::uint64_t peak = pool.levels.peak();
  const std::uint64_t gain = peak - source.peak.peak(kind, pool.levels);
  Finding finding{
      .kind = words.kind,
      .severity = Severity::note,
      .message = fmt::format("a tensor of {} {} {} {}; {} would take {} off the peak of {}",
                             format_bytes(example.size), words.before_count,
                             count_of(example.operators, "operator"), words.after_count,
                             words.remedy, format_bytes(gain), format_bytes(peak)),
      .help = words.help,
      .count = source.counts[index],
      .bytes = gain,
      .pool = pool.info.name,
      .device = pool.info.device,
      .origin = origins_->describe(example.allocated)};
  const auto relate = [&](const char* role, StackId stack) {
    if (stack != StackId::none) finding.related.push_back({role, origins_->describe(stack)});
  };
  relate("last used", example.from);
  relate(words.until_role, example.until.value_or(StackId::none));
  relate("peak reached", pool.peak_stack);
  return finding;
}

void Waste::add_to(ProcessSummary& summary) const {
  if (compiled_) {
    summary.info.notes.emplace_back(
        "waste was not judged: torch.compile's kernels use tensors without calling operators; "
        "run with TORCHDYNAMO_DISABLE=1");
    return;
  }
  if (summary.trimmed && !pools_.empty()) {
    summary.info.notes.emplace_back(
        "waste was judged only for the tensors, and by the peak, since the trace was trimmed");
  }
  if (operators_ != 0 && !any_use_) {
    summary.info.notes.emplace_back(
        "waste was not judged: no operator was seen to use a recorded tensor");
  }
  for (const auto& [id, pool] : pools_) {
    const std::uint64_t peak = pool.levels.peak();
    for (const auto& [line, source] : pool.sources) {
      for (const Stretch kind : {Stretch::early, Stretch::late, Stretch::idle}) {
        const std::uint64_t gain = peak - std::min(peak, source.peak.peak(kind, pool.levels));
        if (gain <= peak / least_share || source.counts[static_cast<std::size_t>(kind)] == 0)
          continue;
        summary.findings.push_back(describe(pool, source, kind));
        summary.findings.back().pid = summary.info.pid;
      }
    }
  }
}

}  // namespace accelscope::memory
