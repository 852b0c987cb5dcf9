#include "backends/python/search.h"

#include "backends/python/frames.h"
#include "backends/python/roots.h"
#include "backends/python/survey.h"
#include "base/role.h"
#include "record/recording.h"

namespace accelscope::python {
namespace {

using record::Recording;
using trace::EventKind;
using trace::SearchEnd;
using trace::SearchReason;

/// Fewer of a container's objects than this are strays, not what fills an arena.
constexpr std::uint32_t least_lead = 256;

/// A few blocks of each site that may be growing.
class Suspects {
 public:
  void take() {
    record::the_recorder.process->site_watch.take_suspects(
        [&](Address address, std::uint64_t bytes, StackId site) {
          std::int32_t* balance = missing_.add(std::uint64_t{row(site)} + 1).first;
          if (balance != nullptr && blocks_.push({address, bytes, site, false})) ++*balance;
        });
    std::ranges::sort(blocks_, {}, &Block::address);
  }

  [[nodiscard]] bool is_empty() const { return blocks_.size() == 0; }

  void note(Address address) {
    Block* after = std::ranges::upper_bound(blocks_, address, {}, &Block::address);
    if (after == blocks_.begin()) return;
    Block& block = after[-1];
    if (address - block.address >= block.bytes || std::exchange(block.found, true)) return;
    // Half will do, since the newest may be in no variable yet.
    *missing_.find(std::uint64_t{row(block.site)} + 1) -= 2;
  }

  [[nodiscard]] bool are_found() const {
    return std::ranges::all_of(missing_.entries(),
                               [](const auto& site) { return site.value <= 0; });
  }

  /// Whether a site that is still missing was so at an earlier search too. Setting up and warming
  /// up make a site suspect once, and are not worth a walk through every library.
  bool is_any_missing_again() {
    static constinit std::array<std::uint64_t, 1024> missed{};
    bool again = false;
    for (const auto& [site, balance] : missing_.entries()) {
      if (balance > 0 && std::exchange(missed[site % missed.size()], site) == site) again = true;
    }
    return again;
  }

 private:
  struct Block {
    Address address;
    std::uint64_t bytes;
    StackId site;
    bool found;
  };

  ScratchList<Block> blocks_;
  ScratchMap<std::int32_t> missing_;
};

bool names_a_kv_cache(std::string_view path) {
  constexpr std::array names{"kv_cache",    "k_cache",        "v_cache",  "key_cache",
                             "value_cache", "past_key_value", "k_buffer", "v_buffer"};
  return path.find(".grad_fn") == std::string_view::npos &&
         std::ranges::any_of(
             names, [&](const char* name) { return path.find(name) != std::string_view::npos; });
}

void write_event(EventKind kind, Address address, std::uint64_t value) {
  if (Recording recording; recording)
    recording.write({.address = address, .value = value, .kind = kind});
}

class Search {
 public:
  Search(const SearchOrder& order, Suspects& suspects, const HeapWalk::Limits& limits)
      : order_(order), suspects_(suspects), walk_(limits) {}

  void run() {
    write_event(EventKind::search_begin, 0, static_cast<std::uint64_t>(order_.reason));
    const SearchEnd end = walk();
    if (order_.with_survey) write_survey(walk_.nodes());
    for (const auto& [address, node] : walk_.holdings()) write_path(address, node, "");
    for (const auto& [part, vote] : walk_.votes().entries()) {
      if (vote.lead >= least_lead) write_path(vote.address, vote.anchor, "[*]");
    }
    write_event(EventKind::search_end, 0, static_cast<std::uint64_t>(end));
  }

 private:
  struct Written {
    StringId path;
    bool is_kv_cache;
  };

