#include "memory/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "memory/leaks.h"

namespace accelscope::memory {
namespace {

using symbols::Origins;

void word_invalid_free(const Fault& fault, const Pool& pool, Finding& finding) {
  const std::uint64_t offset = fault.address - fault.block_address;
  if (fault.wrong_call) {
    finding.message =
        fmt::format("a block of {} was passed to the wrong free function, which refused it",
                    format_bytes(fault.block_size));
    finding.help = "pinned host memory and device memory each have their own free";
  } else if (!fault.allocated_by) {
    const bool is_handle = !pool.info.family.empty() && (fault.address & trace::handle_bit) != 0;
    finding.message =
        fmt::format("free of {}{:#x}, which is not a live block", is_handle ? "handle " : "",
                    fault.address & ~(is_handle ? trace::handle_bit : 0));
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

Finding describe(const Fault& fault, const Pool& pool, const Origins& origins) {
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
    word_invalid_free(fault, pool, finding);
  }
  return finding;
}

std::vector<Finding> describe_faults(const Pool& pool, const Origins& origins) {
  using Key = Origins::CallKey;
  const auto key_of = [&](std::optional<StackId> stack) {
    return stack ? std::optional(origins.call_key(*stack)) : std::nullopt;
  };
  std::vector<Finding> findings;
  std::map<std::tuple<FindingKind, Key, std::optional<Key>, std::optional<Key>>, std::size_t> rows;
  for (const Fault& fault : pool.ledger.faults()) {
    const auto [entry, added] =
        rows.try_emplace({fault.kind, origins.call_key(fault.stack), key_of(fault.allocated_by),
                          key_of(fault.freed_by)},
                         findings.size());
    if (added) findings.push_back(describe(fault, pool, origins));
    findings[entry->second].count += fault.count;
  }
  return findings;
}

}  // namespace

PoolFindings find_in(const Pool& pool, const Ledger& ledger, const trace::ProcessInfo& process,
                     const Origins& origins) {
  PoolFindings found{.findings = describe_faults(pool, origins)};
  if (auto leaks = find_leaks(pool, ledger, process, origins)) {
    std::ranges::move(leaks->findings, std::back_inserter(found.findings));
    found.left_by_libraries = leaks->left_by_libraries;
  }
  for (Finding& finding : found.findings) {
    finding.pid = process.pid;
    finding.pool = pool.info.name;
    finding.device = pool.info.device;
  }
  return found;
}

}  // namespace accelscope::memory
