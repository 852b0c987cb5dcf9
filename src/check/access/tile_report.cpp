#include "check/access/tile_report.h"

#include <utility>

namespace accelscope::check::access {
namespace {

/// A launch that is left out still has to mark what it writes.
CheckerOptions options_for(const Sink& sink, const Launch& launch) {
  return {.memcheck = launch.selected && sink.wants(Tool::memcheck),
          .initcheck = sink.wants(Tool::initcheck),
          .racecheck = launch.selected && sink.wants(Tool::racecheck)};
}

const char* help_for(Problem problem) {
  switch (problem) {
    case Problem::out_of_bounds:
      return "check the mask or `boundary_check`, the strides, and the size of the grid";
    case Problem::wild_pointer:
      return "an address that is cast to a pointer must come from the `data_ptr()` of a tensor";
    case Problem::wrapped_offset:
      return "widen the index before it is multiplied, as in `tl.program_id(0).to(tl.int64)`";
    case Problem::use_after_free:
      return "keep the tensor and its storage alive for as long as a kernel has its address";
    case Problem::permission:
      return "the tensor shares a read-only array or buffer; write to a `clone()` of it";
    case Problem::misaligned:
      return "a pointer that is cast to a wider type must be aligned for that type";
    case Problem::outside_view:
      return "pass the tensor's strides or make it contiguous, and mask by its own shape";
    case Problem::uninitialized:
      return "mask the load, write all of the tensor first, or make it with `torch.zeros`";
    case Problem::race:
      return "programs run in any order: give each its own elements, or use atomics or two "
             "launches";
    case Problem::harmless_race:
      break;
  }
  return "harmless while the values agree; to be sure, let only one program store";
}

}  // namespace

TileReport::TileReport(Sink& sink, std::string_view kernel, std::array<std::uint32_t, 3> grid)
    : sink_(sink), record_(sink.begin_launch(kernel)), launch_(options_for(sink, record_), grid) {}

const Fault* TileReport::report(std::size_t index, Fault context, bool is_unused) {
  const Violation& violation = launch_.violations().at(index);
  Fault& fault = reported_[index] = std::move(context);
  fault.kind = kind_of(violation.problem);
  fault.severity = is_unused ? Severity::warning : severity_of(violation.problem);
  fault.kernel = record_.kernel;
  fault.cause = std::to_string(static_cast<int>(violation.problem)) + ' ' +
                std::to_string(violation.earlier ? violation.earlier->site : 0) + ' ' +
                launch_.name_of(violation.target);
  fault.message = launch_.explain(violation) + (is_unused ? "; the value is never used" : "");
  fault.help = help_for(violation.problem);
  fault.count = violation.lanes;
  fault.bytes = violation.bytes;
  return record_.selected && sink_.report(fault) ? &fault : nullptr;
}

void TileReport::finish(std::string_view why_not) {
  if (!record_.selected) return;
  for (auto& [index, fault] : reported_) {
    fault.count = launch_.violations()[index].lanes - fault.count;
    if (fault.count != 0) sink_.report(fault);
  }
  sink_.end_launch(record_, why_not.empty() ? by_accesses : unchecked, why_not);
}

}  // namespace accelscope::check::access
