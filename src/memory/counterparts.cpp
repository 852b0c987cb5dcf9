#include "memory/counterparts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"

namespace accelscope::memory {
namespace {

/// What is known of one thing. A rule cannot use a trait that is unknown.
struct Traits {
  std::vector<std::optional<std::string>> values;
  std::pair<std::string, std::int64_t> order;
};

/// Things that agree in all these traits pair up, in their order.
struct Rule {
  std::vector<std::size_t> traits;
  /// Only if both sides have as many, since with one more on a side the order proves nothing.
  bool evenly = false;
};

std::optional<std::string> key_of(const Traits& thing, const Rule& rule) {
  std::string key;
  for (const std::size_t trait : rule.traits) {
    if (!thing.values[trait]) return std::nullopt;
    key += *thing.values[trait] + '\0';
  }
  return key;
}

/// Each rule gets what the earlier ones have left.
std::vector<Counterparts> pair_by(const std::array<std::vector<Traits>, 2>& sides,
                                  const std::vector<Rule>& rules) {
  std::array<std::vector<std::size_t>, 2> left;
  for (const std::size_t side : {0U, 1U}) {
    for (std::size_t row = 0; row < sides[side].size(); ++row) left[side].push_back(row);
    std::ranges::stable_sort(
        left[side], {}, [&](std::size_t row) -> const auto& { return sides[side][row].order; });
  }
  std::vector<Counterparts> pairs;
  std::array taken{std::vector<bool>(sides[0].size()), std::vector<bool>(sides[1].size())};
  for (const Rule& rule : rules) {
    std::map<std::string, std::array<std::vector<std::size_t>, 2>> groups;
    for (const std::size_t side : {0U, 1U}) {
      for (const std::size_t row : left[side]) {
        if (const auto key = key_of(sides[side][row], rule)) groups[*key][side].push_back(row);
      }
    }
    for (const auto& [key, rows] : groups) {
      if (rule.evenly && rows[0].size() != rows[1].size()) continue;
      for (std::size_t at = 0; at < std::min(rows[0].size(), rows[1].size()); ++at) {
        pairs.push_back({rows[0][at], rows[1][at]});
        taken[0][rows[0][at]] = taken[1][rows[1][at]] = true;
      }
    }
    for (const std::size_t side : {0U, 1U})
      std::erase_if(left[side], [&](std::size_t row) -> bool { return taken[side][row]; });
  }
  for (const std::size_t row : left[0]) pairs.push_back({row, std::nullopt});
  for (const std::size_t row : left[1]) pairs.push_back({std::nullopt, row});
  return pairs;
}

template <class Thing>
std::array<std::vector<Traits>, 2> describe(std::span<const Thing> before,
                                            std::span<const Thing> after,
                                            Traits (*traits_of)(const Thing&)) {
  std::array<std::vector<Traits>, 2> sides;
  for (const Thing& thing : before) sides[0].push_back(traits_of(thing));
  for (const Thing& thing : after) sides[1].push_back(traits_of(thing));
  return sides;
}

std::string joined(const std::set<std::string>& words) {
  std::string all;
  for (const std::string& word : words) all += word + '\n';
  return all;
}

std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

namespace of_process {

enum Trait : std::uint8_t { identity, name, forked, command, pools, functions, rank };

/// Where ranks are unknown, the order of pids is theirs, since launchers start them in order.
Traits traits(const ProfiledProcess& process) {
  const trace::ProcessInfo& info = process.summary->info;
  std::set<std::string> pool_names;
  std::set<std::string> function_names;
  for (const PoolProfile& pool : process.profile->pools) {
    pool_names.insert(fmt::format("{}:{}", pool.name, pool.device));
    for (const Site& site : pool.sites) {
      if (const auto& where = site.parts[0].origin.where) function_names.insert(where->function);
    }
  }
  // Two dumps from containers can have the same pids for other ranks, and have no start times.
  const std::string start = info.imported ? "" : fmt::format("{} {}", info.pid, info.start_time);
  return {{unless_empty(start), info.name, info.forked ? "forked" : "",
           process.summary->is_command ? "command" : "", joined(pool_names),
           unless_empty(joined(function_names)),
           unless_empty(info.rank ? std::to_string(*info.rank) : "")},
          {"", info.pid}};
}

}  // namespace of_process

namespace of_pool {

enum Trait : std::uint8_t { name, device };

Traits traits(const PoolProfile& pool) {
  return {{pool.name, std::to_string(pool.device)}, {"", pool.device}};
}

}  // namespace of_pool

namespace of_site {

enum Trait : std::uint8_t {
  path,
  file,
  function,
  line,
  operators,
  bytes,
  text,       ///< Empty where the trace has no source.
  source,     ///< The same, but unknown there.
  no_source,  ///< Known only there.
  head,       ///< "cache[key] " of "cache[key] = load(key)", which outlives most edits.
};

Traits traits(const Site& site) {
  std::set<std::string> names;
  for (const SitePart& part : site.parts) names.insert(part.origin.operator_name);
  const Origin& origin = site.parts[0].origin;
  Frame frame = origin.where.value_or(origin.library.value_or(Frame{}));
  if (!origin.where && !origin.library)
    frame.function = fmt::format("{} {}", static_cast<int>(site.kind), origin.operator_name);
  const std::string& location = frame.file.empty() ? frame.module : frame.file;
  const auto position = static_cast<std::int64_t>(
      frame.line == 0 && frame.function.empty() ? frame.module_offset : frame.line);
  return {{location, std::string(base_name(location)), frame.function, std::to_string(position),
           joined(names), fmt::format("{} {}", site.live.bytes, site.peak_bytes), frame.source,
           unless_empty(frame.source),
           frame.source.empty() ? std::optional<std::string>("") : std::nullopt,
           unless_empty(frame.source.substr(0, frame.source.find_first_of("=(")))},
          {location, position}};
}

}  // namespace of_site
}  // namespace

std::vector<Counterparts> pair_processes(std::span<const ProfiledProcess> before,
                                         std::span<const ProfiledProcess> after) {
  using enum of_process::Trait;
  return pair_by(describe(before, after, of_process::traits),
                 {{{identity, name}},
                  {{rank, name, forked, functions}},
                  {{rank, name, forked}},
                  {{name, forked, command, pools, functions}},
                  {{forked, pools, functions}},
                  {{name, forked, command, pools}},
                  {{forked, functions}},
                  {{name, forked, pools}},
                  {{forked, pools}},
                  {{name, forked}},
                  {}});
}

std::vector<Counterparts> pair_pools(std::span<const PoolProfile> before,
                                     std::span<const PoolProfile> after) {
  using enum of_pool::Trait;
  return pair_by(describe(before, after, of_pool::traits), {{{name, device}}, {{name}}});
}

std::vector<Counterparts> pair_sites(std::span<const Site> before, std::span<const Site> after) {
  using enum of_site::Trait;
  return pair_by(describe(before, after, of_site::traits),
                 {// The same code, wherever it now lies.
                  {{file, function, text, operators, line, bytes}},
                  {{path, function, text, operators}, true},
                  {{file, function, text, operators}, true},
                  {{file, function, text, operators, bytes}},
                  {{file, function, text, operators}, true},
                  {{file, function, text, line}},
                  {{file, function, source}},
                  // In a file or a function of another name.
                  {{function, source}},
                  {{source}},
                  {{function, no_source, line, operators, bytes}},
                  // Edited.
                  {{file, function, head, line}},
                  {{file, function, head}, true},
                  {{function, head, operators}, true},
                  {{file, function, operators, bytes}},
                  {{file, function, no_source}, true}});
}

}  // namespace accelscope::memory
