#include "formats/memscope/dump_reader.h"

#include <algorithm>

#include "base/text.h"
#include "formats/memscope/vocabulary.h"
#include "memory/unjudged.h"

namespace accelscope::formats::memscope {
namespace {

using trace::EventKind;
using trace::FrameKind;

Address ledger_address(Address address, bool is_handle) {
  return is_handle ? address | trace::handle_bit : address;
}

}  // namespace

DumpReader::DumpReader(DumpedProcess& process, const RecordSorter& sorter, std::uint32_t index,
                       std::uint64_t start_unix_ns)
    : builder_(std::move(process.builder), catalog),
      records_(sorter.read(index)),
      start_unix_ns_(start_unix_ns) {
  catalog = std::move(process.catalog);
  info = std::move(process.info);
  info.name = "msmemscope";
  info.imported = true;
  info.ending = trace::Ending::exit;
  // Some rows name no device, and their events still need a pool.
  if (std::ranges::none_of(info.pools, &trace::PoolInfo::is_device_memory)) {
    info.pools.push_back({.id = static_cast<PoolId>(info.pools.size() + 1),
                          .name = std::string(driver_pool),
                          .device = info.pools.empty() ? 0 : info.pools.front().device,
                          .family = std::string(driver_pool)});
  }
  RecordSorter::Cursor first_pass = sorter.read(index);
  survey_ = survey(first_pass, info);
  info.has_holes = survey_.hides_frees();

  reserved_.assign(info.pools.size() + 1, Record::unknown);
  candidates_.resize(info.pools.size() + 1);
  for (const trace::PoolInfo& pool : info.pools) {
    candidates_[row(pool.id)].push_back(pool.id);
    if (pool.is_drivers()) candidates_[row(PoolId::none)].push_back(pool.id);
    const PoolId workspace =
        pool.name == torch_pool ? beside(pool.id, workspace_pool) : PoolId::none;
    if (workspace != PoolId::none) candidates_[row(pool.id)].push_back(workspace);
  }
}

PoolId DumpReader::any_device() const {
  return std::ranges::find_if(info.pools, &trace::PoolInfo::is_device_memory)->id;
}

/// The pool called `name` on the same device.
PoolId DumpReader::beside(PoolId pool, std::string_view name) const {
  const auto found = std::ranges::find_if(info.pools, [&](const trace::PoolInfo& each) {
    return each.name == name && each.device == pool_of(info, pool).device;
  });
  return found == info.pools.end() ? PoolId::none : found->id;
}

std::span<const trace::Event> DumpReader::next() {
  constexpr std::size_t batch_events = 2048;
  events_.clear();
  while (!concluded_ && events_.size() < batch_events) {
    if (const Record* record = records_.next()) {
      ++records_read_;
      translate(*record);
    } else {
      conclude();
    }
  }
  return events_;
}

void DumpReader::emit(EventKind kind, const Record& record, PoolId pool, Address address,
                      std::uint64_t value, StackId stack) {
  // The ID gives the order. Threads read the clock a little apart from taking one.
  time_ = std::max(time_, record.time - std::min(record.time, start_unix_ns_));
  events_.push_back({time_, address, value, stack, pool, record.thread, kind});
}

void DumpReader::translate(const Record& record) {
  const auto device = [&] { return record.pool == PoolId::none ? any_device() : record.pool; };
  switch (record.action) {
    case Action::allocate:
      allocate(record);
      break;
    case Action::free:
      free(record);
      break;
    case Action::operator_begin:
      operators_.begin(record);
      break;
    case Action::operator_end:
      operators_.end(record);
      break;
    case Action::launch:
      emit(EventKind::launch, record, device(), record.address, row(record.name));
      break;
    case Action::mark:
      emit(EventKind::mark, record, PoolId::none, 0, row(record.name));
      break;
    case Action::range_begin:
      if (catalog.text(record.name) == step_range) take_step(record);
      emit(EventKind::range_begin, record, PoolId::none, ranges_.begin(record.thread),
           row(record.name));
      break;
    case Action::range_end:
      if (const auto number = ranges_.end(record.address, record.thread)) {
        emit(EventKind::range_end, record, PoolId::none, *number);
      }
      break;
    case Action::step:
      take_step(record);
      break;
    case Action::start:
    case Action::snapshot:
      take_snapshot(record);
      break;
    case Action::stop:
      operators_.clear();
      break;
    case Action::finalize:
      break;
    case Action::out_of_memory:
      emit(EventKind::out_of_memory, record, device(), 0, record.size, record.stack);
      break;
  }
}

void DumpReader::allocate(const Record& record) {
  const LiveBlock block{record.size, record.allocation_id, record.thread, record.is_handle};
  const auto [entry, added] = live_.try_emplace({record.pool, record.address}, block);
  if (!added) {
    emit(EventKind::free, record, record.pool,
         ledger_address(record.address, entry->second.is_handle));
    ++replaced_blocks_;
  }
  entry->second = block;
  set_reserve(record, record.pool);
  // Real dumps lack some frees, so an overlap proves nothing. With `create` the ledger knows a
  // block by its first address alone, as msMemScope does.
  emit(EventKind::create, record, record.pool, ledger_address(record.address, record.is_handle),
       record.size, describe_block(record));
}

/// Its stack, with its operator and its label on top.
StackId DumpReader::describe_block(const Record& record) {
  StackId stack = record.stack;
  const StringId operation =
      record.name != StringId::none ? record.name : operators_.innermost(record.thread);
  if (operation != StringId::none) {
    stack = builder_.push(stack, {.kind = FrameKind::operation, .function = operation});
  }
  StringId owner = record.owner;
  if (pool_of(info, record.pool).is_drivers()) {
    const auto segment = survey_.segments.find(record.id);
    if (segment != survey_.segments.end())
      owner = builder_.string(pool_of(info, segment->second).name);
  }
  if (owner == StringId::none && record.pages == StringId::none) return stack;
  return builder_.push(stack,
                       {.kind = FrameKind::label, .function = owner, .source = record.pages});
}

void DumpReader::free(const Record& record) {
  // Until collection starts again, a shadow free is a real one. After that it is made up at exit.
  if (record.is_shadow && record.id >= survey_.last_start) return;
  const auto block = find_freed(record);
  if (block == live_.end()) {
    if (!record.is_shadow) free_unknown(record);
    return;
  }
  // One is also made up for a block whose address is used again, and numbered after the new block.
  if (record.is_shadow && record.allocation_id != block->second.allocation_id) return;
  const PoolId pool = block->first.first;
  set_reserve(record, pool);
  emit(EventKind::free, record, pool, ledger_address(record.address, block->second.is_handle), 0,
       record.stack);
  live_.erase(block);
}

/// Several devices may have a block at the address of a free that names none.
DumpReader::LiveBlocks::iterator DumpReader::find_freed(const Record& record) {
  const auto likeness = [&](const LiveBlock& block) {
    return std::tuple(block.allocation_id == record.allocation_id, block.size == record.size,
                      block.thread == record.thread);
  };
  auto best = live_.end();
  bool tied = false;
  for (const PoolId pool : candidates_[row(record.pool)]) {
    const auto block = live_.find({pool, record.address});
    if (block == live_.end()) continue;
    if (best == live_.end() || likeness(block->second) > likeness(best->second)) {
      best = block;
      tied = false;
    } else if (likeness(block->second) == likeness(best->second)) {
      tied = true;
    }
  }
  if (tied) ++guessed_frees_;
  return best;
}

/// The ledger tells a double free from the free of a block that is older than the dump.
void DumpReader::free_unknown(const Record& record) {
  if (record.pool != PoolId::none) {
    set_reserve(record, record.pool);
    emit(EventKind::free, record, record.pool, record.address, 0, record.stack);
    return;
  }
  emit(EventKind::release, record, any_device(), record.address, 0, record.stack);
  emit(EventKind::outcome, record, any_device(), record.address,
       static_cast<std::uint64_t>(trace::Outcome::done));
}

void DumpReader::set_reserve(const Record& record, PoolId pool) {
  if (record.reserved == Record::unknown || pool == PoolId::none) return;
  if (std::exchange(reserved_[row(pool)], record.reserved) == record.reserved) return;
  emit(EventKind::reserved, record, pool, 0, record.reserved);
}

void DumpReader::take_snapshot(const Record& record) {
  if (record.name != StringId::none)
    emit(EventKind::mark, record, PoolId::none, 0, row(record.name));
  const bool one_device =
      std::ranges::count_if(info.pools, &trace::PoolInfo::is_device_memory) == 1;
  if (record.pool == PoolId::none && !one_device) return;
  const PoolId device = record.pool == PoolId::none ? any_device() : record.pool;
  set_reserve(record, beside(device, torch_pool));
  if (record.address != 0)
    emit(EventKind::device_usage, record, device, record.address, record.size);
}

/// A program may mark its steps in both ways. The one that it used first counts.
void DumpReader::take_step(const Record& record) {
  if (!step_source_) step_source_ = record.action;
  if (step_source_ != record.action) return;
  const auto source =
      record.action == Action::step ? trace::StepSource::api : trace::StepSource::range;
  emit(EventKind::step, record, PoolId::none, 0, static_cast<std::uint64_t>(source));
}

void DumpReader::conclude() {
  concluded_ = true;
  if (records_.has_failed())
    losses.emplace_back("rows that were being sorted could not be read back");
  const bool breaks_off = ranges_.any_open() && !survey_.has_finalized && !survey_.ends_stopped;
  if ((survey_.ends_stopped || breaks_off) && !survey_.has_closing_frees) {
    emit(EventKind::pause, {});
    info.notes.push_back(fmt::format(
        "{}: {}", memory::leaks_unjudged,
        breaks_off ? "the dump breaks off inside a range" : "collection stopped before the exit"));
  }
  if (survey_.ends_stopped && survey_.has_closing_frees) {
    info.notes.emplace_back(
        "collection stopped before the exit, and msMemScope writes a block that was freed after "
        "that just like one that never was; both count as live");
  }
  if (survey_.hides_frees()) {
    info.notes.emplace_back(
        "collection was off for a time, so frees may be missing; bad frees and leaks were not "
        "looked for");
  }
  if (replaced_blocks_ != 0) {
    info.notes.push_back(fmt::format("the dump lacks the free of {} whose address was used again",
                                     count_of(replaced_blocks_, "block")));
  }
  if (guessed_frees_ != 0) {
    info.notes.push_back(fmt::format(
        "{} named no device while several had a like block at that address; the first was taken",
        count_of(guessed_frees_, "free")));
  }
}

}  // namespace accelscope::formats::memscope
