#include "memory/make_up.h"

#include <algorithm>

#include "base/ascend_modules.h"

namespace accelscope::memory {
namespace {

using symbols::Origins;
using trace::Phase;

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

/// By the library's code that allocated.
Role role_by_code(const Origins::Outline& outline, const trace::Catalog& catalog) {
  const trace::FrameRow& frame = catalog.frame(outline.library);
  const std::string& file = catalog.text(frame.file);
  const std::string& function = catalog.text(frame.function);
  if (has_any(file, {"/transformers/cache_utils.py", "/mem_cache/"}) ||
      has_any(function, {"kv_cache"})) {
    return Role::kv_cache;
  }
  if (has_any(function, {"_init_sharded_param"})) return Role::weights;
  if (has_any(file, {"/torch/nn/parallel/", "/torch/distributed/fsdp/", "/distributed_c10d.py"})) {
    return Role::communication;
  }
  if (has_any(file, {"/torch/nn/modules/"}) && has_any(function, {"__init__", "convert"}))
    return Role::weights;
  return Role::other;
}

std::vector<Slice> largest_first(const std::map<std::string, std::uint64_t>& bytes_by_name) {
  std::vector<Slice> slices;
  for (const auto& [name, bytes] : bytes_by_name) {
    if (!name.empty() && bytes != 0) slices.push_back({name, bytes});
  }
  std::ranges::stable_sort(slices, std::greater(), &Slice::bytes);
  return slices;
}

StringId module_of(const Portion& portion, const ModuleNames& names, const Origins& origins) {
  if (portion.tag.module != StringId::none) return portion.tag.module;
  const trace::FrameRow& frame = origins.catalog().frame(origins.outline(portion.stack).module);
  const auto named = names.find(frame.offset);
  return named != names.end() ? named->second : frame.function;
}

}  // namespace

Role role_of(const Portion& portion, const Pool& pool, const Origins& origins) {
  if (portion.tag.role != Role::other) return portion.tag.role;
  if (pool.info.is_drivers() && is_vendor_module(origins.label(portion.stack).owner))
    return Role::vendor_modules;
  // Libraries keep workspaces and code on the host, and a pool keeps its segments, whoever asked
  // first.
  if (pool.info.name == "host" || pool.info.is_drivers()) return Role::other;
  const Origins::Outline& outline = origins.outline(portion.stack);
  if (outline.backward != FrameId::none) {
    return portion.freed_in == Phase::backward ? Role::temporaries : Role::gradients;
  }
  if (const Role role = role_by_code(outline, origins.catalog()); role != Role::other) return role;
  if (outline.module != FrameId::none || portion.freed_in == Phase::backward)
    return Role::activations;
  if (!outline.in_optimizer) return Role::other;
  return portion.freed_in == Phase::optimizer ? Role::temporaries : Role::optimizer_state;
}

MakeUp make_up(std::span<const Portion> portions, std::uint64_t slack, const Pool& pool,
               const ModuleNames& module_names, const Origins& origins) {
  const trace::Catalog& catalog = origins.catalog();
  std::map<std::tuple<Role, StringId, StringId>, std::uint64_t> by_ids{
      {{Role::pool_slack, StringId::none, StringId::none}, slack}};
  for (const Portion& portion : portions) {
    const StringId owner = portion.tag.owner != StringId::none
                               ? portion.tag.owner
                               : origins.outline(portion.stack).owner;
    by_ids[{role_of(portion, pool, origins), module_of(portion, module_names, origins), owner}] +=
        portion.bytes;
  }
  std::map<std::string, std::uint64_t> roles;
  std::map<std::string, std::uint64_t> modules;
  std::map<std::string, std::uint64_t> owners;
  for (const auto& [ids, bytes] : by_ids) {
    const auto [role, module, owner] = ids;
    roles[std::string(name_of(role))] += bytes;
    modules[catalog.text(module)] += bytes;
    owners[catalog.text(owner)] += bytes;
  }
  return {largest_first(roles), largest_first(modules), largest_first(owners)};
}

}  // namespace accelscope::memory
