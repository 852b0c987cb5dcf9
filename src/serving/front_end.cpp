#include "serving/front_end.h"

namespace accelscope::serving {

Exchange* FrontEnd::find(Text id) {
  return id < latest_.size() && latest_[id] != 0 ? &seen_.exchanges[latest_[id] - 1] : nullptr;
}

Exchange& FrontEnd::begin(Text id, Time time) {
  seen_.exchanges.push_back({.first_seen = time, .id = id});
  grown_at(latest_, id) = static_cast<std::uint32_t>(seen_.exchanges.size());
  return seen_.exchanges.back();
}

void FrontEnd::add(const Reading& point) {
  for (const Text id : point.requests) add(point, id);
}

void FrontEnd::link(Text parent, Text child) {
  Exchange* found = find(parent);
  if (found == nullptr || parent == child) return;
  found->is_parent = true;
  const Exchange start = *found;
  // A child that has announced itself already is the same request, not a second one.
  Exchange* known = find(child);
  const bool is_announced = known != nullptr && known->first_seen >= start.first_seen;
  Exchange& exchange = is_announced ? *known : begin(child, start.first_seen);
  exchange.first_seen = start.first_seen;
  exchange.arrived = start.arrived;
  if (!exchange.tokenize.exists()) exchange.tokenize = start.tokenize;
  exchange.is_probe = start.is_probe;
  exchange.parent = parent;
}

void FrontEnd::add(const Reading& point, Text id) {
  Exchange* exchange = point.word == Word::http_request ? nullptr : find(id);
  // A scheduler writes aborts too.
  if (exchange == nullptr && point.word == Word::abort) return;
  if (exchange == nullptr) exchange = &begin(id, point.time.begin);
  switch (point.word) {
    case Word::http_request:
      exchange->arrived = point.time.begin;
      exchange->is_probe = point.flag(Word::probe);
      break;
    case Word::tokenize:
      exchange->tokenize = {std::min(exchange->tokenize.begin, point.time.begin), point.time.end};
      if (point.requests.size() == 1) point.update(exchange->tokens);
      break;
    case Word::dispatch:
      exchange->sent = point.time.end;
      break;
    case Word::abort:
      if (exchange->ended != never) break;
      exchange->ended = point.time.end;
      exchange->aborted = true;
      exchange->finish_reason = point.text(Word::reason);
      break;
    default:
      respond(point, *exchange);
  }
}

void FrontEnd::respond(const Reading& point, Exchange& exchange) {
  const Time now = point.time.end;
  const Count before = exchange.tokens.output;
  point.update(exchange.tokens);
  const Count after = exchange.tokens.output;
  exchange.streams = point.flag(Word::stream);
  // Without counts, or with one only at the end, each chunk is taken for one token.
  const bool is_counted = after && (before || exchange.chunks == 0);
  const std::uint32_t fresh = is_counted ? *after - std::min(*after, before.value_or(0)) : 1;
  if (fresh != 0) {
    if (exchange.chunks++ == 0) {
      exchange.first_chunk = now;
    } else if (const Interval gap{exchange.last_chunk, now}; seen_.unrecorded(gap) == 0) {
      exchange.longest_gap = std::max(exchange.longest_gap, gap.length());
      if (!exchange.is_probe) seen_.token_gaps.add(gap.length() / fresh, fresh);
    }
    exchange.last_chunk = now;
  }
  const std::string_view reason = point.spelling(Word::finish_reason);
  const bool is_last = !reason.empty() || point.flag(Word::last);
  if (!is_last || (exchange.aborted && reason == "abort")) return;
  exchange.ended = now;
  exchange.aborted = reason == "abort";
  exchange.finish_reason = point.text(Word::finish_reason);
}

}  // namespace accelscope::serving
