#include "check/buffer_faults.h"

#include "base/text.h"
#include "check/suppressions.h"

namespace accelscope::check {
namespace {

std::int64_t signed_count(std::uint64_t count) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(count, INT64_MAX));
}

void add_extent(Fault& fault, const Deed& deed, std::int64_t offset, std::uint64_t bytes) {
  fault.evidence.push_back({"offset", offset});
  if (bytes == 0) return;
  fault.evidence.push_back({"access_bytes", signed_count(bytes)});
  fault.details.push_back(fmt::format(
      "it {} {} at offset {}", deed.kernel.empty() && deed.argument < 0 ? deed.verb : "spans",
      count_of(bytes, "byte"), offset));
}

}  // namespace

std::string quoted_kernel(std::string_view kernel) {
  if (kernel == graph_name) return "a kernel of a graph";
  return kernel.empty() ? "an unnamed kernel" : fmt::format("`{}`", bare_kernel_name(kernel));
}

Deed argument_of(const Launch& launch, std::int32_t argument) {
  const std::string which = argument < 0 ? "an argument" : fmt::format("argument {}", argument);
  return {fmt::format("{} of {}", which, quoted_kernel(launch.kernel)), "reaches", launch.stack,
          launch.kernel, argument};
}

std::string sized_buffer(const BufferFacts& buffer, std::string_view adjective) {
  return fmt::format("a {}{}buffer of {}", adjective, adjective.empty() ? "" : " ",
                     count_of(buffer.bytes, "byte"));
}

Fault fault_about(FindingKind kind, const BufferFacts& buffer, const Deed& deed) {
  Fault fault{.kind = kind,
              .kernel = deed.kernel,
              .cause = fmt::format("{} {}", deed.verb, deed.argument),
              .pool = buffer.pool,
              .device = buffer.device,
              .place = {.stack = deed.stack}};
  if (buffer.allocated != StackId::none)
    fault.related.push_back({"allocated", {.stack = buffer.allocated}});
  if (kind == FindingKind::use_after_free && buffer.freed != StackId::none)
    fault.related.push_back({"freed", {.stack = buffer.freed}});
  if (deed.argument >= 0) fault.evidence.push_back({"argument", std::int64_t{deed.argument}});
  if (buffer.bytes != 0) fault.evidence.push_back({"buffer_bytes", signed_count(buffer.bytes)});
  if (buffer.address != 0)
    fault.evidence.push_back({"buffer_address", fmt::format("{:#x}", buffer.address)});
  return fault;
}

Fault overrun(const BufferFacts& buffer, const Deed& deed, std::int64_t offset,
              std::uint64_t bytes) {
  const bool before = offset < 0;
  Fault fault = fault_about(FindingKind::out_of_bounds, buffer, deed);
  const Range access{static_cast<std::uint64_t>(offset), bytes};
  fault.bytes = before ? 0 - access.start : Range::between(buffer.bytes, access.end()).bytes;
  fault.cause += before ? " before" : " after";
  fault.message =
      fmt::format("{} {} {} {} of {}", deed.subject, deed.verb, count_of(*fault.bytes, "byte"),
                  before ? "before the start" : "past the end", sized_buffer(buffer));
  fault.help = "compare the size and the offset with the allocation's; are both in bytes?";
  fault.evidence.push_back({"side", before ? "before" : "after"});
  add_extent(fault, deed, offset, bytes);
  return fault;
}

Fault in_heap_gap(const BufferFacts& heap, const Deed& deed, Range offsets,
                  std::uint64_t bad_bytes) {
  Fault fault = fault_about(FindingKind::out_of_bounds, heap, deed);
  fault.bytes = bad_bytes;
  fault.message = fmt::format("{} {} {} of a pool's heap that the pool has not handed out",
                              deed.subject, deed.verb, count_of(bad_bytes, "byte"));
  fault.help = "stay inside the block that the pool gave, or register these bytes as a region";
  add_extent(fault, deed, signed_count(offsets.start), offsets.bytes);
  return fault;
}

Fault after_free(const BufferFacts& buffer, const Deed& deed, Range offsets) {
  Fault fault = fault_about(FindingKind::use_after_free, buffer, deed);
  if (offsets.bytes != 0) fault.bytes = offsets.bytes;
  fault.message = fmt::format("{} {} {}", deed.subject, deed.verb, sized_buffer(buffer, "freed"));
  fault.help = "free the buffer after its last use, or drop the stale pointer";
  add_extent(fault, deed, signed_count(offsets.start), offsets.bytes);
  return fault;
}

Fault forbidden(const BufferFacts& buffer, const Deed& deed, Range offsets, Permission needed,
                std::uint64_t bad_bytes) {
  Fault fault = fault_about(FindingKind::permission, buffer, deed);
  fault.bytes = bad_bytes;
  fault.message = fmt::format("{} {} {} that it may not {}, in {}", deed.subject, deed.verb,
                              count_of(bad_bytes, "byte"),
                              (needed & writable) != 0 ? "write" : "read", sized_buffer(buffer));
  fault.help = "give the buffer that permission, or use another";
  add_extent(fault, deed, signed_count(offsets.start), offsets.bytes);
  return fault;
}

Fault wild(const BufferFacts& where, const Deed& deed, Range range) {
  Fault fault = fault_about(FindingKind::out_of_bounds, {where.pool, where.device}, deed);
  fault.bytes = range.bytes;
  fault.cause += " wild";
  fault.message = fmt::format("{} {} {} at {:#x}, which is in no buffer", deed.subject, deed.verb,
                              count_of(range.bytes, "byte"), range.start);
  fault.help = "the pointer may be unset, a host pointer, or that of a buffer freed long ago";
  fault.evidence.push_back({"address", fmt::format("{:#x}", range.start)});
  return fault;
}

Fault never_written(const BufferFacts& buffer, const Deed& deed, Scatter unwritten) {
  Fault fault = fault_about(FindingKind::uninitialized_read, buffer, deed);
  fault.bytes = unwritten.bytes;
  fault.message = fmt::format("{} {} {} that nothing has written, in {}", deed.subject, deed.verb,
                              count_of(unwritten.bytes, "byte"), sized_buffer(buffer));
  fault.details.push_back(fmt::format("the first is at offset {}", unwritten.first));
  fault.help = "no kernel can have reached the buffer; is a launch or a copy into it missing?";
  fault.evidence.push_back({"offset", signed_count(unwritten.first)});
  return fault;
}

Fault never_used(const BufferFacts& buffer, Scatter unused) {
  Fault fault = fault_about(FindingKind::unused_memory, buffer, {.stack = buffer.allocated});
  fault.related.clear();
  fault.severity = Severity::warning;
  fault.bytes = unused.bytes;
  fault.message =
      unused.bytes == buffer.bytes
          ? sized_buffer(buffer) + " was never used"
          : fmt::format("{} left {} unused", sized_buffer(buffer), count_of(unused.bytes, "byte"));
  fault.help = "no copy touched these bytes and no kernel can have; allocate less, or later";
  fault.evidence.push_back({"offset", signed_count(unused.first)});
  return fault;
}

}  // namespace accelscope::check
