#include "formats/tables/process_rows.h"

#include <map>

namespace accelscope::formats::tables {
namespace {

using trace::EventKind;
using trace::FrameKind;

std::string_view name_of(FrameKind kind) {
  constexpr std::array<std::string_view, 8> names{"native", "python", "operator", "label",
                                                  "module", "owner",  "backward", "optimizer"};
  const auto index = static_cast<std::size_t>(kind);
  return index < names.size() ? names.at(index) : "";
}

}  // namespace

ProcessRows::ProcessRows(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                         memory::Ledger& ledger, Rows& rows, Ids& ids)
    : catalog_(process.catalog),
      start_unix_ns_(start_unix_ns),
      ledger_(ledger),
      rows_(rows),
      ids_(ids),
      feed_(process, start_unix_ns, ledger, *this) {
  ++ids_.process;
  ledger.listen([this](const memory::Pool& pool) -> memory::BlockListener {
    return [this, id = pool_id(pool.info.id)](bool entered, Address address, std::uint64_t size,
                                              StackId stack) {
      if (entered) {
        live_[{id, address}] = {id, address, size, feed_.now(), stack, event_.thread};
      } else {
        end_block(id, address);
      }
    };
  });
}

void ProcessRows::add(const trace::Event& event) {
  feed_.add(event);
  event_ = event;
  if (event.kind == EventKind::release) release_by_thread_[event.thread] = event.stack;
  if (event.kind == EventKind::teardown && !teardown_time_) teardown_time_ = feed_.now();
}

void ProcessRows::finish(const std::vector<std::string>& own_paths) {
  feed_.finish();
  std::vector<const Block*> left;
  left.reserve(live_.size());
  for (const auto& [key, block] : live_) left.push_back(&block);
  std::ranges::sort(left, {}, [](const Block* block) {
    return std::tie(block->time, block->pool, block->address);
  });
  for (const Block* block : left) write_block(*block, std::nullopt, StackId::none);
  for (const memory::Pool* pool : ledger_.pools()) write_pool(*pool);
  write_catalog(own_paths);
}

void ProcessRows::add_slice(const timeline::Slice& slice) {
  json_.clear();
  if (!slice.fields.empty()) append_json_object(json_, slice.fields);
  rows_.add<table("spans")>(++ids_.span, ids_.process, slice.thread, slice.kind_name(),
                            slice.domain, slice.name, slice.begin,
                            only_if(slice.finished, slice.end), json_);
  for (std::size_t position = 0; position < slice.requests.size(); ++position)
    rows_.add<table("span_requests")>(ids_.span, position, slice.requests[position]);
}

void ProcessRows::add_link(const timeline::Link& link) {
  rows_.add<table("links")>(ids_.process, link.time, link.parent, link.child);
}

void ProcessRows::add_sample(const timeline::Sample& sample) {
  rows_.add<table("counters")>(ids_.process,
                               nonzero(sample.pool != nullptr ? pool_id(sample.pool->id) : 0),
                               sample.domain, sample.name, sample.time, sample.value);
}

void ProcessRows::add_work(const timeline::Work& work) {
  rows_.add<table("device_work")>(pool_id(work.pool.id), work.thread, work.time, work.kind,
                                  static_cast<std::int64_t>(work.stream), work.kernel, work.bytes,
                                  stack_id(work.stack));
}

void ProcessRows::add_step(const timeline::Step& step) {
  rows_.add<table("steps")>(ids_.process, step.number, step.begin,
                            only_if(step.finished, step.end));
}

std::uint64_t ProcessRows::pool_id(PoolId pool) {
  std::uint64_t& id = pool_ids_[pool];
  if (id == 0) id = ++ids_.pool;
  return id;
}

std::optional<std::uint64_t> ProcessRows::stack_id(StackId stack) const {
  return only_if(row(stack) != 0 && row(stack) < catalog_.stacks.size(), ids_.stack + row(stack));
}

std::optional<std::uint64_t> ProcessRows::frame_id(FrameId frame) const {
  return only_if(row(frame) != 0, ids_.frame + row(frame));
}

void ProcessRows::end_block(std::uint64_t pool, Address address) {
  const auto block = live_.find({pool, address});
  if (block == live_.end()) return;
  StackId freed_by = StackId::none;
  if (event_.kind == EventKind::free || event_.kind == EventKind::unmap) freed_by = event_.stack;
  if (event_.kind == EventKind::outcome) freed_by = release_by_thread_[event_.thread];
  write_block(block->second, feed_.now(), freed_by);
  live_.erase(block);
}

void ProcessRows::write_block(const Block& block, std::optional<std::uint64_t> freed,
                              StackId freed_by) {
  rows_.add<table("blocks")>(block.pool, static_cast<std::int64_t>(block.address), block.bytes,
                             block.thread, block.time, stack_id(block.stack), freed,
                             stack_id(freed_by));
}

void ProcessRows::write_pool(const memory::Pool& pool) {
  const std::uint64_t id = pool_id(pool.info.id);
  const memory::PoolLedger& ledger = pool.ledger;
  const memory::PoolTotals& end = ledger.at_end();
  rows_.add<table("pools")>(
      id, ids_.process, pool.info.name, pool.info.device, pool.info.parent, end.allocations,
      end.frees, ledger.peak().bytes, ledger.peak().blocks,
      only_if(ledger.peak().bytes != 0, start_unix_ns_ + ledger.peak_time()), end.live.bytes,
      end.live.blocks,
      only_if(pool.reserve.has_value(), pool.reserve.value_or(memory::Reserve{}).peak_bytes));
  for (const memory::StepUsage& step : pool.course.rows())
    rows_.add<table("pool_steps")>(id, step.step, step.min_bytes, step.max_bytes, step.end_bytes);

  std::map<StackId, std::pair<memory::Usage, memory::Usage>> sites;
  for (const auto& [stack, usage] : ledger.sites_at_peak()) sites[stack].first = usage;
  for (const auto& [stack, usage] : ledger.sites_at_end()) sites[stack].second = usage;
  for (const auto& [stack, usages] : sites) {
    const auto& [peak, live] = usages;
    rows_.add<table("sites")>(id, stack_id(stack), peak.bytes, peak.blocks, live.bytes,
                              live.blocks);
  }
}

void ProcessRows::write_catalog(const std::vector<std::string>& own_paths) {
  const trace::Catalog& catalog = catalog_;
  for (std::uint32_t index = 1; index < catalog.frames.size(); ++index) {
    const trace::FrameRow& frame = catalog.frames[index];
    // A label keeps other things in these fields.
    const bool has_place = frame.kind != FrameKind::label;
    rows_.add<table("frames")>(
        frame_id(FrameId{index}), name_of(frame.kind), catalog.text(frame.function),
        catalog.text(has_place ? frame.file : StringId::none), nonzero(frame.line),
        catalog.text(has_place ? frame.source : StringId::none), catalog.modules[frame.module].path,
        only_if(frame.module != 0, frame.offset), frame_id(frame.inlined_into));
  }
  const symbols::Origins origins(catalog, own_paths);
  for (std::uint32_t index = 1; index < catalog.stacks.size(); ++index) {
    const auto [parent, frame] = catalog.stacks[index];
    const symbols::Origins::Outline& outline = origins.outline(StackId{index});
    const trace::FrameRow& own = catalog.frame(outline.own);
    rows_.add<table("stacks")>(stack_id(StackId{index}), stack_id(parent), frame_id(frame),
                               catalog.text(own.file), nonzero(own.line),
                               catalog.text(own.function), catalog.text(own.source),
                               catalog.text(outline.operator_name));
  }
  ids_.frame += catalog.frames.size() - 1;
  ids_.stack += catalog.stacks.size() - 1;
}

}  // namespace accelscope::formats::tables
