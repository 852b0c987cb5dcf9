#include "formats/msserviceprofiler/batch_rows.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

using serving::BatchType;
using serving::Interval;
using serving::never;
using serving::Word;

/// Its scripts read the list of requests with `ast.literal_eval`.
void append_python_string(std::string& list, std::string_view text) {
  list += '\'';
  for (const char letter : valid_utf8(text)) {
    // A spreadsheet may start a cell after a semicolon, and the guard for that would end the
    // string.
    if (static_cast<unsigned char>(letter) < 0x20 || letter == ';') {
      fmt::format_to(std::back_inserter(list), "\\x{:02x}", static_cast<int>(letter));
      continue;
    }
    if (letter == '\'' || letter == '\\') list += '\\';
    list += letter;
  }
  list += '\'';
}

std::optional<std::uint64_t> rest(std::optional<std::uint64_t> all,
                                  std::optional<std::uint64_t> part) {
  return all && part && *part <= *all ? std::optional(*all - *part) : std::nullopt;
}

}  // namespace

std::string_view Worker::spelling(BatchType type) const {
  constexpr std::array<std::string_view, 4> sglangs{"", "prefill", "decode", "mixed"};
  constexpr std::array<std::string_view, 4> others{"", "Prefill", "Decode", "Prefill,Decode"};
  return (is_sglang ? sglangs : others).at(static_cast<std::size_t>(type));
}

void BatchRows::Level::write(Sheet& sheet) const {
  const auto used = rest(total, free);
  sheet.count(total).count(used).count(free).count(allocated).count(freed);
  const bool has_rate = used && total != 0U;
  sheet.share(has_rate ? std::optional(static_cast<double>(*used) / *total) : std::nullopt);
}

BatchRows::BatchRows(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                     Sheet& batches, Sheet& levels)
    : worker{.host_name = process.info.host_name,
             .prof_id = fmt::format("ms_service_{}-{}", process.info.host_name, process.info.pid),
             .is_sglang = std::ranges::count(process.info.components, "sglang",
                                             &trace::Component::name) != 0},
      start_(start_unix_ns),
      batches_(batches),
      levels_(levels),
      lexicon_(process.catalog, texts_) {}

void BatchRows::add(const trace::Event& event) {
  now_ = event.time;
  if (const trace::Point* point = points_.add(event)) return add(*point);
  if (event.kind != trace::EventKind::pause) return;
  write_formed();
  was_paused_ = true;
  level_.free.reset();
}

void BatchRows::finish() {
  for (const trace::Point& point : points_.finish(now_)) add(point);
  write_formed();
}

void BatchRows::add(const trace::Point& point) {
  const Word word = lexicon_.word(point.name);
  const bool is_batch = word == Word::form_batch || word == Word::execute;
  if (point.kind == trace::Point::Kind::counter ||
      (!is_batch && word != Word::level&& word != Word::forward)) {
    return;
  }
  reading_.load(point);
  if (word == Word::level) return add_level(point);
  const bool has_length = point.finished && point.kind == trace::Point::Kind::span;
  const Interval time{start_ + reading_.time.begin,
                      has_length ? start_ + reading_.time.end : never};
  if (is_batch) return add_batch(time);
  forwards.push_back({time, static_cast<std::uint32_t>(reading_.requests.size()),
                      reading_.batch_type(), std::exchange(was_paused_, false)});
}

void BatchRows::add_level(const trace::Point& point) {
  block_tokens_ = std::max(reading_.count(Word::block_tokens).value_or(block_tokens_), 1U);
  const serving::Count free_tokens = reading_.count(Word::free_tokens);
  if (!free_tokens) return;
  const std::uint32_t free = *free_tokens / block_tokens_;
  Level level{.total = level_.total, .free = free};
  if (const auto total = reading_.count(Word::total_tokens)) level.total = *total / block_tokens_;
  if (const serving::Count before = level_.free) {
    level.allocated = *before - std::min(*before, free);
    level.freed = free - std::min(*before, free);
  }
  level_ = level;

  const bool allocates = lexicon_.spelling(point.name) == "allocate";
  std::string_view name = allocates ? "KVCacheStatus" : "Free";
  if (worker.is_sglang) name = allocates ? "allocate" : "free";
  const serving::Time now = start_ + reading_.time.end;
  level.write(levels_.text(name).date(now));
  levels_.end_row();
  allocated_at_ = allocates ? now : 0;
  if (allocates && formed_ && !formed_->level) formed_->level = level;
}

