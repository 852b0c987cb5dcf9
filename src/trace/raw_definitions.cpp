#include "trace/raw_definitions.h"

#include <algorithm>

#include "trace/catalog_codec.h"
#include "trace/launchers.h"
#include "trace/varint.h"

namespace accelscope::trace {
namespace {

std::string owned_text(ByteReader& in) { return std::string(in.text()); }

void read_bypass(ByteReader& in, ProcessInfo& info) {
  const auto pool = std::ranges::find(info.pools, in.varint32<PoolId>(), &PoolInfo::id);
  const std::string_view reason = in.text();
  if (pool != info.pools.end() && pool->bypass.empty()) pool->bypass = reason;
}

/// A component is described again when more is known of it.
void add_component(ProcessInfo& info, Component component) {
  std::erase_if(info.components, [&](const Component& earlier) {
    return earlier.name == component.name && earlier.path == component.path;
  });
  info.components.push_back(std::move(component));
}

void forget_last_launch(std::int32_t pid, std::vector<Launch>& launches) {
  const auto last = std::find_if(launches.rbegin(), launches.rend(),
                                 [&](const Launch& launch) { return launch.pid == pid; });
  if (last != launches.rend()) launches.erase(std::prev(last.base()));
}

void read_record(ByteReader& in, const TimeScale& time, ProcessInfo& info, Catalog& catalog,
                 LauncherVariables& variables, PassingStrings& passing) {
  const auto string = [&] { return in.below<StringId>(catalog.strings.size()); };
  switch (in.below<Definition>(256)) {
    case Definition::string:
      catalog.add(in.text());
      return;
    case Definition::passing_string: {
      const std::uint32_t id = in.varint32();
      passing.add(id, catalog.add(in.text()));
      return;
    }
    case Definition::python_frame: {
      const StringId file = string();
      catalog.frames.push_back(
          {.kind = FrameKind::python, .function = string(), .file = file, .line = in.varint32()});
      return;
    }
    case Definition::native_frame:
      catalog.frames.push_back(
          {.module = in.below<std::uint32_t>(catalog.modules.size()), .offset = in.varint()});
      return;
    case Definition::operator_frame:
      catalog.frames.push_back({.kind = FrameKind::operation, .function = string()});
      return;
    case Definition::label_frame:
      catalog.frames.push_back(
          {.kind = FrameKind::label, .function = string(), .file = string(), .source = string()});
      return;
    case Definition::context_frame:
      catalog.frames.push_back(
          {.kind = in.below<FrameKind>(8), .function = string(), .offset = in.varint()});
      return;
    case Definition::stack:
      catalog.stacks.push_back(
          {in.below<StackId>(catalog.stacks.size()), in.below<FrameId>(catalog.frames.size())});
      return;
    case Definition::module:
      catalog.modules.push_back({owned_text(in), owned_text(in)});
      return;
    case Definition::pool:
      info.pools.push_back({.id = in.varint32<PoolId>(),
                            .name = owned_text(in),
                            .device = static_cast<std::int32_t>(unzigzag(in.varint())),
                            .host_memory = in.below<bool>(2),
                            .family = owned_text(in),
                            .parent = owned_text(in)});
      return;
    case Definition::note:
      info.notes.push_back(owned_text(in));
      return;
    case Definition::component:
      add_component(info, {owned_text(in), owned_text(in), owned_text(in), owned_text(in)});
      return;
    case Definition::bypass:
      read_bypass(in, info);
      return;
    case Definition::exec:
      info.launches.push_back({in.varint32<std::int32_t>(), time.nanoseconds(in.varint()),
                               in.below<Obstacle>(256), owned_text(in)});
      return;
    case Definition::exec_failed:
      forget_last_launch(in.varint32<std::int32_t>(), info.launches);
      return;
    case Definition::rank: {
      const std::string name = owned_text(in);
      variables[name] = in.varint32<std::int32_t>();
      return;
    }
  }
  in.reject();
}

}  // namespace

void PassingStrings::add(std::uint32_t id, StringId string) {
  const auto last = runs_.upper_bound(id);
  if (last != runs_.end() && last->first + last->second.count == id &&
      last->second.first_row + last->second.count == row(string)) {
    ++last->second.count;
  } else {
    runs_[id] = {1, row(string)};
  }
}

std::uint64_t PassingStrings::find(std::uint64_t id) const {
  if ((id & passing_bit) == 0) return id;
  const auto run = runs_.lower_bound(static_cast<std::uint32_t>(id));
  if (run == runs_.end() || id - run->first >= run->second.count) return 0;
  return run->second.first_row + (id - run->first);
}

void read_definitions(RawStream& stream, const TimeScale& time, ProcessInfo& info, Catalog& catalog,
                      PassingStrings& passing) {
  LauncherVariables variables;
  while (const auto chunk = stream.next()) {
    ByteReader records(*chunk);
    while (!records.done()) read_record(records, time, info, catalog, variables, passing);
    if (records.failed()) stream.reject();
  }
  if (!has_bounded_stacks(catalog)) {
    catalog.stacks.resize(1);
    stream.reject();
  }
  set_rank(info, variables);
}

}  // namespace accelscope::trace
