#include "kernel/ascendc/queues.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace accelscope::kernel::ascendc {

std::uint32_t Queues::add(Site& site, std::uint32_t pool, std::uint32_t buffers,
                          std::uint64_t bytes, std::uint32_t depth) {
  Queue& queue = queues_.emplace_back(Queue{&site, depth});
  while (queue.buffers.size() < buffers)
    slots_[queue.buffers.emplace_back(memory_.take(site, Maker::queue, pool, bytes))] = {};
  return static_cast<std::uint32_t>(queues_.size());
}

Queues::Queue& Queues::at(Site& site, std::uint32_t number) {
  if (number - 1 < queues_.size()) return queues_[number - 1];
  give_up(worker_, site,
          {FindingKind::out_of_bounds, "uses a queue that has no buffers",
           "call `InitBuffer` for it first"});
}

std::shared_ptr<Event> Queues::set_event(Actor actor) {
  auto event = std::make_shared<Event>(Event{actor.pipe});
  pipes_.set(actor.site, event);
  return event;
}

std::uint32_t Queues::allocate(Actor producer, std::uint32_t queue) {
  Queue& from = at(producer.site, queue);
  for (std::size_t tried = 0; tried < from.buffers.size(); ++tried) {
    const std::uint32_t buffer = from.buffers[from.next++ % from.buffers.size()];
    Slot& slot = slots_[buffer];
    if (slot.allocated_at != nullptr) continue;
    slot.allocated_at = &producer.site;
    memory_.find(buffer)->freed_at = nullptr;
    if (slot.emptied) pipes_.wait(producer, std::exchange(slot.emptied, nullptr));
    return buffer;
  }
  Misuse deadlock{FindingKind::deadlock,
                  fmt::format("waits for ever in `AllocTensor`: the queue has {}, and none is free",
                              count_of(from.buffers.size(), "buffer")),
                  "is a `FreeTensor` missing? Or give the queue more buffers in `InitBuffer`",
                  Severity::error,
                  {{"allocated", place_of(*from.made_at)}}};
  if (!from.buffers.empty())
    deadlock.related.push_back({"taken", place_of(*slots_[from.buffers.front()].allocated_at)});
  give_up(worker_, producer.site, std::move(deadlock));
}

void Queues::enqueue(Actor producer, std::uint32_t queue, std::uint32_t buffer) {
  Queue& into = at(producer.site, queue);
  memory_.at(producer.site, buffer);
  if (into.depth != 0 && into.entries.size() >= into.depth) {
    report(worker_, producer.site,
           {FindingKind::out_of_bounds,
            fmt::format("calls `EnQue` on a full queue of depth {}", into.depth),
            "is a `DeQue` missing? The depth is how many tensors may wait in the queue at once",
            Severity::error,
            {{"enqueued before", place_of(*into.entries.back().filled->set_at)}}});
  }
  into.entries.push_back({buffer, set_event(producer)});
}

std::uint32_t Queues::dequeue(Actor consumer, std::uint32_t queue, std::uint32_t wanted) {
  Queue& from = at(consumer.site, queue);
  const auto found = std::ranges::find_if(
      from.entries, [&](const Entry& entry) { return wanted == 0 || entry.buffer == wanted; });
  if (found == from.entries.end()) {
    give_up(worker_, consumer.site,
            {FindingKind::deadlock,
             "waits for ever in `DeQue`: the tensor is not in the queue",
             "each `DeQue` needs an `EnQue` before it",
             Severity::error,
             {{"allocated", place_of(*from.made_at)}}});
  }
  const Entry entry = std::move(*found);
  from.entries.erase(found);
  pipes_.wait(consumer, entry.filled);
  return entry.buffer;
}

void Queues::release(Actor consumer, std::uint32_t queue, std::uint32_t buffer) {
  at(consumer.site, queue);
  const auto slot = slots_.find(buffer);
  if (slot == slots_.end()) {
    return report(worker_, consumer.site,
                  {FindingKind::invalid_free, "frees a tensor that no queue has given it",
                   "`FreeTensor` is for what `AllocTensor` or `DeQue` returned"});
  }
  Site*& freed_at = memory_.find(buffer)->freed_at;
  if (slot->second.allocated_at == nullptr) {
    Misuse misuse{FindingKind::double_free, "frees a tensor that is free already",
                  "call `FreeTensor` once for each `AllocTensor`"};
    if (freed_at != nullptr) misuse.related.push_back({"freed", place_of(*freed_at)});
    return report(worker_, consumer.site, std::move(misuse));
  }
  freed_at = &consumer.site;
  slot->second = {nullptr, set_event(consumer)};
}

std::uint32_t Queues::ask(Site& site, std::uint32_t queue, QueueQuestion question) {
  const Queue& asked = at(site, queue);
  if (question == QueueQuestion::waiting) return static_cast<std::uint32_t>(asked.entries.size());
  return static_cast<std::uint32_t>(std::ranges::count_if(
      asked.buffers, [&](std::uint32_t buffer) { return slots_[buffer].allocated_at == nullptr; }));
}

void Queues::report_unpaired() {
  for (const Queue& queue : queues_) {
    if (queue.entries.empty()) continue;
    report(
        worker_, *queue.entries.front().filled->set_at,
        {FindingKind::unpaired_flag, "calls `EnQue`, and ends without a `DeQue` for it",
         "`EnQue` sets a flag that only `DeQue` waits for, and the next kernel would find it set"});
  }
}

}  // namespace accelscope::kernel::ascendc
