#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "trace/event.h"

namespace accelscope::serving {

/// Tells the memory ledger of the KV cache. The hooks count tokens, since the slots' numbers lie on
/// the device, so each holder gets made-up addresses: a block for each amount that it takes.
class KvBlocks {
 public:
  /// 1 + the row of a stay, or this for what the prefix cache holds.
  static constexpr std::uint32_t cache = 0;

  /// Without a pool there are no events.
  KvBlocks(PoolId pool, StringId cache_label) : pool_(pool), cache_label_(cache_label) {}

  /// Before the first of these, what is taken has no size, and is left out.
  void set_size(std::uint64_t total_tokens, std::uint64_t token_bytes, std::uint64_t time);

  void take(std::uint32_t holder, StringId label, std::uint64_t tokens, std::uint64_t time);
  void give_back(std::uint32_t holder, std::uint64_t tokens, std::uint64_t time);
  void pass_to_cache(std::uint32_t holder, std::uint64_t tokens, std::uint64_t time);

  /// Whatever is neither free nor a request's is the prefix cache's.
  void set_free(std::uint64_t tokens, std::uint64_t time);

  /// Labels what is live. A label costs the ledger memory for good, so this waits for a new peak
  /// or for the end, which are when labels are reported.
  void label_at_peak(std::uint64_t time);
  void label(std::uint64_t time);

  /// The ledger forgets its blocks when recording resumes.
  void forget();

  /// For the caller to take.
  std::vector<trace::Event> events;

 private:
  struct Holding {
    StringId label = StringId::none;
    std::deque<std::uint32_t> blocks;  ///< In tokens, oldest first.
    std::uint64_t first = 0;           ///< Its tokens are numbered from here
    std::uint64_t end = 0;             ///< to here,
    std::uint64_t labelled = 0;        ///< and have their label up to here.
  };

  [[nodiscard]] Address address_of(std::uint32_t holder, std::uint64_t token) const;
  [[nodiscard]] std::uint64_t held_by(std::uint32_t holder) const;
  void add_block(std::uint32_t holder, std::uint64_t tokens, std::uint64_t time);
  void emit(trace::EventKind kind, Address address, std::uint64_t value, std::uint64_t time);

  PoolId pool_;
  StringId cache_label_;
  std::uint64_t total_ = 0;
  std::uint64_t token_bytes_ = 0;
  std::uint64_t held_ = 0;
  std::uint64_t peak_ = 0;
  std::unordered_map<std::uint32_t, Holding> holdings_;
};

}  // namespace accelscope::serving