  SearchEnd walk() {
    const auto verdict = [&] {
      return is_satisfied() ? SearchEnd::satisfied : SearchEnd::out_of_time;
    };
    add_users_roots(walk_);
    if (!exhaust() || (is_satisfied() && !order_.with_survey)) return verdict();
    add_library_frames(walk_);
    if (!exhaust() || is_satisfied()) return verdict();
    if (order_.reason == SearchReason::growth && !suspects_.is_any_missing_again())
      return SearchEnd::satisfied;
    add_library_modules(walk_);
    if (!exhaust() || is_satisfied() || walk_.is_partial()) return verdict();

    const CollectedObjects objects;
    if (!objects.is_whole()) return verdict();
    add_unnamed_roots(walk_, objects.all());
    const bool whole = exhaust() && walk_garbage(objects.all()) && !walk_.is_partial();
    return whole ? SearchEnd::whole : verdict();
  }

  /// Whatever is left. An instance of a class says more as the start of a path than its dict does.
  bool walk_garbage(std::span<const Object> objects) {
    for (const bool instances : {true, false}) {
      for (const Object object : objects) {
        if (walk_.has_seen(object) || (instances && !has_flag(type_of(object), TypeFlag::heap)))
          continue;
        walk_.add_root(object, {Step::Kind::garbage, type_of(object)});
        if (!exhaust()) return false;
      }
    }
    return true;
  }

  /// False if it stopped early.
  bool exhaust() {
    constexpr std::uint64_t grace = 20'000'000;
    while (walk_.advance()) {
      if (++steps_ % 256 != 0) continue;
      const std::uint64_t time = search_clock();
      if (time >= deadline_) return false;
      // The suspects were a sample, and the rest of their sites' blocks are near.
      if (steps_ % 8192 == 0 && !order_.with_survey && is_satisfied())
        deadline_ = std::min(deadline_, time + grace + (time - start_));
    }
    return true;
  }

  bool is_satisfied() {
    if (order_.reason > SearchReason::growth) return false;
    for (; noted_ < walk_.holdings().size(); ++noted_)
      suspects_.note(walk_.holdings()[noted_].address);
    for (const auto& [part, vote] : walk_.votes().entries()) {
      if (vote.lead >= least_lead) suspects_.note(vote.address);
    }
    return suspects_.are_found();
  }

  void write_path(Address address, std::uint32_t node, std::string_view ending) {
    const auto [known, added] = written_.add(walk_.nodes()[node].shape + 2 * ending.size());
    if (known == nullptr) return;
    if (added) {
      record::PathText path = path_of(walk_.nodes(), node);
      path << ending;
      if (const Recording recording; recording) {
        *known = {Recording::definitions().string(path.view()), names_a_kv_cache(path.view())};
      }
    }
    if (known->path != StringId::none) write_event(EventKind::held, address, row(known->path));
    if (known->is_kv_cache)
      write_event(EventKind::role, address, static_cast<std::uint64_t>(Role::kv_cache));
  }

  const SearchOrder& order_;
  Suspects& suspects_;
  HeapWalk walk_;
  ScratchMap<Written> written_;
  std::uint64_t start_ = search_clock();
  std::uint64_t deadline_ = start_ + order_.nanoseconds;
  std::uint64_t steps_ = 0;
  std::size_t noted_ = 0;
};

}  // namespace

std::uint64_t search_clock() { return trace::nanoseconds_of(CLOCK_THREAD_CPUTIME_ID); }

void search_heap(const SearchOrder& order) {
  Suspects suspects;
  suspects.take();
  const bool is_snapshot = order.reason > SearchReason::growth;
  if (suspects.is_empty() && !is_snapshot && !order.with_survey) return;

  // A collection would run finalizers, which are the program's code.
  const bool was_collecting = api.disable_collector() != 0;
  {
    const PlainTensors plain;
    const bool seeks_holders = is_snapshot || !suspects.is_empty();
    const SearchOrder checked{seeks_holders ? order.reason : SearchReason::survey,
                              order.with_survey && plain.is_in_force(), order.nanoseconds};
    Search(checked, suspects,
           {.least_bytes =
                record::settings().host == trace::HostMode::all ? 512 : trace::large_block_bytes,
            .most_items = is_snapshot ? SIZE_MAX : (seeks_holders ? 200'000 : 1'000),
            .with_tensors = plain.is_in_force(),
            .with_graphs = seeks_holders && plain.is_in_force() && !is_backward_running()})
        .run();
  }
  if (was_collecting) api.enable_collector();
}

}  // namespace accelscope::python
