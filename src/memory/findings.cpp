#include "memory/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "memory/lines.h"

namespace accelscope::memory {
namespace {

using symbols::Origins;

void word_invalid_free(const Fault& fault, Finding& finding) {
  const std::uint64_t offset = fault.address - fault.block_address;
  if (!fault.allocated_by) {
    finding.message = fmt::format("free of {:#x}, which is not a live block", fault.address);
    finding.help = "is this pointer from another allocator, from the stack, or never set?";
  } else if (offset == 0) {
    finding.message = fmt::format("free of a mapping of {}", format_bytes(fault.block_size));
    finding.help = "release it with munmap";
  } else {
    finding.message = fmt::format("free of an address {} inside a block of {}",
                                  count_of(offset, "byte"), format_bytes(fault.block_size));
    finding.help = "free the address that the allocation returned";
  }
}

Finding describe(const Fault& fault, const Origins& origins) {
  Finding finding{
      .kind = fault.kind, .severity = Severity::error, .origin = origins.describe(fault.stack)};
  if (fault.freed_by) finding.related.push_back({"freed", origins.describe(*fault.freed_by)});
  if (fault.allocated_by) {
    finding.related.push_back({"allocated", origins.describe(*fault.allocated_by)});
    finding.bytes = fault.block_size;
  }
  if (fault.kind == FindingKind::double_free) {
    finding.message = fmt::format("a block of {} was freed twice", format_bytes(fault.block_size));
    finding.help = "give the block one owner, or clear the pointer at the first free";
  } else if (fault.kind == FindingKind::overlapping_allocation) {
    finding.message = fmt::format("a new block of {} at {:#x} overlaps a live one of {} at {:#x}",
                                  format_bytes(fault.size), fault.address,
                                  format_bytes(fault.block_size), fault.block_address);
    finding.help = "the pool gave the same bytes out twice, or a free was not reported";
  } else {
    word_invalid_free(fault, finding);
  }
  return finding;
}

std::vector<Finding> describe_faults(const PoolLedger& ledger, const Origins& origins) {
  using Key = Origins::CallKey;
  const auto key_of = [&](std::optional<StackId> stack) {
    return stack ? std::optional(origins.call_key(*stack)) : std::nullopt;
  };
  std::vector<Finding> findings;
  std::map<std::tuple<FindingKind, Key, std::optional<Key>, std::optional<Key>>, std::size_t> rows;
  for (const Fault& fault : ledger.faults()) {
    const auto [entry, added] =
        rows.try_emplace({fault.kind, origins.call_key(fault.stack), key_of(fault.allocated_by),
                          key_of(fault.freed_by)},
                         findings.size());
    if (added) findings.push_back(describe(fault, origins));
    findings[entry->second].count += fault.count;
  }
  return findings;
}

/// Runtimes leave blocks behind by design: an interpreter at exit, a library as it loads, and a
/// Python package in its caches.
bool is_users_block(StackId stack, std::string_view interpreter, const Origins& origins) {
  const Origins::Outline& outline = origins.outline(stack);
  if (outline.innermost == FrameId::none) return interpreter.empty();
  const trace::Catalog& catalog = origins.catalog();
  const std::string& caller = catalog.modules[catalog.frame(outline.innermost).module].path;
  const bool in_python_library = catalog.frame(outline.library).kind == trace::FrameKind::python;
  return outline.own != FrameId::none && !outline.importing && !in_python_library &&
         (interpreter.empty() || caller != interpreter);
}

Finding describe_leak(Line line) {
  return {.kind = FindingKind::leak,
          .severity = Severity::warning,
          .message = fmt::format(
              "{} in {} had no pointer to {} at exit", format_bytes(line.usage.bytes),
              count_of(line.usage.blocks, "block"), line.usage.blocks == 1 ? "it" : "them"),
          .help = "free each block before its last pointer is overwritten or goes out of scope",
          .count = line.usage.blocks,
          .bytes = line.usage.bytes,
          .origin = std::move(line.origin)};
}

}  // namespace

PoolFindings find_in(const Ledger::Pool& pool, const trace::ProcessInfo& process,
                     const Origins& origins) {
  PoolFindings found{.findings = describe_faults(pool.ledger, origins)};

  const auto python = std::ranges::find(process.components, "python", &trace::Component::name);
  const std::string interpreter = python == process.components.end() ? "" : python->path;
  std::map<Origins::CallKey, std::vector<SiteUsage>> leaks;
  for (const auto& [stack, unreachable] : pool.unreachable) {
    const Origins::Outline& outline = origins.outline(stack);
    // A library may keep a mapping's address in a form that the search cannot recognise.
    const bool mapped_directly = outline.own != FrameId::none && outline.own == outline.innermost;
    Usage users;
    (is_users_block(stack, interpreter, origins) ? users : found.left_by_libraries) +=
        unreachable.blocks;
    (mapped_directly ? users : found.left_by_libraries) += unreachable.mappings;
    if (users.blocks != 0 && process.ending == trace::Ending::exit) {
      leaks[origins.call_key(stack)].push_back({stack, users});
    }
  }
  for (const auto& [call, sites] : leaks) {
    found.findings.push_back(describe_leak(std::move(group_by_line(sites, origins).front())));
  }

  for (Finding& finding : found.findings) {
    finding.pid = process.pid;
    finding.pool = pool.info.name;
    finding.device = pool.info.device;
  }
  return found;
}

}  // namespace accelscope::memory
