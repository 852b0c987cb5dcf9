#include "kernel/ascendc/faults.h"

#include <fmt/format.h>

#include "kernel/executor/violations.h"

namespace accelscope::kernel::ascendc {
namespace {

void tell(Worker& worker, Site& site, Misuse misuse) {
  worker.report(site, {.kind = misuse.kind,
                       .severity = misuse.severity,
                       .cause = misuse.help,
                       .message = fmt::format("core {} {}", worker.block().id(), misuse.message),
                       .help = misuse.help,
                       .related = std::move(misuse.related)});
}

}  // namespace

void report(Worker& worker, Site& site, Misuse misuse) {
  const bool is_of_flags = misuse.kind == FindingKind::unpaired_flag;
  if (worker.wants(is_of_flags ? check::Tool::synccheck : check::Tool::memcheck))
    tell(worker, site, std::move(misuse));
}

void give_up(Worker& worker, Site& site, Misuse misuse) {
  const bool hangs = misuse.kind == FindingKind::deadlock;
  tell(worker, site, std::move(misuse));
  throw Stop{hangs ? Outcome::hang : Outcome::trap};
}

check::Fault fault_of(Worker& worker, Actor actor, Allocation& allocation, BadAccess access) {
  using check::access::Operation;
  const check::access::Buffer& buffer = allocation.buffer;
  const auto offset = static_cast<std::int64_t>(access.address - buffer.base);
  const check::access::Violation violation{
      .problem = access.problem,
      .access = {worker.id_of(actor.site), access.is_write ? Operation::write : Operation::read,
                 worker.block().id(), static_cast<check::access::ThreadId>(actor.pipe)},
      .address = access.address,
      .lane_bytes = access.bytes,
      .alignment = access.alignment,
      .first_bytes = access.bad_bytes,
      .lanes = 1,
      .bytes = access.bad_bytes,
      .reach = offset < 0 ? -offset : offset + access.bytes - buffer.size};
  return describe(violation, {.buffer = &allocation.buffer}, &allocation, worker.launch(), false)
      .value();
}

void report(Worker& worker, check::Tool tool, const check::Fault& fault) {
  if (!worker.wants(tool)) return;
  worker.publish();
  worker.launch().reporter.report(fault);
}

}  // namespace accelscope::kernel::ascendc
