#include "serving/scheduling.h"

#include <algorithm>
#include <utility>

namespace accelscope::serving {
namespace {

using State = Stretch::State;

Work work_of(BatchType type) { return type == BatchType::prefill ? Work::prefill : Work::decode; }

Blocker blocker_of(const Reading& point) {
  const std::string_view word = point.spelling(Word::blocked_by);
  if (word == "kv") return Blocker::kv;
  if (word == "batch-size") return Blocker::batch_size;
  if (word == "token-budget") return Blocker::token_budget;
  return point.count(Word::queue_size).value_or(0) != 0 ? Blocker::unknown : Blocker::nothing;
}

/// `slices` with `cuts` in the place of whatever they cover. Both are in order.
std::vector<Slice> overlay(const std::vector<Slice>& slices, const std::vector<Slice>& cuts) {
  std::vector<Slice> result;
  result.reserve(slices.size() + 2 * cuts.size());
  const auto put = [&](Interval time, Work work) {
    if (!result.empty()) time.begin = std::max(time.begin, result.back().time.end);
    if (time.length() != 0) result.push_back({time, work});
  };
  auto cut = cuts.begin();
  for (const Slice& slice : slices) {
    for (; cut != cuts.end() && cut->time.begin < slice.time.end; ++cut) {
      put({slice.time.begin, cut->time.begin}, slice.work);
      put(cut->time, cut->work);
    }
    put(slice.time, slice.work);
  }
  for (; cut != cuts.end(); ++cut) put(cut->time, cut->work);
  return result;
}

}  // namespace

Stay* Scheduling::find(Text id) {
  return id < latest_.size() && latest_[id] != 0 ? &seen_.stays[latest_[id] - 1] : nullptr;
}

std::uint32_t Scheduling::row_of(Text id, Time time, bool arrives) {
  const Stay* known = find(id);
  if (known == nullptr || (arrives && (known->received != never || known->finished != never))) {
    seen_.stays.push_back({.first_seen = time, .id = id});
    progress_.emplace_back();
    grown_at(latest_, id) = static_cast<std::uint32_t>(seen_.stays.size());
  }
  return latest_[id] - 1;
}

void Scheduling::add(const Reading& point, Time device_wait) {
  // The other ranks of a replica run its batches too, and a front end writes aborts.
  if (point.word != Word::execute && point.word != Word::abort) is_scheduler_ = true;
  if (!is_scheduler_) return;
  switch (point.word) {
    case Word::form_batch:
      return form_batch(point);
    case Word::execute:
      list_members(point, step_members_);
      step_work_ = work_of(point.batch_type());
      return work(point.time, step_work_, step_members_, false);
    case Word::postprocess: {
      list_members(point, members_);
      if (!seen_.batches.empty()) seen_.batches.back().device_wait += device_wait;
      awaits_results_ = false;
      // A model that runs in another process is waited for just before this.
      const Time begin = seen_.batches.empty() ? point.time.begin : accounted_until_;
      return work({begin, point.time.end}, work_of(point.batch_type()), members_, true);
    }
    case Word::queue:
      if (const Count size = point.count(Word::queue_size))
        seen_.queue.push_back({point.time.end, *size});
      return;
    case Word::level:
      return note_level(point);
    case Word::kv_allocate:
      return allocate(point);
    case Word::kv_release:
      return release(point);
    default:
      for (const Text id : point.requests) {
        if (point.word == Word::abort && find(id) == nullptr) continue;
        follow(point, row_of(id, point.time.begin, point.word == Word::receive));
      }
  }
}

void Scheduling::follow(const Reading& point, std::uint32_t row) {
  Stay& stay = seen_.stays[row];
  Progress& progress = progress_[row];
  const Time now = point.time.begin;
  switch (point.word) {
    case Word::receive:
      stay.received = progress.waiting_since = now;
      break;
    case Word::enqueue:
      if (progress.waiting_since != never) break;
      // msServiceProfiler has no point for a retraction but this.
      if (stay.stretches.empty()) {
        progress.waiting_since = now;
        break;
      }
      [[fallthrough]];
    case Word::retract:
      if (progress.is_retracted) break;
      progress.waiting_since = now;
      progress.is_retracted = true;
      progress.lacks_kv =
          point.spelling(Word::reason).empty() || point.spelling(Word::reason) == "kv";
      ++stay.retractions;
      seen_.retractions.push_back(now);
      break;
    case Word::dequeue:
      end_wait(row, now);
      break;
    case Word::hit_cache:
      // Later on it finds its own earlier chunks in the cache.
      if (stay.retractions != 0 || stay.first_token != never) break;
      point.update(stay.tokens);
      if (const auto rate = point.number(Word::hit_rate); rate && !point.count(Word::cached_tokens))
        stay.hit_rate = static_cast<float>(std::clamp(*rate, 0.0, 1.0));
      break;
    case Word::abort:
      stay.aborted = stay.aborted || stay.finished == never;
      break;
    case Word::finish:
    case Word::request_end:
      end_stay(point, row);
      break;
    default:
      break;
  }
}

void Scheduling::end_wait(std::uint32_t row, Time time) {
  Progress& progress = progress_[row];
  if (progress.waiting_since == never) return;
  const State sent_back = progress.lacks_kv ? State::retracted : State::preempted;
  std::vector<Stretch>& stretches = seen_.stays[row].stretches;
  const Time begin =
      std::max(progress.waiting_since, stretches.empty() ? 0 : stretches.back().time.end);
  stretches.push_back(
      {{begin, std::max(begin, time)}, progress.is_retracted ? sent_back : State::queued});
  progress.waiting_since = never;
  progress.is_retracted = false;
}

void Scheduling::end_stay(const Reading& point, std::uint32_t row) {
  Stay& stay = seen_.stays[row];
  if (point.requests.size() == 1) point.update(stay.tokens);
  if (stay.finished != never) return;
  stay.finished = point.time.end;
  stay.finish_reason = point.text(Word::finish_reason);
  if (stay.finish_reason != 0) stay.aborted = point.spelling(Word::finish_reason) == "abort";
  end_wait(row, stay.finished);
  stay.stretches.shrink_to_fit();
  if (progress_[row].recording == recording_) --running_;
}

void Scheduling::form_batch(const Reading& point) {
  Batch batch{.forming = point.time,
              .size = static_cast<std::uint32_t>(point.requests.size()),
              .type = point.batch_type(),
              .blocker = blocker_of(point)};
  const std::span prefilling = point.list(Word::prefilling);
  for (std::size_t index = 0; index < point.requests.size(); ++index) {
    const std::uint32_t row = row_of(point.requests[index], point.time.begin);
    end_wait(row, point.time.end);
    if (seen_.stays[row].finished == never &&
        std::exchange(progress_[row].recording, recording_) != recording_)
      ++running_;
    batch.continues = batch.continues || progress_[row].last_turn != 0;
    progress_[row].is_prefilling =
        prefilling.empty() ? batch.type == BatchType::prefill : prefilling[index] != 0;
  }
  if (const Count most = point.count(Word::max_batch_size)) seen_.max_batch_size = most;
  if (const Count replica = point.count(Word::replica)) seen_.replica = replica;
  if (const Count size = point.count(Word::queue_size);
      size && (seen_.queue.empty() || seen_.queue.back().size != *size)) {
    seen_.queue.push_back({point.time.end, *size});
  }
  if (std::exchange(awaits_results_, true) && batch.continues) seen_.overlaps = true;
  seen_.batches.push_back(batch);
  accounted_until_ = std::max(accounted_until_, point.time.end);
}

void Scheduling::list_members(const Reading& point, std::vector<Member>& members) {
  members.clear();
  const BatchType type = point.batch_type();
  const std::span prefilling = point.list(Word::prefilling);
  for (std::size_t index = 0; index < point.requests.size(); ++index) {
    const std::uint32_t row = row_of(point.requests[index], point.time.begin);
    const bool in_mixed =
        prefilling.empty() ? progress_[row].is_prefilling : prefilling[index] != 0;
    members.push_back({row, type == BatchType::mixed ? in_mixed : type == BatchType::prefill});
  }
}

void Scheduling::extend_step(Interval time) {
  if (is_scheduler_) work(time, step_work_, step_members_, false);
}

void Scheduling::work(Interval time, Work kind, const std::vector<Member>& members,
                      bool has_results) {
  if (!seen_.slices.empty()) time.begin = std::max(time.begin, seen_.slices.back().time.end);
  if (time.length() == 0) return;
  accounted_until_ = std::max(accounted_until_, time.end);
  seen_.slices.push_back({time, kind});
  const std::uint64_t turn = ++turns_.at(static_cast<std::size_t>(kind));
  for (const auto& [row, is_prefilling] : members) {
    Stay& stay = seen_.stays[row];
    Progress& progress = progress_[row];
    // With overlap, results still come for a request that has finished or been sent back.
    if (stay.finished <= time.begin || (has_results && progress.is_retracted)) continue;
    end_wait(row, time.begin);
    const State state = is_prefilling ? State::prefilling : State::decoding;
    Stretch* last = stay.stretches.empty() ? nullptr : &stay.stretches.back();
    if (last != nullptr && last->state == state && last->work == kind &&
        progress.last_turn + 1 == turn) {
      last->time.end = time.end;
    } else {
      const Time begin = std::max(time.begin, last != nullptr ? last->time.end : 0);
      stay.stretches.push_back({{begin, std::max(begin, time.end)}, state, kind});
    }
    progress.last_turn = turn;
    if (has_results && is_prefilling && !progress.has_decoded)
      stay.first_token = std::min(time.end, stay.finished);
    if (has_results && !is_prefilling) progress.has_decoded = true;
  }
}

void Scheduling::note_level(const Reading& point) {
  const Count free = point.count(Word::free_tokens);
  if (!free) return;
  const Time now = point.time.end;
  const Count evictable = point.count(Word::evictable_tokens);
  seen_.levels.push_back({now, *free, evictable.value_or(0)});
  if (const Count bytes = point.count(Word::token_bytes)) seen_.kv_token_bytes = bytes;
  const Count total = point.count(Word::total_tokens);
  if (!total) return;
  seen_.kv_total = total;
  blocks_.set_size(*total, seen_.kv_token_bytes.value_or(0), now);
  blocks_.set_free(*free, now);
  blocks_.label_at_peak(now);

  if (running_ != 0) return;
  const std::int64_t missing = std::int64_t{*total} - *free - evictable.value_or(0) - kv_held_;
  Unclaimed& unclaimed = seen_.unclaimed;
  if (missing <= 0) {
    unclaimed = {};
  } else if (unclaimed.sightings++ == 0) {
    unclaimed = {{now, now}, static_cast<std::uint32_t>(missing), 1};
  } else {
    unclaimed.time.end = now;
    unclaimed.tokens = static_cast<std::uint32_t>(missing);
  }
}

void Scheduling::allocate(const Reading& point) {
  const Time now = point.time.end;
  blocks_.set_size(point.count(Word::total_tokens).value_or(seen_.kv_total.value_or(0)),
                   point.count(Word::token_bytes).value_or(0), now);
  const std::span tokens = point.list(Word::tokens);
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const std::uint32_t row = row_of(point.requests[index], now);
    Stay& stay = seen_.stays[row];
    stay.kv_allocated += tokens[index];
    stay.kv_held += tokens[index];
    stay.kv_peak = std::max(stay.kv_peak, stay.kv_held);
    kv_held_ += tokens[index];
    blocks_.take(row + 1, point.request_strings[index], tokens[index], now);
  }
  blocks_.label_at_peak(now);
}

