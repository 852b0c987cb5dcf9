#include "kernel/executor/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace accelscope::kernel {
namespace {

/// What its own file has under that name, or else what all share.
template <class Key, class Value>
Value look_up(const std::map<Key, Value>& known, std::string_view source, std::string_view symbol) {
  auto found = known.find({symbol, source});
  if (found == known.end()) found = known.find({symbol, ""});
  return found != known.end() ? found->second : nullptr;
}

void adopt(const Variable& variable, std::uint64_t margin, Memory& memory) {
  const bool is_managed = variable.kind == Variable::Kind::managed;
  Allocation* allocation = memory.adopt(reinterpret_cast<Address>(address_of(variable)),
                                        variable.bytes, Space::variable, margin);
  if (allocation == nullptr) return;
  allocation->name = name_of(variable);
  allocation->allocated = place_of(*variable.declared);
  allocation->buffer.writable = is_managed || variable.kind == Variable::Kind::device;
}

}  // namespace

void* address_of(const Variable& variable) {
  return variable.kind == Variable::Kind::managed ? *static_cast<void**>(variable.address)
                                                  : variable.address;
}

check::Place place_of(const Site& site) {
  check::Place place;
  for (const Line& line : std::span(site.lines, site.depth)) {
    place.lines.push_back({line.file, line.line, line.function});
  }
  return place;
}

std::string name_of(const Variable& variable) {
  constexpr std::array kinds{"device", "constant",       "managed", "read-only",
                             "shared", "dynamic shared", "local"};
  const char* kind = kinds.at(static_cast<std::size_t>(variable.kind));
  if (*variable.name == '\0') return fmt::format("{} memory", kind);
  return fmt::format("{} `{}`", kind, variable.name);
}

void Program::add_unit(const Unit& unit, Memory& memory) {
  for (const Kernel& each : std::span(unit.kernels, unit.kernel_count)) {
    kernels_[{each.symbol, each.source}] = &each;
  }
  for (const Variable* each : std::span(unit.variables, unit.variable_count)) {
    variables_[{each->symbol, each->source}] = each;
    if (each->kind != Variable::Kind::managed) adopt(*each, variable_margin, memory);
    if (each->kind != Variable::Kind::device && each->kind != Variable::Kind::constant) continue;
    const std::string_view value(static_cast<const char*>(each->address), each->bytes);
    first_values_.emplace_back(each, value.substr(0, value.find_last_not_of('\0') + 1));
  }
}

void Program::name_kernel(const void* on_host, std::string_view source, std::string_view symbol) {
  if (const Kernel* found = look_up(kernels_, source, symbol)) {
    host_kernels_[on_host] = {found, source.starts_with(ascendc_tag)};
  }
}

void Program::name_variable(void* on_host, std::string_view source, std::string_view symbol,
                            Memory& memory) {
  const Variable* found = look_up(variables_, source, symbol);
  if (found == nullptr || !host_variables_.emplace(on_host, found).second) return;
  if (found->kind != Variable::Kind::managed) return;
  std::memcpy(on_host, address_of(*found), found->bytes);
  *static_cast<void**>(found->address) = on_host;
  adopt(*found, 0, memory);
}

Program::HostKernel Program::kernel(const void* on_host) const {
  const auto found = host_kernels_.find(on_host);
  return found != host_kernels_.end() ? found->second : HostKernel{};
}

const Kernel* Program::kernel_named(std::string_view symbol) const {
  const auto found = kernels_.lower_bound({symbol, ""});
  return found != kernels_.end() && found->first.first == symbol ? found->second : nullptr;
}

const Variable* Program::variable(const void* on_host) const {
  const auto found = host_variables_.find(on_host);
  return found != host_variables_.end() ? found->second : nullptr;
}

void Program::restore_variables() const {
  for (const auto& [each, value] : first_values_) {
    auto* bytes = static_cast<char*>(each->address);
    // One that cannot change lies in read-only memory.
    const std::string_view now(bytes, each->bytes);
    if (now.starts_with(value) && now.find_first_not_of('\0', value.size()) == std::string::npos)
      continue;
    std::fill(std::ranges::copy(value, bytes).out, bytes + each->bytes, '\0');
  }
}

check::access::SiteId Program::number(Site& site) {
  const std::lock_guard lock(sites_mutex_);
  if (site.id == 0) {
    if (sites_.size() + 1 == check::access::max_sites)
      throw std::length_error("the program's kernels have more than a million accesses");
    sites_.push_back(&site);
    __atomic_store_n(&site.id, static_cast<std::uint32_t>(sites_.size()), __ATOMIC_RELAXED);
  }
  return site.id;
}

const Site& Program::site(check::access::SiteId id) {
  static constexpr Site nowhere{};
  const std::lock_guard lock(sites_mutex_);
  return id != 0 && id <= sites_.size() ? *sites_[id - 1] : nowhere;
}

}  // namespace accelscope::kernel
