#include "formats/pytorch/snapshot_reader.h"

#include <algorithm>

#include "base/text.h"
#include "formats/pytorch/history.h"

namespace accelscope::formats::pytorch {
namespace {

using trace::Event;
using trace::EventKind;

/// Where a device's history may have been cut, earlier annotations would lie over a blank.
std::uint64_t first_time(const Snapshot& snapshot) {
  std::uint64_t first = 0;
  for (const auto& [number, device] : snapshot.devices) {
    const std::uint64_t time = device.history.empty() ? 0 : device.history.front().unix_ns;
    if (time != 0 && (first == 0 || time < first)) first = time;
  }
  return first;
}

}  // namespace

SnapshotReader::SnapshotReader(Snapshot snapshot, std::string name)
    : start_unix_ns_(first_time(snapshot)) {
  catalog = std::move(snapshot.catalog);
  info.name = std::move(name);
  info.ending = trace::Ending::running;
  info.imported = true;
  info.notes = std::move(snapshot.notes);
  const bool has_history = std::ranges::any_of(
      snapshot.devices, [](const auto& entry) { return !entry.second.history.empty(); });
  for (const auto& [number, device] : snapshot.devices) add_device(number, device, has_history);
  if (start_unix_ns_ != 0) {
    add_annotations(snapshot.annotations);
  } else if (has_history) {
    info.notes.emplace_back("the snapshot's history has an order but no times, so all are 0");
  } else {
    info.notes.emplace_back(
        "the snapshot has no history, so its peak is only what was live when it was taken; call "
        "torch.cuda.memory._record_memory_history() early, for the real peak and for stacks");
  }
  std::ranges::stable_sort(events_, {}, &Event::time);
}

std::span<const Event> SnapshotReader::next() {
  constexpr std::size_t batch_events = 4096;
  const std::size_t count = std::min(batch_events, events_.size() - given_);
  return std::span(events_).subspan(std::exchange(given_, given_ + count), count);
}

void SnapshotReader::add_device(std::int32_t number, const Device& device, bool has_history) {
  const auto pool = static_cast<PoolId>(info.pools.size() + 1);
  info.pools.push_back({.id = pool, .name = "torch.cuda", .device = number, .parent = "cuda"});
  const Retelling told = retell(device, pool, start_unix_ns_);
  events_.insert(events_.begin(), told.older_events.begin(), told.older_events.end());
  events_.insert(events_.end(), told.events.begin(), told.events.end());

  const std::string lead = number == 0 ? "" : fmt::format("device {}: ", number);
  if (has_history && told.older_blocks != 0) {
    info.notes.push_back(
        fmt::format("{}the history begins with {} live in {}, so an earlier peak is not seen", lead,
                    format_bytes(told.older_bytes), count_of(told.older_blocks, "block")));
  }
  if (told.mismatches != 0) {
    losses.push_back(fmt::format("{}its history lacks the allocation or the free of {}", lead,
                                 count_of(told.mismatches, "block")));
  }
  const auto failure = std::find_if(device.history.rbegin(), device.history.rend(),
                                    [](const Entry& entry) { return entry.device_free; });
  if (failure != device.history.rend()) {
    info.notes.push_back(fmt::format("{}the device had {} free at the last failure", lead,
                                     format_bytes(failure->device_free.value_or(0))));
  }
}

/// They name no thread, so an end belongs to the last start of its name.
void SnapshotReader::add_annotations(const std::vector<Annotation>& annotations) {
  std::map<StringId, std::vector<Address>> open;
  std::map<StringId, StackId> optimizers;
  Address ranges = 0;
  for (const auto& [is_start, name, unix_ns] : annotations) {
    if (unix_ns < start_unix_ns_) continue;
    const std::uint64_t time = unix_ns - start_unix_ns_;
    if (is_start) {
      open[name].push_back(++ranges);
      events_.push_back(
          {.time = time, .address = ranges, .value = row(name), .kind = EventKind::range_begin});
      continue;
    }
    if (std::vector<Address>& begun = open[name]; !begun.empty()) {
      events_.push_back({.time = time, .address = begun.back(), .kind = EventKind::range_end});
      begun.pop_back();
    }
    if (!catalog.text(name).starts_with("Optimizer.step#")) continue;
    // Optimizers are told apart by their stacks.
    const auto [optimizer, added] =
        optimizers.try_emplace(name, static_cast<StackId>(catalog.stacks.size()));
    if (added) {
      catalog.stacks.push_back({StackId::none, static_cast<FrameId>(catalog.frames.size())});
      catalog.frames.push_back({.kind = trace::FrameKind::optimizer, .function = name});
    }
    events_.push_back({.time = time,
                       .value = static_cast<std::uint64_t>(trace::StepSource::optimizer),
                       .stack = optimizer->second,
                       .kind = EventKind::step});
  }
}

}  // namespace accelscope::formats::pytorch
