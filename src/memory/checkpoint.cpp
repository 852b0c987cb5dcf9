// Every list of fields here is part of the trace format. New state goes into a new section, which
// an older checkpoint lacks. That state then starts empty at the cut.

#include "memory/checkpoint.h"

#include <algorithm>
#include <set>

#include "memory/archive.h"
#include "memory/carried_blocks.h"
#include "memory/scene.h"

namespace accelscope::memory {

struct Carrier {
  Ledger& ledger;
  CheckLog& checks;

  // Sections.

  template <class Visit>
  void for_each_section(Visit visit) {
    visit("process", [&](auto& io) { process(io); });
    visit("blocks",
          [&](auto& io) { for_each_pool(io, [&](Pool& pool) { blocks(io, pool.ledger); }); });
    visit("pools", [&](auto& io) { for_each_pool(io, [&](Pool& pool) { totals(io, pool); }); });
    visit("courses", [&](auto& io) { for_each_pool(io, [&](Pool& pool) { course(io, pool); }); });
    visit("releases", [&](auto& io) { io(ledger.releases_); });
    visit("shortages", [&](auto& io) {
      for_each_pool(io, [&](Pool& pool) { io(pool.shortages); });
      io(ledger.shortages_);
    });
    visit("searches", [&](auto& io) {
      for_each_pool(io, [&](Pool& pool) { io(pool.holders); });
      io(ledger.searches_);
    });
    visit("timeline", [&](auto& io) { io(ledger.steps_, ledger.timeline_); });
    visit("watches", [&](auto& io) { io(ledger.watches_); });
    visit("checks",
          [&](auto& io) { io(checks.descriptions_, checks.counts_, checks.open_, checks.ended_); });
  }

  template <class Io, class Visit>
  void for_each_pool(Io& io, Visit visit) {
    std::vector<Pool*> pools = ledger.pools_;
    io(pools);
    if (!io.require(std::set(pools.begin(), pools.end()).size() == pools.size())) return;
    for (Pool* pool : pools) visit(*pool);
  }

  void process(auto& io) {
    io(ledger.peak_bytes_, ledger.highest_, ledger.last_, ledger.remapping_, ledger.paused_,
       ledger.resumed_, ledger.ended_, ledger.scanned_, ledger.waste_.compiled_);
    ledger.waste_.ended_ = ledger.ended_;
  }

  template <class Io>
  void blocks(Io& io, PoolLedger& table) {
    CarriedBlocks carried = Io::loads ? CarriedBlocks{} : table.carry_blocks();
    io(table.totals_.allocations, table.totals_.frees, table.peak_, table.peak_time_,
       table.allocations_at_peak_, carried.sites, carried.tags, carried.freed, carried.live);
    if (Io::loads) io.require(table.restore_blocks(carried));
  }

  template <class Io>
  void totals(Io& io, Pool& pool) {
    PoolLedger& table = pool.ledger;
    const Coverage declared = table.coverage_;
    Coverage coverage = declared;
    std::vector<Fault> faults = table.faults_;
    io(coverage, table.paused_, faults, table.unmatched_frees_, table.forgotten_,
       table.taken_by_reset_, table.displaced_, table.end_, pool.unreachable, pool.reserve,
       pool.reserved_at_peak, pool.heaps, pool.permission_changes, pool.fullest, pool.work);
    table.coverage_ = std::max(declared, coverage);
    // Calls may have gone unseen that were not known of when these were judged.
    if (!Io::loads || declared == Coverage::patchy) return;
    for (const Fault& fault : faults) {
      table.fault_rows_.try_emplace({fault.kind, fault.stack, fault.allocated_by, fault.freed_by},
                                    table.faults_.size());
      table.faults_.push_back(fault);
    }
  }

  template <class Io>
  void course(Io& io, Pool& pool) {
    Course& it = pool.course;
    if (!Io::loads) it.take_period(pool.ledger);
    io(it.steps_in_sample_, it.window_, it.next_window_, it.allocations_before_step_, it.open_step_,
       it.rows_, it.steadiest_, it.widest_);
    for (Series* series : {&it.steps_, &it.windows_}) {
      std::vector<Level> open = series->open_;
      io(series->stride_, series->samples_, open);
      const auto has_sites = [&](const std::vector<Level>& levels) {
        return std::ranges::all_of(
            levels, [&](const Level& level) { return level.site < pool.ledger.site_count(); });
      };
      if (!io.require(has_sites(open) &&
                      std::ranges::all_of(series->samples_, has_sites, &Series::Sample::levels))) {
        series->clear();
      } else if (Io::loads) {
        series->add(open);
      }
    }
  }

  // What is stored as a number.

  template <class Io, class Enum, std::size_t Count>
  static void one_of(Io& io, Enum& value, const std::array<Enum, Count>& values) {
    auto place = static_cast<std::uint64_t>(std::ranges::find(values, value) - values.begin());
    io(place);
    value = values[io.require(place < Count) ? place % Count : 0];
  }

