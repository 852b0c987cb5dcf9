#include "formats/memscope/export.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <set>

#include "base/text.h"
#include "formats/memscope/lanes.h"
#include "formats/memscope/stack_text.h"
#include "formats/memscope/table.h"
#include "formats/memscope/values.h"
#include "formats/memscope/vocabulary.h"
#include "memory/leaks.h"

namespace accelscope::formats::memscope {
namespace {

using trace::Event;
using trace::EventKind;
using trace::FrameKind;

constexpr std::string_view absent = "N/A";

/// Insight matches a free to its block by the text of Ptr, whichever process or pool wrote it. So
/// each further pool that uses an address in a lane spells it with one more leading zero.
class Spellings {
 public:
  std::string spell(const Lane& lane, std::uint32_t pool_serial, Address address) {
    const auto lane_number =
        lanes_.try_emplace({lane.type, lane.device}, lanes_.size()).first->second;
    const auto [entry, added] = zeros_.try_emplace({pool_serial, address});
    if (added) entry->second = users_[{lane_number, address}]++;
    return fmt::format("0x{:0{}x}", address, 16 + entry->second);
  }

  /// Between processes.
  void forget_pools() { zeros_.clear(); }

 private:
  using Counts = boost::unordered_flat_map<std::pair<std::uint32_t, Address>, std::uint32_t>;

  std::map<std::pair<std::string_view, std::string>, std::uint32_t> lanes_;
  Counts users_;
  Counts zeros_;
};

/// What the rows of one stack have in common.
struct Site {
  StackText text;
  std::string operation;
  std::string owner;
  std::string pages;
  bool called_by_library = false;
};

class DumpExporter final : public Exporter {
 public:
  explicit DumpExporter(std::unique_ptr<TableWriter> table) : table_(std::move(table)) {}

  void begin_process(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                     memory::Ledger& ledger) override {
    state_.emplace(process, start_unix_ns, assign_lanes(process.info));
    if (!process.info.imported)
      state_->origins.emplace(process.catalog, std::vector<std::string>());
    const auto device =
        std::ranges::find_if(process.info.pools, &trace::PoolInfo::is_device_memory);
    if (device != process.info.pools.end()) state_->main_device = std::to_string(device->device);
    state_->steps = ledger.steps().completed();
    state_->paused = ledger.is_paused();
    spellings_.forget_pools();
    ledger.listen([this](const memory::Pool& pool) -> memory::BlockListener {
      return [this, &pool](bool entered, Address address, std::uint64_t size, StackId stack) {
        write_block(pool, entered, address, size, stack);
      };
    });
  }

  void add(const Event& event) override {
    State& state = *state_;
    state.event = event;
    switch (event.kind) {
      case EventKind::release:
        state.release_by_thread[event.thread] = event.stack;
        break;
      case EventKind::teardown:
        state.torn_down = true;
        break;
      case EventKind::pause:
      case EventKind::resume:
        state.paused = event.kind == EventKind::pause;
        break;
      case EventKind::step:
        // The range that follows is the step there too.
        if (event.value == static_cast<std::uint64_t>(trace::StepSource::range)) break;
        write({"", "SYSTEM", "STEP", std::to_string(++state.steps)}, state.main_device);
        break;
      case EventKind::mark:
        write({"", "MSTX", "Mark", name_in(event)}, state.main_device);
        break;
      case EventKind::range_begin:
        state.range_numbers[event.address] = ++state.ranges;
        write({"", "MSTX", "Range_start", name_in(event)}, state.main_device);
        break;
      case EventKind::range_end:
        if (const auto begun = state.range_numbers.extract(event.address)) {
          write({"", "MSTX", "Range_end", fmt::format("{}{}", range_end_lead, begun.mapped())},
                state.main_device);
        }
        break;
      case EventKind::launch:
        write_for_device("KERNEL_LAUNCH", "KERNEL_LAUNCH", name_in(event),
                         fmt::format("streamId:{},taskId:{}", event.address, ++state.launches));
        break;
      case EventKind::out_of_memory:
        write_for_device("OOM_DETAIL", "OOM_TRIGGER", "OOM_Trigger",
                         fmt::format("func:N/A,req_size:{},flag:0", event.value));
        break;
      case EventKind::device_usage:
        write_for_device("SNAPSHOT", "SNAPSHOT", "",
                         fmt::format("total:{},free:{}", event.address,
                                     event.address - std::min(event.address, event.value)));
        break;
      default:
        break;
    }
  }

