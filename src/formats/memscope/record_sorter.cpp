#include "formats/memscope/record_sorter.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace accelscope::formats::memscope {
namespace {

constexpr std::size_t run_records = std::size_t{1} << 17U;
constexpr std::size_t read_records = 128;

auto order_of(const Record& record) {
  return std::tie(record.process, record.id, record.time, record.action, record.pool,
                  record.address);
}

/// Merging is quicker than std::sort on rows that are nearly in order.
void sort(std::vector<Record>& records) {
  std::ranges::stable_sort(records, {}, [](const Record& record) { return order_of(record); });
}

Result<File> open_nameless_file() {
  const char* folder = std::getenv("TMPDIR");
  const Path path = Path(folder != nullptr && *folder != '\0' ? folder : "/tmp") /
                    fmt::format("accelscope-sort-{}", getpid());
  auto file = File::open(path, O_RDWR | O_CREAT | O_EXCL);
  if (file) unlink(path.c_str());
  return file;
}

}  // namespace

Result<> RecordSorter::add(const Record& record) {
  records_.push_back(record);
  if (records_.size() < run_records) return {};
  if (auto spilled = await_spill(); !spilled) return spilled;
  std::swap(records_, full_);
  spill_ = std::async(std::launch::async | std::launch::deferred, &RecordSorter::spill, this);
  return {};
}

Result<> RecordSorter::finish() {
  sort(records_);
  return await_spill();
}

Result<> RecordSorter::await_spill() {
  if (!spill_.valid()) return {};
  return spill_.get().map_error([](const Error& error) {
    return Error{error.message + "; a large dump is sorted in $TMPDIR"};
  });
}

Result<> RecordSorter::spill() {
  if (!file_) {
    auto opened = open_nameless_file();
    if (!opened) return fail(opened.error());
    file_ = std::move(*opened);
  }
  sort(full_);
  for (auto first = full_.begin(); first != full_.end();) {
    const std::uint32_t process = first->process;
    const auto last = std::ranges::upper_bound(first, full_.end(), process, {}, &Record::process);
    if (process >= extents_by_process_.size()) extents_by_process_.resize(process + 1);
    const auto count = static_cast<std::size_t>(last - first);
    extents_by_process_[process].push_back({file_bytes_, count});
    file_bytes_ += count * sizeof(Record);
    first = last;
  }
  Result<> written =
      file_->write({reinterpret_cast<const char*>(full_.data()), full_.size() * sizeof(Record)});
  full_.clear();
  return written;
}

RecordSorter::Cursor RecordSorter::read(std::uint32_t process) const {
  Cursor cursor;
  const std::span<const Record> unspilled =
      std::ranges::equal_range(records_, process, {}, &Record::process);
  if (!unspilled.empty()) cursor.runs_.push_back({unspilled});
  if (process < extents_by_process_.size()) {
    cursor.file_ = &*file_;
    for (const auto& [offset, count] : extents_by_process_[process]) {
      Cursor::Run run{.offset = offset, .left = count};
      if (cursor.refill(run)) cursor.runs_.push_back(std::move(run));
    }
  }
  std::ranges::make_heap(cursor.runs_, Cursor::is_later);
  return cursor;
}

bool RecordSorter::Cursor::is_later(const Run& a, const Run& b) {
  return order_of(a.ready.front()) > order_of(b.ready.front());
}

bool RecordSorter::Cursor::refill(Run& run) {
  if (run.left == 0) return false;
  run.buffer.resize(std::min(run.left, read_records));
  const std::size_t bytes = run.buffer.size() * sizeof(Record);
  if (file_->read_at(run.offset, run.buffer.data(), bytes) != bytes) {
    failed_ = true;
    return false;
  }
  run.offset += bytes;
  run.left -= run.buffer.size();
  run.ready = run.buffer;
  return true;
}

const Record* RecordSorter::Cursor::next() {
  while (!runs_.empty()) {
    Run& top = runs_.front();
    const bool is_copy = last_ && order_of(*last_) == order_of(top.ready.front());
    last_ = top.ready.front();
    top.ready = top.ready.subspan(1);
    if (top.ready.empty() && !refill(top)) {
      std::swap(top, runs_.back());
      runs_.pop_back();
    }
    // Runs seldom interleave, so the same one usually stays on top.
    for (std::size_t at = 0, child = 1; child < runs_.size(); at = child, child = 2 * at + 1) {
      if (child + 1 < runs_.size() && is_later(runs_[child], runs_[child + 1])) ++child;
      if (!is_later(runs_[at], runs_[child])) break;
      std::swap(runs_[at], runs_[child]);
    }
    if (!is_copy) return &*last_;
  }
  return nullptr;
}

}  // namespace accelscope::formats::memscope