  template <class Io, class Enum>
  static void up_to(Io& io, Enum& value, Enum last) {
    auto number = static_cast<std::uint64_t>(value);
    io(number);
    value = static_cast<Enum>(io.require(number <= static_cast<std::uint64_t>(last)) ? number : 0);
  }

  static void fields(auto& io, FindingKind& it) {
    one_of(io, it,
           std::array{FindingKind::double_free, FindingKind::invalid_free,
                      FindingKind::overlapping_allocation});
  }
  static void fields(auto& io, Role& it) {
    up_to(io, it, static_cast<Role>(role_names.size() - 1));
  }
  static void fields(auto& io, Coverage& it) { up_to(io, it, Coverage::patchy); }
  static void fields(auto& io, trace::Phase& it) { up_to(io, it, trace::Phase::optimizer); }
  static void fields(auto& io, trace::StepSource& it) {
    up_to(io, it, trace::StepSource::optimizer);
  }

  template <class Io>
  void fields(Io& io, Pool*& it) {
    PoolId id = Io::loads ? PoolId::none : it->info.id;
    io(id);
    it = &ledger.pool(id);
  }

  void fields(auto& io, const Pool*& it) {
    auto* pool = const_cast<Pool*>(it);
    io(pool);
    it = pool;
  }

  // Plain values.

  static void fields(auto& io, trace::Event& it) {
    io(it.kind, it.time, it.thread, it.pool, it.address, it.value, it.stack);
  }
  static void fields(auto& io, Usage& it) { io(it.blocks, it.bytes); }
  static void fields(auto& io, SiteUsage& it) { io(it.stack, it.usage); }
  static void fields(auto& io, Tag& it) { io(it.role, it.module, it.owner); }
  static void fields(auto& io, Portion& it) { io(it.stack, it.tag, it.freed_in, it.bytes); }
  static void fields(auto& io, Reserve& it) { io(it.bytes, it.peak_bytes); }
  static void fields(auto& io, DeviceAccount& it) { io(it.time, it.used, it.total, it.recorded); }
  static void fields(auto& io, ResidentAccount& it) {
    io(it.time, it.total, it.file_backed, it.recorded);
  }
  static void fields(auto& io, CarriedBlocks::Site& it) {
    io(it.stack, it.at_peak, it.freed_in, it.makes_arenas);
  }
  static void fields(auto& io, CarriedBlocks::Tagged& it) { io(it.site, it.tag, it.at_peak); }
  static void fields(auto& io, CarriedBlocks::Columns& it) {
    io(it.steps, it.sizes, it.sites, it.extras, it.ages, it.flags);
  }
  static void fields(auto& io, Fault& it) {
    io(it.kind, it.stack, it.allocated_by, it.freed_by, it.count, it.address, it.size,
       it.block_address, it.block_size, it.wrong_call);
  }
  static void fields(auto& io, PoolLedger::Ending& it) {
    io(it.totals.allocations, it.totals.frees, it.totals.live, it.sites, it.portions);
  }
  static void fields(auto& io, Unreachable& it) { io(it.blocks, it.mappings); }
  static void fields(auto& io, Traffic& it) { io(it.count, it.bytes); }
  static void fields(auto& io, DeviceWork& it) {
    WorkTotals& all = it.totals;
    io(it.any, all.launches, all.copies, all.copies_in, all.copies_out, all.fills, all.host_maps,
       all.synchronizations, all.streams_created, all.streams_destroyed, it.launches_by_kernel);
  }
  static void fields(auto& io, StepUsage& it) {
    io(it.step, it.min_bytes, it.max_bytes, it.end_bytes);
  }
  static void fields(auto& io, Level& it) { io(it.site, it.start, it.low, it.end); }
  static void fields(auto& io, Series::Sample& it) { io(it.position, it.time, it.levels); }
  static void fields(auto& io, CheckLog::Launches& it) { io(it.first, it.count); }

  // Releases.

  static void fields(auto& io, Releases::Pending& it) { io(it.guess, it.release); }
  static void fields(auto& io, Releases::Handle& it) {
    io(it.pool, it.references, it.attachments, it.released_by);
  }
  static void fields(auto& io, Releases::Attachment& it) { io(it.handle, it.stack); }
  static void fields(auto& io, Releases& it) { io(it.pending_, it.handles_, it.attachments_); }

  // Shortages.

  static void fields(auto& io, Scene::Block& it) { io(it.stack, it.bytes); }
  static void fields(auto& io, Scene::Pin& it) { io(it.usage, it.pinned_bytes); }
  static void fields(auto& io, Scene& it) {
    io(it.pool, it.time, it.request, it.live, it.reserved, it.sites, it.portions, it.largest,
       it.newest, it.pins, it.largest_gap, it.device, it.resident, it.holders);
  }