void Scheduling::release(const Reading& point) {
  if (point.requests.size() != 1) return;
  const Time now = point.time.end;
  const std::uint32_t row = row_of(point.requests[0], now);
  Stay& stay = seen_.stays[row];
  const std::uint32_t freed = point.count(Word::freed_tokens).value_or(0);
  const std::uint32_t cached = point.count(Word::cached_tokens).value_or(0);
  // It may give back more than it was seen to take: shared blocks, or those from before recording.
  const std::uint32_t released = std::min(stay.kv_held, freed + cached);
  stay.kv_held -= released;
  stay.kv_cached += cached;
  kv_held_ -= released;
  blocks_.give_back(row + 1, freed, now);
  blocks_.pass_to_cache(row + 1, cached, now);
}

void Scheduling::resume(Interval gap) {
  accounted_until_ = std::max(accounted_until_, gap.end);
  // No stretch goes on across the gap.
  for (std::uint64_t& turn : turns_) ++turn;
  awaits_results_ = false;
  ++recording_;
  running_ = 0;
  seen_.unclaimed = {};
  blocks_.forget();
}

void Scheduling::finish() {
  for (std::uint32_t row = 0; row < progress_.size(); ++row) {
    // One that was never heard of again after a gap may have been served in it.
    const auto gap =
        std::ranges::lower_bound(seen_.gaps, progress_[row].waiting_since, {}, &Interval::begin);
    end_wait(row, gap != seen_.gaps.end() ? gap->begin : seen_.end);
  }
  if (!is_scheduler_) return;
  std::vector<Slice> cuts;
  cuts.reserve(seen_.gc_pauses.size() + seen_.gaps.size());
  for (const GcPause& pause : seen_.gc_pauses) cuts.push_back({pause.time, Work::gc});
  for (const Interval& gap : seen_.gaps) cuts.push_back({gap, Work::unrecorded});
  std::ranges::sort(cuts, {}, [](const Slice& cut) { return cut.time.begin; });
  if (!cuts.empty()) seen_.slices = overlay(seen_.slices, cuts);
}

}  // namespace accelscope::serving
