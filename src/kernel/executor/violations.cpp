#include "kernel/executor/violations.h"

#include "check/access/explain.h"

namespace accelscope::kernel {
namespace {

using check::Fault;
using check::access::Problem;
using check::access::Violation;

void add_allocation(Fault& fault, const Violation& violation, const Allocation& allocation) {
  const check::access::Buffer& buffer = allocation.buffer;
  fault.pool = allocation.pool;
  if (!allocation.allocated.lines.empty() || allocation.allocated.stack != StackId::none)
    fault.related.push_back({"allocated", allocation.allocated});
  if (violation.problem == Problem::use_after_free)
    fault.related.push_back({"freed", allocation.freed});
  const auto offset = static_cast<std::int64_t>(violation.address - buffer.base);
  if (violation.problem == Problem::out_of_bounds)
    fault.evidence.push_back({"side", offset < 0 ? "before" : "after"});
  fault.evidence.push_back({"offset", offset});
  fault.evidence.push_back({"buffer_bytes", static_cast<std::int64_t>(buffer.size)});
}

/// Memory from the host goes by the first parameter that points into it.
std::string name_in_kernel(const Allocation* allocation, const Launch& launch) {
  if (allocation == nullptr) return "";
  if (!allocation->name.empty()) return allocation->name;
  for (std::uint32_t index = 0; index < launch.kernel.parameter_count; ++index) {
    const std::string_view name = launch.kernel.pointers[index];
    if (name.empty()) continue;
    const Address address = *static_cast<const Address*>(launch.arguments[index]);
    if (address == allocation->buffer.base) return fmt::format("`{}`", name);
    if (launch.memory.owner_of(address) == allocation)
      return fmt::format("the buffer that `{}` points into", name);
  }
  return "a buffer";
}

const char* hazard_of(const Violation& violation) {
  if (!writes(violation.access.operation)) return "RAW";
  return writes(violation.earlier->operation) ? "WAW" : "WAR";
}

}  // namespace

std::optional<Fault> describe(const Violation& violation,
                              const check::access::Checker::Target& target,
                              const Allocation* allocation, const Launch& launch, bool has_fenced) {
  const auto name_of_party = [&](const check::access::Accessor& party) {
    return launch.dialect.name_of(launch.shape, party.block, party.thread);
  };
  const check::access::Names names{
      .accessor = name_of_party(violation.access),
      .earlier = violation.earlier ? name_of_party(*violation.earlier) : "",
      .target = name_in_kernel(allocation, launch)};
  const Site& site = launch.program.site(violation.access.site);
  Fault fault{.kind = kind_of(violation.problem),
              .severity = severity_of(violation.problem),
              .kernel = launch.record.kernel,
              .cause = fmt::format("{} {} {}", static_cast<int>(violation.problem), names.target,
                                   writes(violation.access.operation) ? "write" : "read"),
              .message = explain(violation, target, names),
              .help = launch.dialect.help_for(
                  violation, allocation != nullptr && allocation->space == Space::block),
              .count = violation.lanes,
              .bytes = violation.bytes,
              .place = place_of(site),
              .evidence = {{"block", std::int64_t{violation.access.block}},
                           {"thread", std::int64_t{violation.access.thread}},
                           {"access_bytes", static_cast<std::int64_t>(violation.lane_bytes)}}};

  if (violation.earlier) {
    const Site& other = launch.program.site(violation.earlier->site);
    if ((site.flags & other.flags & Site::is_volatile) != 0) {
      if (has_fenced) return std::nullopt;
      fault.severity = Severity::warning;
      fault.details.emplace_back(
          "both are volatile, which orders nothing: a warp's threads need not run in lockstep");
    }
    if (other.depth != 0)
      fault.cause += fmt::format(" {}:{}", other.lines->file, other.lines->line);
    fault.related.push_back(
        {writes(violation.earlier->operation) ? "written" : "read", place_of(other)});
    fault.evidence.push_back({"hazard", hazard_of(violation)});
    fault.evidence.push_back({"other_block", std::int64_t{violation.earlier->block}});
    fault.evidence.push_back({"other_thread", std::int64_t{violation.earlier->thread}});
  }
  if (allocation != nullptr) {
    fault.cause += fmt::format(" {}", row(allocation->allocated.stack));
    add_allocation(fault, violation, *allocation);
  } else {
    fault.evidence.push_back({"address", fmt::format("{:#x}", violation.address)});
  }
  fault.related.push_back({"launched", {.stack = launch.record.stack}});
  return fault;
}

}  // namespace accelscope::kernel
