#include "formats/memscope/row_parser.h"

#include <algorithm>

#include "base/text.h"
#include "formats/memscope/vocabulary.h"
#include "trace/limits.h"

namespace accelscope::formats::memscope {
namespace {

struct RowKind {
  std::string_view event;
  std::string_view type;  ///< Empty for any.
  std::optional<Action> action;
};

/// The first that matches counts.
constexpr auto row_kinds = std::to_array<RowKind>({
    {"MALLOC", "", Action::allocate},
    {"FREE", "", Action::free},
    {"ACCESS", "", std::nullopt},
    {"OP_LAUNCH", "ATEN_START", Action::operator_begin},
    {"OP_LAUNCH", "ATEN_END", Action::operator_end},
    {"OP_LAUNCH", "ATB_START", Action::operator_begin},
    {"OP_LAUNCH", "ATB_END", Action::operator_end},
    {"KERNEL_LAUNCH", "KERNEL_LAUNCH", Action::launch},
    {"KERNEL_LAUNCH", "", std::nullopt},
    {"MSTX", "Mark", Action::mark},
    {"MSTX", "Range_start", Action::range_begin},
    {"MSTX", "Range_end", Action::range_end},
    {"SYSTEM", "STEP", Action::step},
    {"SYSTEM", "START_TRACE", Action::start},
    {"SYSTEM", "STOP_TRACE", Action::stop},
    {"SYSTEM", "ACL_FINI", Action::finalize},
    {"SYSTEM", "", std::nullopt},
    {"SNAPSHOT", "", Action::snapshot},
    {"OOM_DETAIL", "OOM_TRIGGER", Action::out_of_memory},
    {"OOM_DETAIL", "", std::nullopt},
});

/// The ledger's limit.
constexpr std::size_t max_pools = 4096;

/// Some versions wrote microseconds under a header that says nanoseconds. A date of this century
/// has 16 digits in those, and 19 in nanoseconds.
std::uint64_t as_nanoseconds(std::uint64_t time) {
  constexpr std::uint64_t sixteen_digits = 1'000'000'000'000'000;
  return time >= sixteen_digits && time < 10 * sixteen_digits ? time * 1000 : time;
}

bool is_true(std::string_view value) { return same_word(value, "true"); }

bool has_too_many_frames(const Row& row) {
  const std::array cells{row[column::python_stack], row[column::native_stack]};
  if (cells[0].size() + cells[1].size() <= trace::most_stack_frames) [[likely]] {
    return false;
  }
  std::size_t frames = 0;
  for (const std::string_view cell : cells) {
    for (std::size_t at = 0; (at = cell.find_first_not_of("\r\n", at)) != std::string_view::npos;) {
      ++frames;
      at = cell.find_first_of("\r\n", at);
    }
  }
  return frames > trace::most_stack_frames;
}

std::string quote(std::string_view cell) { return "'" + shorten(valid_utf8(cell), 40) + "'"; }

}  // namespace

void RowParser::reject(std::string message) {
  if (!error_) error_ = Error{std::move(message)};
}

std::uint64_t RowParser::number(std::string_view what, std::string_view text) {
  if (const auto value = parse_number(text)) [[likely]] {
    return *value;
  }
  reject(fmt::format("{} {}", what, explain_bad_number(text)));
  return 0;
}

Result<bool> RowParser::parse(const ReadRow& row, Record& record) {
  const auto* kind = std::ranges::find_if(row_kinds, [&](const RowKind& each) {
    return same_word(row[column::event], each.event) &&
           (each.type.empty() || same_word(row[column::type], each.type));
  });
  if (kind == row_kinds.end()) {
    if (skip_unknown(row)) return false;
    return fail("Event {} is not one of msMemScope's", quote(row[column::event]));
  }
  if (!kind->action) return false;
  if (has_too_many_frames(row))
    return fail("its stack has more than {}", count_of(trace::most_stack_frames, "frame"));

  const auto cell_number = [&](column::Index index) {
    return row.integers[index] ? *row.integers[index] : number(column_names[index], row[index]);
  };
  record = {.id = cell_number(column::id), .action = *kind->action};
  select_process(cell_number(column::process), record);
  if (row.integers[column::thread] || !is_absent(row[column::thread])) {
    record.thread = static_cast<std::uint32_t>(cell_number(column::thread));
  }
  if (const auto attributes = parse_attributes(row[column::attributes])) {
    parse_details(row, *attributes, record);
  } else {
    reject(fmt::format("Attr {} is not a whole {{key:value,...}}", quote(row[column::attributes])));
  }
  record.time = as_nanoseconds(cell_number(column::time));
  if (error_) return fail(*std::exchange(error_, std::nullopt));
  return true;
}

/// Blank rows, remarks, a repeated header and the events of a later version do no harm.
bool RowParser::skip_unknown(const ReadRow& row) {
  if (same_word(row[column::event], column_names[column::event])) return true;
  const bool has_process = row.integers[column::process] || parse_number(row[column::process]);
  if (is_absent(row[column::event]) || !has_process) {
    const auto filled = std::ranges::count_if(row, [](auto cell) { return !cell.empty(); });
    return filled <= 3 && row[column::attributes].empty();
  }
  // With an address it may be an allocation or a free, and skipping it would falsify the totals.
  if (!is_absent(row[column::pointer])) return false;
  ++unknown_events[quote(fmt::format("{} {}", row[column::event], row[column::type]))];
  return true;
}

void RowParser::select_process(std::uint64_t pid, Record& record) {
  if (pid > INT32_MAX) reject(fmt::format("Process Id {} is too large to be one", pid));
  if (process_ == nullptr || process_->info.pid != static_cast<std::int32_t>(pid)) {
    const auto [entry, added] = index_by_pid_.try_emplace(pid, processes.size());
    if (added) processes.emplace_back().info.pid = static_cast<std::int32_t>(pid);
    process_index_ = entry->second;
    process_ = &processes[process_index_];
  }
  record.process = process_index_;
}

void RowParser::parse_details(const Row& row, const Attributes& attributes, Record& record) {
  const std::string_view name = row[column::name];
  const bool is_users_name = record.action == Action::mark || record.action == Action::range_begin;
  if (record.action != Action::range_end && record.action != Action::step &&
      (is_users_name || !is_absent(name))) {
    record.name = process_->builder.string(name);
  }
  switch (record.action) {
    case Action::allocate:
    case Action::free:
      parse_block(row, attributes, record);
      break;
    case Action::out_of_memory:
      record.size = number("req_size in Attr", attributes.req_size);
      record.pool = device_pool(parse_place(row[column::device]), attributes);
      record.stack = process_->stacks.parse(row[column::python_stack], row[column::native_stack]);
      break;
    case Action::launch:
      record.address = parse_number(attributes.stream_id).value_or(0);
      record.pool = device_pool(parse_place(row[column::device]), attributes);
      break;
    case Action::range_end:
      record.address = parse_number(name.substr(name.rfind(' ') + 1)).value_or(0);
      break;
    case Action::start:
    case Action::snapshot:
      parse_fullness(attributes, record);
      record.pool = device_pool(parse_place(row[column::device]), attributes);
      break;
    default:
      break;
  }
}

void RowParser::parse_fullness(const Attributes& attributes, Record& record) {
  if (!attributes.reserved.empty())
    record.reserved = number("reserved in Attr", attributes.reserved);
  if (attributes.total.empty() || attributes.free.empty()) return;
  record.address = number("total in Attr", attributes.total);
  record.size = record.address - std::min(record.address, number("free in Attr", attributes.free));
}

void RowParser::parse_block(const Row& row, const Attributes& attributes, Record& record) {
  record.address = number("Ptr", row[column::pointer]);
  // A spreadsheet rounds a long number in a cell of its own, but not one inside text.
  if (!attributes.addr.empty() && attributes.addr != row[column::pointer] &&
      number("addr in Attr", attributes.addr) != record.address) {
    reject(fmt::format("Ptr {} differs from addr {} in Attr, as when a spreadsheet has rounded it",
                       quote(row[column::pointer]), quote(attributes.addr)));
  }
  record.allocation_id =
      static_cast<std::uint32_t>(parse_number(attributes.allocation_id).value_or(0));
  record.is_shadow = is_true(attributes.shadow);
  if (!attributes.total.empty()) record.reserved = number("total in Attr", attributes.total);
  record.stack = process_->stacks.parse(row[column::python_stack], row[column::native_stack]);
  record.pool = block_pool(row[column::type], parse_place(row[column::device]), attributes);
  if (record.action == Action::free) {
    // It only helps to find the block, and some versions write it negative.
    if (!attributes.size.starts_with('-')) record.size = parse_number(attributes.size).value_or(0);
    return;
  }
  record.size = number("size in Attr", attributes.size);
  record.is_handle = attributes.alloc_type == "create";
  if (record.pool == PoolId::none) {
    reject("Device Id is missing");
  } else {
    parse_owner(attributes, record);
  }
}

void RowParser::parse_owner(const Attributes& attributes, Record& record) {
  std::string_view owner = attributes.owner;
  if (pool_of(process_->info, record.pool).is_drivers()) {
    if (owner.starts_with(driver_owner_root)) {
      owner.remove_prefix(driver_owner_root.size());
      owner = owner.substr(0, owner.find('@'));
    } else if (const auto module = parse_number(attributes.module_id)) {
      owner = module_name(*module);
    } else {
      // Of a block from while collection was stopped, nothing is known but its place.
      owner = record.is_shadow ? unknown_owner : "";
    }
    if (attributes.caller == library_owner) owner = library_owner;
    // For all but handles, msMemScope writes "normal" whatever the pages are.
    if (record.is_handle || attributes.page_type != "normal") {
      record.pages = process_->builder.string(attributes.page_type);
    }
  }
  record.owner = owner.find('%') == std::string_view::npos
                     ? process_->builder.string(owner)
                     : process_->builder.string(unescape_attribute(owner));
}

RowParser::Place RowParser::parse_place(std::string_view cell) {
  if (is_absent(cell)) return std::nullopt;
  if (same_word(cell, "cpu") || same_word(cell, "host")) return on_host;
  const std::uint64_t device = number("Device Id", cell);
  if (device > INT32_MAX) reject(fmt::format("Device Id {} is too large to be one", device));
  return static_cast<std::int32_t>(device);
}

PoolId RowParser::block_pool(std::string_view type, Place place, const Attributes& attributes) {
  if (!attributes.pool.empty()) return exported_pool(type, place.value_or(on_host), attributes);
  if (same_word(type, "HAL")) {
    if (!place) return PoolId::none;
    return pool(*place == on_host ? pinned_pool : driver_pool, *place, driver_pool, "");
  }
  if (same_word(type, "HOST_PINNED")) return pool(pinned_pool, on_host, driver_pool, "");
  if (same_word(type, "HOST")) return pool("host", on_host, "", "");
  // The workspace pool is written as PTA, and only an owner tells the two apart.
  if (same_word(type, "PTA") && attributes.owner.starts_with("PTA_WORKSPACE")) {
    type = "PTA_WORKSPACE";
  }
  const auto* caching = std::ranges::find_if(
      caching_types, [&](const PoolType& each) { return same_word(type, each.type); });
  if (is_absent(type)) reject("Event Type is missing");
  if (!place) reject("Device Id is missing");
  if (error_) return PoolId::none;
  return pool(caching != caching_types.end() ? caching->pool : type, *place, "", driver_pool);
}

PoolId RowParser::exported_pool(std::string_view type, std::int32_t place,
                                const Attributes& attributes) {
  const std::string name = unescape_attribute(attributes.pool);
  const bool is_drivers = same_word(type, "HAL") || is_true(attributes.pinned);
  return pool(name, place, is_drivers ? name.substr(0, name.find('.')) : "",
              unescape_attribute(attributes.parent));
}

PoolId RowParser::device_pool(Place place, const Attributes& attributes) {
  if (!place) return PoolId::none;
  if (attributes.pool.empty()) return block_pool("HAL", place, attributes);
  return exported_pool(attributes.parent.empty() && *place != on_host ? "HAL" : "", *place,
                       attributes);
}

PoolId RowParser::pool(std::string_view name, std::int32_t place, std::string_view family,
                       std::string_view parent) {
  std::vector<trace::PoolInfo>& pools = process_->info.pools;
  const std::int32_t device = std::max(place, 0);
  for (const trace::PoolInfo& each : pools) {
    if (each.device == device && each.name == name) return each.id;
  }
  if (pools.size() == max_pools) reject("one process has too many pools and devices");
  pools.push_back({.id = static_cast<PoolId>(pools.size() + 1),
                   .name = std::string(name),
                   .device = device,
                   .host_memory = place == on_host && family.empty() && parent.empty(),
                   .family = std::string(family),
                   .parent = std::string(parent)});
  return pools.back().id;
}

}  // namespace accelscope::formats::memscope