  void end_process() override {
    // This row tells an import whether what is live was never freed, or only not yet.
    const trace::ProcessInfo& info = state_->process.info;
    const bool saw_exit = info.ending == trace::Ending::exit && !state_->paused && !info.has_holes;
    if (!state_->pid.empty()) write({"", "SYSTEM", saw_exit ? "ACL_FINI" : "STOP_TRACE"}, absent);
    state_.reset();
  }

  Result<> commit() override {
    if (rows_ == 0)
      return fail("there is nothing to export: no block, mark or launch was recorded");
    return written_.and_then([&] { return table_->commit(); });
  }

 private:
  /// Of the process that is being written.
  struct State {
    State(const trace::ProcessReader& reader, std::uint64_t start, std::map<PoolId, Lane> assigned)
        : process(reader), start_unix_ns(start), lanes(std::move(assigned)) {}

    const trace::ProcessReader& process;
    std::uint64_t start_unix_ns;
    std::map<PoolId, Lane> lanes;
    std::optional<symbols::Origins> origins;
    std::string pid;  ///< Empty until its first row.
    std::string main_device = "cpu";
    Event event;
    boost::unordered_flat_map<std::pair<PoolId, Address>, std::uint64_t> allocation_ids;
    std::unordered_map<StackId, Site> sites;
    std::unordered_map<std::uint32_t, StackId> release_by_thread;
    std::unordered_map<std::uint64_t, std::uint64_t> range_numbers;
    std::uint64_t last_time = 0;
    std::uint64_t steps = 0;
    std::uint64_t ranges = 0;
    std::uint64_t launches = 0;
    bool torn_down = false;
    bool paused = false;
  };

  [[nodiscard]] std::string name_in(const Event& event) const {
    return valid_utf8(state_->process.catalog.text(static_cast<StringId>(event.value)));
  }

  /// Valid until the next call.
  const Site& site_of(StackId stack) {
    constexpr std::size_t max_sites = 8192;
    if (state_->sites.size() > max_sites) state_->sites.clear();
    const auto [entry, added] = state_->sites.try_emplace(stack);
    Site& site = entry->second;
    if (!added) return site;
    const trace::Catalog& catalog = state_->process.catalog;
    site.text = format_stack(catalog, stack);
    site.called_by_library =
        state_->origins && !memory::is_allocated_directly(stack, *state_->origins);
    for (; stack != StackId::none; stack = catalog.stack(stack).parent) {
      const trace::FrameRow& frame = catalog.frame(catalog.stack(stack).frame);
      if (frame.kind == FrameKind::operation && site.operation.empty()) {
        site.operation = valid_utf8(catalog.text(frame.function));
      } else if (frame.kind == FrameKind::label) {
        site.owner = catalog.text(frame.function);
        site.pages = catalog.text(frame.source);
      }
    }
    return site;
  }

  [[nodiscard]] std::string driver_attributes(const Site& site, Address address) const {
    // An import works out anew which blocks are a caching pool's.
    const auto& pools = state_->process.info.pools;
    const bool is_segment = std::ranges::count(pools, site.owner, &trace::PoolInfo::name) != 0;
    const bool is_applications = site.owner.empty() || site.owner == application_owner;
    std::string text;
    if (!site.owner.empty()) {
      text = fmt::format(",owner:{}{}", driver_owner_root,
                         escape_attribute(is_segment ? application_owner : site.owner));
    }
    text += fmt::format(",page_type:{},alloc_type:{}",
                        site.pages == "huge" || site.pages == "giant" ? site.pages : "normal",
                        (address & trace::handle_bit) != 0 ? "create" : "alloc");
    if (is_applications && site.called_by_library) text += fmt::format(",caller:{}", library_owner);
    return text;
  }