  template <class Io, class Pointee>
  static void fields(Io& io, std::shared_ptr<Pointee>& it) {
    std::optional<Scene> scene = it ? std::optional<Scene>(*it) : std::nullopt;
    io(scene);
    if (Io::loads && scene) it = std::make_shared<Scene>(std::move(*scene));
  }

  static void fields(auto& io, Shortage& it) {
    io(it.count, it.retried, it.outlived, it.followed, it.scene, it.bytes, it.live, it.reserved);
  }
  static void fields(auto& io, Shortages::Open& it) {
    io(it.pool, it.thread, it.stack, it.bytes, it.count, it.retried_by_handle, it.time,
       it.bytes_since, it.followed, it.awaits_usage, it.scene);
    it.awaits_usage = it.awaits_usage && it.scene;
  }
  static void fields(auto& io, Shortages& it) {
    io(it.open_, it.usage_, it.rows_visited_, it.in_snapshot_);
  }

  // Searches.

  static void fields(auto& io, Holders::Verdict& it) { io(it.path, it.usage); }
  static void fields(auto& io, Holders& it) { io(it.seen_, it.found_, it.largest_, it.snapshot_); }
  static void fields(auto& io, Searches& it) {
    io(it.module_names_, it.reason_, it.cut_short_, it.snapshot_cut_short_);
  }

  // Steps, marks and ranges.

  static void fields(auto& io, Steps::OpenRange& it) { io(it.thread, it.range); }
  static void fields(auto& io, Steps& it) {
    io(it.source_, it.completed_, it.open_, it.leading_optimizer_, it.other_optimizers_);
  }
  static void fields(auto& io, MarkTally& it) {
    io(it.name, it.count, it.last_time, it.last_live_bytes, it.last_device_bytes);
  }
  static void fields(auto& io, RangeTally& it) {
    io(it.name, it.count, it.unfinished, it.total_time, it.net_bytes, it.net_device_bytes);
  }
  static void fields(auto& io, Timeline::OpenRange& it) {
    io(it.tally, it.time, it.live.host, it.live.device);
  }
  static void fields(auto& io, Timeline& it) {
    io(it.marks_, it.ranges_, it.open_);
    for (std::size_t index = 0; index < it.marks_.size(); ++index)
      it.mark_rows_[it.marks_[index].name] = index;
    for (std::size_t index = 0; index < it.ranges_.size(); ++index)
      it.range_rows_[it.ranges_[index].name] = index;
    const auto is_wild = [&](const auto& open) { return open.second.tally >= it.ranges_.size(); };
    io.require(std::erase_if(it.open_, is_wild) == 0);
  }

  // Watches.

  static void fields(auto& io, Watches::Home& it) { io(it.pool, it.address, it.birth); }
  static void fields(auto& io, Watches::Watch& it) {
    bool has_pool = it.pool != nullptr;
    io(it.address, it.name, it.stack, it.homes, has_pool);
    if (has_pool) io(it.pool);
  }
  static void fields(auto& io, Watches::Change& it) {
    io(it.watch, it.culprit, it.stack, it.intact_at, it.offset, it.bytes, it.overlapped, it.count);
  }
  static void fields(auto& io, Watches& it) {
    io(it.watches_, it.unfinished_, it.changes_);
    for (std::size_t index = 0; index < it.changes_.size(); ++index) {
      const Watches::Change& change = it.changes_[index];
      it.rows_[{change.watch.stack, change.watch.name, change.culprit, change.stack}] = index;
    }
  }
};

constexpr std::size_t max_section_bytes = std::size_t{1} << 31U;

Result<std::string> save_checkpoint(Ledger& ledger, CheckLog& checks) {
  Carrier carrier{ledger, checks};
  trace::ByteWriter out;
  trace::ColumnCompressor compressor;
  bool readable = true;
  carrier.for_each_section([&](std::string_view name, auto carry) {
    Saver saver(carrier);
    carry(saver);
    readable = readable && saver.bytes().size() <= max_section_bytes;
    out.text(name);
    compressor.put(out, saver.bytes(), trace::Effort::quick);
  });
  if (!readable) return fail("too many blocks are live for a checkpoint");
  return std::string(out.bytes());
}

bool restore_checkpoint(const trace::Checkpoint& checkpoint, Ledger& ledger, CheckLog& checks) {
  std::map<std::string_view, trace::ByteReader> sections;
  trace::ByteReader in(checkpoint.state);
  while (!in.done()) {
    const std::string_view name = in.text();
    sections[name] = in;
    in.text();
  }
  bool sound = !in.failed() && sections.contains("blocks");
  Carrier carrier{ledger, checks};
  trace::ColumnDecompressor decompressor;
  std::string storage;
  carrier.for_each_section([&](std::string_view name, auto carry) {
    if (!sound || !sections.contains(name)) return;
    Loader loader(carrier, decompressor.get(sections[name], storage, max_section_bytes));
    carry(loader);
    sound = !loader.failed();
  });
  ledger.go_on_from(checkpoint);
  return sound;
}

}  // namespace accelscope::memory