void BatchRows::add_batch(Interval time) {
  write_formed();
  if (const serving::Count replica = reading_.count(Word::replica)) worker.replica = replica;
  if (reading_.word == Word::form_batch) {
    formed_ = read_batch(time, times_formed_);
    if (allocated_at_ >= time.begin) formed_->level = level_;
    return;
  }
  const Batch batch = read_batch(time, times_run_);
  write(batch);
  for (Forward& forward : std::views::reverse(forwards)) {
    if (forward.time.begin < time.begin || forward.type != BatchType::unknown) break;
    forward.batch_size = static_cast<std::uint32_t>(batch.size);
    forward.type = batch.type;
  }
}

BatchRows::Batch BatchRows::read_batch(Interval time, std::vector<std::uint32_t>& iterations) {
  const std::vector<serving::Text>& requests = reading_.requests;
  Batch batch{.name = reading_.word == Word::execute ? "modelExec" : "batchFrameworkProcessing",
              .requests = "[",
              .time = time,
              .type = reading_.batch_type(),
              .size = requests.size()};
  const std::span listed = reading_.list(Word::prefilling);
  std::vector<std::uint32_t> prefilling(listed.begin(), listed.end());
  if (batch.type == BatchType::prefill || batch.type == BatchType::decode)
    prefilling.assign(batch.size, batch.type == BatchType::prefill ? 1 : 0);
  const std::span tokens = reading_.list(Word::tokens);

  std::uint64_t prefills = 0;
  std::uint64_t all_tokens = 0;
  std::uint64_t prefill_tokens = 0;
  const auto list = std::back_inserter(batch.requests);
  for (std::size_t index = 0; index < batch.size; ++index) {
    const bool is_prefill = !prefilling.empty() && prefilling[index] != 0;
    const std::uint32_t own_tokens = tokens.empty() ? 0 : tokens[index];
    prefills += is_prefill ? 1 : 0;
    all_tokens += own_tokens;
    prefill_tokens += is_prefill ? own_tokens : 0;

    fmt::format_to(list, "{}{}", index == 0 ? "" : ", ", worker.is_sglang ? "" : "{'rid': ");
    append_python_string(batch.requests, texts_.at(requests[index]));
    if (worker.is_sglang) continue;
    fmt::format_to(list, ", 'iter': {}", serving::grown_at(iterations, requests[index])++);
    if (!prefilling.empty()) fmt::format_to(list, ", 'type': {}", is_prefill ? 0 : 1);
    if (!tokens.empty()) fmt::format_to(list, ", 'num_scheduled_tokens': {}", own_tokens);
    batch.requests += '}';
  }
  batch.requests += ']';
  if (!prefilling.empty()) batch.prefills = prefills;
  if (!tokens.empty()) batch.tokens = all_tokens;
  if (batch.prefills && batch.tokens) batch.prefill_tokens = prefill_tokens;
  return batch;
}

void BatchRows::write_formed() {
  if (const auto batch = std::exchange(formed_, std::nullopt)) write(*batch);
}

void BatchRows::write(const Batch& batch) {
  const Sheet::Time end = batch.time.end == never ? std::nullopt : Sheet::Time(batch.time.end);
  batches_.text(batch.name).text(batch.requests).date(batch.time.begin).date(end);
  batches_.milliseconds(rest(end, batch.time.begin)).text(worker.spelling(batch.type));
  batches_.text(worker.prof_id).count(batch.size == 0 ? std::nullopt : std::optional(batch.size));
  batch.level.value_or(Level()).write(batches_);
  batches_.count(batch.prefills).count(rest(batch.size, batch.prefills));
  batches_.count(batch.prefill_tokens).count(rest(batch.tokens, batch.prefill_tokens));
  batches_.count(batch.tokens).count(worker.replica);
  batches_.milliseconds(batch.time.begin).milliseconds(end).end_row();
}

}  // namespace accelscope::formats::msserviceprofiler