  void write_block(const memory::Pool& pool, bool entered, Address address, std::uint64_t size,
                   StackId allocated_by) {
    State& state = *state_;
    // What a report calls live at the end is live before the teardown. Leaks are judged after it.
    if (state.torn_down && !pool.info.is_drivers()) return;
    const auto known = state.lanes.find(pool.info.id);
    if (known == state.lanes.end()) return;
    const Lane& lane = known->second;

    std::uint64_t& id = state.allocation_ids[{pool.info.id, address}];
    if (entered) id = ++allocations_;
    // In our own traces a handle may have the value of an address, so it keeps its mark.
    const Address shown = state.process.info.imported ? address & ~trace::handle_bit : address;
    const std::string pointer = spellings_.spell(lane, row(pool.info.id), shown);
    std::string attributes = fmt::format("{{allocation_id:{},addr:{},size:{}", id, pointer, size);
    if (!entered) state.allocation_ids.erase({pool.info.id, address});

    const std::uint64_t used = pool.ledger.now().live.bytes;
    if (lane.is_caching()) {
      attributes +=
          fmt::format(",total:{},used:{}", pool.reserve ? pool.reserve->bytes : used, used);
    } else if (lane.is_host()) {
      attributes += fmt::format(",pinned:{},used:{}", pool.info.is_drivers(), used);
    }
    const StackId freed_by = state.event.kind == EventKind::outcome
                                 ? state.release_by_thread[state.event.thread]
                                 : state.event.stack;
    const Site& site = site_of(entered ? allocated_by : freed_by);
    if (entered && pool.info.is_drivers()) {
      attributes += driver_attributes(site, address);
    } else if (entered && !site.owner.empty()) {
      attributes += ",owner:" + escape_attribute(site.owner);
    }
    attributes += lane.identity + "}";
    write({"", entered ? "MALLOC" : "FREE", lane.type, site.operation, "", "", "", "", pointer,
           attributes, site.text.python, site.text.native},
          lane.device);
  }

  void write_for_device(std::string_view event, std::string_view type, std::string_view name,
                        std::string_view attributes) {
    const auto known = state_->lanes.find(state_->event.pool);
    if (known == state_->lanes.end()) return;
    const Lane& lane = known->second;
    const Site& site = site_of(state_->event.stack);
    write({"", event, type, name, "", "", "", "", "",
           fmt::format("{{{}{}}}", attributes, lane.identity), site.text.python, site.text.native},
          lane.device);
  }

  /// A dump tells processes apart by pid alone, but an exec or another input may repeat one.
  std::string claim_pid() {
    constexpr std::int64_t beyond_any_pid = 10'000'000;
    const trace::ProcessInfo& info = state_->process.info;
    std::int64_t pid = info.pid + (info.ending == trace::Ending::exec ? beyond_any_pid : 0);
    while (!pids_.insert(pid).second) pid += beyond_any_pid;
    if (pid != info.pid) {
      notes.push_back(fmt::format("{} shares pid {} with another program, and is written as {}",
                                  info.name, info.pid, pid));
    }
    return std::to_string(pid);
  }

  /// Fills in the cells that every row has, from the current event.
  void write(Row row, std::string_view device) {
    if (!written_) return;
    if (state_->pid.empty()) state_->pid = claim_pid();
    // Insight sorts by time alone, so a free must not tie with the next block at its address.
    state_->last_time = std::max(state_->last_time + 1, state_->start_unix_ns + state_->event.time);
    const std::string id = std::to_string(++rows_);
    const std::string time = std::to_string(state_->last_time);
    const std::string thread = std::to_string(state_->event.thread);
    row[column::id] = id;
    row[column::time] = time;
    row[column::process] = state_->pid;
    row[column::thread] = thread;
    row[column::device] = device;
    if (row[column::name].empty() && row[column::event] != "MSTX") row[column::name] = absent;
    if (row[column::pointer].empty()) row[column::pointer] = absent;
    written_ = table_->add(row);
  }

  std::unique_ptr<TableWriter> table_;
  Result<> written_;
  std::optional<State> state_;
  Spellings spellings_;
  std::set<std::int64_t> pids_;
  std::uint64_t rows_ = 0;
  std::uint64_t allocations_ = 0;
};

std::unique_ptr<Exporter> exporter_for(std::unique_ptr<TableWriter> table) {
  return std::make_unique<DumpExporter>(std::move(table));
}

bool is_name_for_insight(std::string_view name) {
  const std::size_t digits = name.find_first_of("0123456789");
  const std::string_view lead = name.substr(0, digits);
  return (lead == "memscope_dump_" || lead == "leaks_dump_") && name.ends_with(".db") &&
         name.find_first_not_of("0123456789", digits) == name.size() - 3;
}

}  // namespace

Result<std::unique_ptr<Exporter>> export_csv(const ExportOptions& options) {
  return write_csv(options.output).map(exporter_for);
}

Result<std::unique_ptr<Exporter>> export_database(const ExportOptions& options) {
  auto exporter = write_database(options.output).map(exporter_for);
  if (exporter && !is_name_for_insight(options.output.filename().string())) {
    (*exporter)->notes.emplace_back(
        "MindStudio Insight opens it only under a name like memscope_dump_1.db");
  }
  return exporter;
}

}  // namespace accelscope::formats::memscope
