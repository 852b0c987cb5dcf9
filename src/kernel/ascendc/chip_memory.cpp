#include "kernel/ascendc/chip_memory.h"

#include <fmt/format.h>

namespace accelscope::kernel::ascendc {
namespace {

const char* name_of(Store store) { return store == Store::ub ? "UB" : "L1"; }

std::uint64_t capacity_of(Store store) { return store == Store::ub ? ub_bytes : l1_bytes; }

const char* name_of(Maker maker) {
  if (maker == Maker::queue) return "a queue's buffer";
  return maker == Maker::tbuf ? "a TBuf" : "a tensor";
}

}  // namespace

std::uint32_t ChipMemory::place(Site& site, Maker maker, Store store, std::uint64_t address,
                                std::uint64_t bytes) {
  const std::uint64_t capacity = capacity_of(store);
  bytes = round_up(bytes, block_bytes);
  // A constructor claims nothing: its size matters only once the tensor is used.
  if (maker == Maker::constructor && address < capacity)
    bytes = std::min(bytes, capacity - address);
  Pool whole_store{store, 0, capacity, address};
  claim(site, whole_store, bytes);

  const auto [entry, is_new] =
      numbers_.try_emplace({&site, store, address, bytes}, buffers_.size() + 1);
  if (!is_new) {
    buffers_[entry->second - 1].freed_at = nullptr;
    return entry->second;
  }
  Allocation*& whole = stores_.at(static_cast<std::size_t>(store));
  if (whole == nullptr) {
    whole = &worker_.block_memory(name_of(store), capacity, {});
    whole->parts.clear();
  }
  buffers_.push_back({store, whole, whole->parts.size()});
  whole->parts.push_back({.buffer = {.base = whole->buffer.base + address, .size = bytes},
                          .space = Space::block,
                          .name = fmt::format("{} in {}", name_of(maker), name_of(store)),
                          .allocated = place_of(site)});
  return entry->second;
}

std::uint32_t ChipMemory::take(Site& site, Maker maker, std::uint32_t pool, std::uint64_t bytes) {
  Pool& from = pool_at(site, pool);
  if (maker == Maker::stack)
    return place(site, maker, from.store, from.address + from.used, from.bytes - from.used);
  return place(site, maker, from.store, claim(site, from, bytes), bytes);
}

std::uint32_t ChipMemory::add_pool(Site& site, std::uint32_t parent, std::uint64_t bytes,
                                   const std::uint32_t* shared) {
  Pool& from = pool_at(site, shared != nullptr ? *shared : parent);
  Pool same{from.store, from.address, from.bytes, 0, from.made_at};
  const std::uint64_t address = claim(site, shared != nullptr ? same : from, bytes);
  pools_.push_back({same.store, address, round_up(bytes, block_bytes), 0, &site});
  return static_cast<std::uint32_t>(pools_.size() - 1);
}

void ChipMemory::reset_pool(std::uint32_t pool) {
  if (pool < pools_.size()) pools_[pool].used = 0;
}

ChipBuffer& ChipMemory::at(Site& site, std::uint32_t number) {
  if (ChipBuffer* buffer = find(number)) return *buffer;
  give_up(
      worker_, site,
      {FindingKind::out_of_bounds, "uses a `LocalTensor` that has no buffer",
       "get it from `AllocTensor`, `DeQue`, `Get` or `Alloc`, and call `InitBuffer` for a TBuf"});
}

ChipMemory::Pool& ChipMemory::pool_at(Site& site, std::uint32_t number) {
  if (number < pools_.size()) return pools_[number];
  give_up(worker_, site,
          {FindingKind::out_of_bounds, "uses a `TBufPool` that has no memory",
           "call `InitBufPool` first"});
}

std::uint64_t ChipMemory::claim(Site& site, Pool& pool, std::uint64_t bytes) {
  bytes = round_up(bytes, block_bytes);
  if (pool.used <= pool.bytes && bytes <= pool.bytes - pool.used)
    return pool.address + std::exchange(pool.used, pool.used + bytes);
  Misuse misuse{FindingKind::out_of_bounds,
                fmt::format("asks for {} bytes at offset {} of {}{}, whose capacity is {} bytes",
                            bytes, pool.used, pool.made_at != nullptr ? "a pool in " : "",
                            name_of(pool.store), pool.bytes),
                "use smaller tiles; a queue takes its length once for each of its buffers"};
  if (pool.made_at != nullptr) misuse.related.push_back({"allocated", place_of(*pool.made_at)});
  give_up(worker_, site, std::move(misuse));
}

}  // namespace accelscope::kernel::ascendc
