#include "memory/leaks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "memory/lines.h"
#include "symbols/libraries.h"

namespace accelscope::memory {
namespace {

using symbols::Origins;
using trace::FrameKind;

using SitesByCall = std::map<Origins::CallKey, std::vector<SiteUsage>>;

/// Runtimes leave blocks behind by design: an interpreter at exit, a library as it loads, and a
/// Python package in its caches.
bool is_users_block(StackId stack, std::string_view interpreter, const Origins& origins) {
  const Origins::Outline& outline = origins.outline(stack);
  if (outline.innermost == FrameId::none) return interpreter.empty();
  const trace::Catalog& catalog = origins.catalog();
  const std::string& caller = catalog.modules[catalog.frame(outline.innermost).module].path;
  const bool in_python_library = catalog.frame(outline.library).kind == FrameKind::python;
  return outline.own != FrameId::none && !outline.importing && !in_python_library &&
         (interpreter.empty() || caller != interpreter);
}

/// Another tool's stacks do not show who made the call, so the block's owner has to tell.
bool is_applications(StackId stack, const Origins& origins) {
  const std::string owner = origins.label(stack).owner;
  return owner.empty() || owner == "APP";
}

Finding describe_leak(std::span<const SiteUsage> sites, const Origins& origins) {
  Line line = std::move(group_by_line(sites, origins).front());
  return {.kind = FindingKind::leak,
          .severity = Severity::warning,
          .message = fmt::format("{} in {}", format_bytes(line.usage.bytes),
                                 count_of(line.usage.blocks, "block")),
          .count = line.usage.blocks,
          .bytes = line.usage.bytes,
          .origin = std::move(line.origin)};
}

Leaks find_unreachable(const Pool& pool, const trace::ProcessInfo& process,
                       const Origins& origins) {
  const auto python = std::ranges::find(process.components, "python", &trace::Component::name);
  const std::string interpreter = python == process.components.end() ? "" : python->path;
  Leaks leaks;
  SitesByCall accused;
  for (const auto& [stack, unreachable] : pool.unreachable) {
    const Origins::Outline& outline = origins.outline(stack);
    // A library may keep a mapping's address in a form that the search cannot recognise.
    const bool mapped_directly = outline.own != FrameId::none && outline.own == outline.innermost;
    Usage users;
    (is_users_block(stack, interpreter, origins) ? users : leaks.left_by_libraries) +=
        unreachable.blocks;
    (mapped_directly ? users : leaks.left_by_libraries) += unreachable.mappings;
    if (users.blocks != 0 && process.ending == trace::Ending::exit) {
      accused[origins.call_key(stack)].push_back({stack, users});
    }
  }
  for (const auto& [call, sites] : accused) {
    Finding& leak = leaks.findings.emplace_back(describe_leak(sites, origins));
    leak.message += fmt::format(" had no pointer to {} at exit", leak.count == 1 ? "it" : "them");
    leak.help = "free each block before its last pointer is overwritten or goes out of scope";
  }
  return leaks;
}

Leaks find_never_freed(const Pool& pool, const trace::ProcessInfo& process,
                       const Origins& origins) {
  Leaks leaks;
  SitesByCall accused;
  for (const SiteUsage& site : pool.ledger.never_freed()) {
    if (site.usage.bytes == 0) continue;  // Another process's memory, or a mere registration.
    if (process.imported ? is_applications(site.stack, origins)
                         : is_allocated_directly(site.stack, origins)) {
      accused[origins.call_key(site.stack)].push_back(site);
    } else {
      leaks.left_by_libraries += site.usage;
    }
  }
  for (const auto& [call, sites] : accused) {
    Finding& leak = leaks.findings.emplace_back(describe_leak(sites, origins));
    leak.message += leak.count == 1 ? " was never freed" : " were never freed";
    leak.help = "free each block when its last use is over";
    for (const SiteUsage& site : sites) {
      const auto keeper = pool.kept_by.find(site.stack);
      if (keeper == pool.kept_by.end()) continue;
      leak.related = {{"kept", origins.describe(keeper->second)}};
      leak.help = "it was released, but lives until its mappings and sub-buffers are gone too";
    }
  }
  return leaks;
}

}  // namespace

/// Wrappers from a vendor's headers, and a runtime that is linked statically, lie in the same file
/// as the user's frame.
bool is_allocated_directly(StackId stack, const Origins& origins) {
  const Origins::Outline& outline = origins.outline(stack);
  if (outline.own == FrameId::none) return false;
  const trace::Catalog& catalog = origins.catalog();
  const trace::FrameRow& caller = catalog.frame(outline.innermost);
  if (!caller.library || caller.module == catalog.frame(outline.own).module) {
    return caller.kind == FrameKind::native;
  }
  return catalog.frame(outline.library).kind != FrameKind::python &&
         symbols::is_thin_binding(catalog.modules[caller.module].path);
}

std::optional<Leaks> find_leaks(const Pool& pool, const Ledger& ledger,
                                const trace::ProcessInfo& process, const Origins& origins) {
  if (pool.ledger.coverage() == Coverage::patchy) return std::nullopt;
  if (pool.info.name == "host" && ledger.was_scanned()) {
    return find_unreachable(pool, process, origins);
  }
  if (pool.info.is_drivers() && process.ending == trace::Ending::exit && !ledger.is_paused()) {
    return find_never_freed(pool, process, origins);
  }
  return std::nullopt;
}

}  // namespace accelscope::memory
