#include "formats/msserviceprofiler/database_reader.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"

namespace accelscope::formats::msserviceprofiler {

using trace::EventKind;

DatabaseReader::DatabaseReader(const Survey& survey, RawDatabase database,
                               std::uint64_t start_unix_ns)
    : survey_(survey),
      database_(std::move(database)),
      start_(start_unix_ns),
      translator_(translator_for(survey.role)) {
  constexpr std::array<std::string_view, 3> servers{"", "sglang", "vllm"};
  const std::string server(servers.at(static_cast<std::size_t>(survey.role.dialect)));
  info = {.pid = survey.pid,
          .parent_pid = survey.parent_pid,
          .name = server.empty() ? "msserviceprofiler" : server,
          .start_time = survey.begin - start_,
          .ending = trace::Ending::exit,
          .imported = true,
          .host_name = survey.host_name};
  if (!server.empty()) info.components.push_back({.name = server});
  for (const std::string& damage : database_.scan([](const Row&) {}))
    losses.push_back(fmt::format("{}: {}", survey.path.string(), damage));
  // To wait for the writer would take a lock, and the writer gives up a commit that meets one.
  if (std::error_code error; std::filesystem::exists(survey.path.string() + "-journal", error)) {
    losses.push_back(fmt::format("{} was in the middle of a write, so its last rows may be missing",
                                 survey.path.string()));
  }
  info.has_holes = !losses.empty();
}

std::span<const trace::Event> DatabaseReader::next() {
  constexpr std::size_t batch = 4096;
  events_.clear();
  for (Row row; !is_finished_ && events_.size() < batch;) {
    const Result<bool> more = database_.next(row);
    if (!more) {
      losses.push_back(fmt::format("{} could not be read beyond {}: {}", survey_.path.string(),
                                   count_of(rows_read_, "row"), more.error().message));
    }
    if (more && *more) {
      add(row);
    } else {
      finish();
    }
    for (const Mark& mark : translator_->translated) write(mark);
    translator_->translated.clear();
  }
  return events_;
}

void DatabaseReader::add(const Row& row) {
  ++rows_read_;
  bytes_read_ += row.message.size();
  Mark mark{.domain = std::string(row.domain), .name = std::string(row.name), .thread = row.thread};
  const bool is_understood = read_message(row.message, mark);
  if (!row.has_end() || (mark.name.empty() && mark.kind != Mark::Kind::link)) {
    ++unusable_;
    return;
  }
  unreadable_ += is_understood ? 0 : 1;
  without_begin_ += row.has_begin() ? 0 : 1;
  // A row that was written after the survey may be older than all that it saw.
  mark.end = std::max<std::uint64_t>(row.end, start_);
  mark.begin = row.has_begin() ? std::max<std::uint64_t>(row.begin, start_) : mark.end;
  if (mark.kind != Mark::Kind::link && mark.begin != mark.end) mark.kind = Mark::Kind::span;
  if (mark.kind == Mark::Kind::span && !row.has_begin()) mark.kind = Mark::Kind::instant;
  translator_->add(std::move(mark), survey_.role);
}

void DatabaseReader::write(const Mark& mark) {
  const auto id = [&](std::string_view text) { return std::uint64_t{row(builder_.string(text))}; };
  const auto put = [&](EventKind kind, std::uint64_t address, std::uint64_t value) {
    events_.push_back({.time = mark.end - start_,
                       .address = address,
                       .value = value,
                       .thread = mark.thread,
                       .kind = kind});
  };
  if (mark.kind == Mark::Kind::link)
    return put(EventKind::link, id(mark.requests.back()), id(mark.requests.front()));
  const std::uint64_t name = id(mark.domain) << 32U | id(mark.name);
  if (mark.kind == Mark::Kind::counter) {
    const Value& value = mark.details.front().value;
    const auto* integer = std::get_if<std::int64_t>(&value);
    const double real = integer ? static_cast<double>(*integer) : std::get<double>(value);
    return put(EventKind::counter, std::bit_cast<std::uint64_t>(real), name);
  }
  for (const std::string& request : mark.requests) put(EventKind::request, id(request), 0);
  for (const auto& [key, value, is_gauge] : mark.details) {
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      put(EventKind::integer_attribute, static_cast<std::uint64_t>(*integer), id(key));
    } else if (const auto* real = std::get_if<double>(&value)) {
      put(EventKind::real_attribute, std::bit_cast<std::uint64_t>(*real), id(key));
    } else {
      put(EventKind::text_attribute, id(std::get<std::string>(value)), id(key));
    }
  }
  const bool is_span = mark.kind == Mark::Kind::span;
  put(is_span ? EventKind::span : EventKind::instant, mark.end - mark.begin, name);
}

void DatabaseReader::finish() {
  is_finished_ = true;
  translator_->finish();
  const auto lose = [&](std::uint64_t rows, std::string_view what) {
    if (rows != 0)
      losses.push_back(
          fmt::format("{}: {} {}", survey_.path.string(), count_of(rows, "row"), what));
  };
  lose(unusable_, "had no time or no name to be read, and went unused");
  lose(unreadable_, "had details that are not a JSON object, and went without them");
  lose(without_begin_, "had no start before the end, and went without a duration");
}

}  // namespace accelscope::formats::msserviceprofiler
