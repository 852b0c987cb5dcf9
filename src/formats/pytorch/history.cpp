#include "formats/pytorch/history.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

namespace accelscope::formats::pytorch {
namespace {

using Action = Entry::Action;
using trace::EventKind;

/// A device's segments as the history changes them, forwards or backwards.
class Segments {
 public:
  /// Hears of each segment's new size, which is 0 once it is gone.
  using Listener = std::function<void(Address address, std::uint64_t bytes)>;

  Segments(std::map<Address, Segment> segments, Listener listener)
      : segments_(std::move(segments)), listener_(std::move(listener)) {}

  void apply(const Entry& entry, bool forwards) {
    const bool adds = entry.action == Action::add_segment || entry.action == Action::map;
    const bool removes = entry.action == Action::remove_segment || entry.action == Action::unmap;
    if ((!adds && !removes) || entry.bytes == 0) return;
    const bool expandable = entry.action == Action::map || entry.action == Action::unmap;
    cut(entry.address, entry.address + entry.bytes);
    if (adds == forwards) add(entry.address, {entry.bytes, expandable});
  }

  [[nodiscard]] const std::map<Address, Segment>& all() const { return segments_; }

 private:
  void set(Address address, Segment segment) {
    if (segment.bytes == 0) {
      segments_.erase(address);
    } else {
      segments_[address] = segment;
    }
    listener_(address, segment.bytes);
  }

  void add(Address address, Segment segment) {
    if (const auto after = segments_.find(address + segment.bytes);
        segment.expandable && after != segments_.end() && after->second.expandable) {
      segment.bytes += after->second.bytes;
      set(after->first, {});
    }
    if (const auto before = std::make_reverse_iterator(segments_.lower_bound(address));
        segment.expandable && before != segments_.rend() && before->second.expandable &&
        before->first + before->second.bytes == address) {
      segment.bytes += before->second.bytes;
      address = before->first;
    }
    set(address, segment);
  }

  void cut(Address from, Address to) {
    for (;;) {
      const auto last = std::make_reverse_iterator(segments_.lower_bound(to));
      if (last == segments_.rend()) return;
      const auto [start, segment] = *last;
      const Address end = start + segment.bytes;
      if (end <= from) return;
      set(start, {from - std::min(from, start), segment.expandable});
      if (end > to) set(to, {end - to, segment.expandable});
    }
  }

  std::map<Address, Segment> segments_;
  Listener listener_;
};

std::map<Address, Segment> first_segments(const Device& device) {
  Segments segments(device.segments, [](Address, std::uint64_t) {});
  std::for_each(device.history.rbegin(), device.history.rend(),
                [&](const Entry& entry) { segments.apply(entry, false); });
  return segments.all();
}

/// Those that the history frees without having allocated them, and those that it never mentions.
std::map<Address, Block> first_blocks(const Device& device) {
  std::map<Address, Block> blocks = device.blocks;
  std::unordered_set<Address> seen;
  for (const Entry& entry : device.history) {
    if (entry.action > Action::free || !seen.insert(entry.address).second) continue;
    blocks.erase(entry.address);
    if (entry.action == Action::free) blocks[entry.address] = {entry.bytes};
  }
  return blocks;
}

class Reteller {
 public:
  explicit Reteller(PoolId pool) : pool_(pool) {}

  Retelling run(const Device& device, std::uint64_t start_unix_ns) {
    const auto resize = [this](Address address, std::uint64_t bytes) {
      // A heap that ends takes its blocks with it, so it is emptied first.
      emit(EventKind::heap_begin, address, bytes);
      if (bytes == 0) emit(EventKind::heap_end, address, 0);
    };
    Segments segments(first_segments(device), resize);
    for (const auto& [address, segment] : segments.all()) resize(address, segment.bytes);
    for (const auto& [address, block] : first_blocks(device)) {
      allocate(address, block);
      ++told_.older_blocks;
      told_.older_bytes += block.bytes;
    }
    told_.older_events = std::exchange(told_.events, {});
    for (const Entry& entry : device.history) {
      time_ = std::max(time_, entry.unix_ns - std::min(entry.unix_ns, start_unix_ns));
      segments.apply(entry, true);
      if (entry.action == Action::allocate) allocate(entry.address, {entry.bytes, entry.stack});
      if (entry.action == Action::free) free(entry.address, entry.stack);
      if (entry.action == Action::out_of_memory)
        emit(EventKind::out_of_memory, 0, entry.bytes, entry.stack);
    }
    settle(device.blocks);
    return std::move(told_);
  }

 private:
  void emit(EventKind kind, Address address, std::uint64_t value, StackId stack = StackId::none) {
    told_.events.push_back({time_, address, value, stack, pool_, 0, kind});
  }

  void allocate(Address address, const Block& block) {
    // Whatever lies in its way was freed unseen.
    for (;;) {
      const auto last = std::make_reverse_iterator(
          live_.lower_bound(address + std::max<std::uint64_t>(block.bytes, 1)));
      if (last == live_.rend() || (last->first < address && last->first + last->second <= address))
        break;
      ++told_.mismatches;
      free(last->first, StackId::none);
    }
    live_[address] = block.bytes;
    emit(EventKind::allocate, address, block.bytes, block.stack);
  }

  void free(Address address, StackId stack) {
    if (live_.erase(address) == 0) {
      ++told_.mismatches;
    } else {
      emit(EventKind::free, address, 0, stack);
    }
  }

  void settle(const std::map<Address, Block>& blocks) {
    for (const auto& [address, bytes] : std::map(live_)) {
      const auto known = blocks.find(address);
      if (known != blocks.end() && known->second.bytes == bytes) continue;
      if (known == blocks.end()) ++told_.mismatches;
      free(address, StackId::none);
    }
    for (const auto& [address, block] : blocks) {
      if (live_.contains(address)) continue;
      ++told_.mismatches;
      allocate(address, block);
    }
  }

  PoolId pool_;
  std::uint64_t time_ = 0;
  std::map<Address, std::uint64_t> live_;
  Retelling told_;
};

}  // namespace

Retelling retell(const Device& device, PoolId pool, std::uint64_t start_unix_ns) {
  return Reteller(pool).run(device, start_unix_ns);
}

}  // namespace accelscope::formats::pytorch
