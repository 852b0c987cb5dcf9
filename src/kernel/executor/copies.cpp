// The host's copies and fills.

#include <cstring>

#include "check/buffer_faults.h"
#include "kernel/executor/device.h"

namespace accelscope::kernel {
namespace {

using check::Tool;

Address address_of(CopyEnd end) { return reinterpret_cast<Address>(end.address); }

/// From its first byte to its last. As much as there can be, if that overflows.
std::uint64_t span_of(CopyEnd end, Extent extent) {
  std::uint64_t bytes = 0;
  const bool overflows = __builtin_mul_overflow(extent.rows - 1, end.pitch, &bytes) ||
                         __builtin_add_overflow(bytes, extent.bytes, &bytes);
  return overflows ? UINT64_MAX / 2 : bytes;
}

std::byte* row_of(CopyEnd end, std::uint64_t index) {
  return reinterpret_cast<std::byte*>(address_of(end) + (index * end.pitch));
}

std::uint64_t offset_in(const Allocation& allocation, const std::byte* address) {
  return static_cast<std::uint64_t>(address - allocation.data());
}

check::BufferFacts facts_of(const Allocation& allocation) {
  return {.pool = allocation.pool,
          .address = allocation.buffer.base,
          .bytes = allocation.buffer.size,
          .allocated = allocation.allocated.stack,
          .freed = allocation.freed.stack};
}

check::Deed deed_of(std::string_view call, bool is_written, StackId stack) {
  return {std::string(call), is_written ? "writes" : "reads", stack};
}

/// Whether only the executor writes it, so that it knows which bytes have a value.
bool is_followed(const Allocation* allocation) {
  return allocation != nullptr &&
         (allocation->space == Space::global || allocation->space == Space::heap);
}

}  // namespace

std::optional<Allocation*> Device::check_end(std::string_view call, CopyEnd end, Extent extent,
                                             bool is_written, StackId stack) {
  const Address address = address_of(end);
  const std::uint64_t bytes = span_of(end, extent);
  Allocation* owner = memory_.owner_of(address);
  unreached_.erase(owner);
  // The program's own memory may go on beyond what it has registered, and a managed variable's end
  // may be the start of one of the host's.
  const bool is_hosts = owner != nullptr && end.side != CopyEnd::Side::device &&
                        (owner->space == Space::registered ||
                         (owner->space == Space::variable && !owner->buffer.holds(address, 1)));
  if (is_hosts && !owner->buffer.holds(address, bytes)) owner = nullptr;
  if (owner == nullptr && end.side != CopyEnd::Side::device && address != 0) return nullptr;
  if (owner != nullptr && !owner->buffer.freed && owner->buffer.holds(address, bytes)) return owner;
  if (!reporter_.sink().wants(Tool::memcheck)) return std::nullopt;

  const check::Deed deed = deed_of(call, is_written, stack);
  if (owner == nullptr) {
    reporter_.report(check::wild({}, deed, {address, bytes}));
    return std::nullopt;
  }
  const std::uint64_t offset = address - owner->buffer.base;
  check::Fault fault =
      owner->buffer.freed
          ? check::after_free(facts_of(*owner), deed, {offset, bytes})
          : check::overrun(facts_of(*owner), deed, static_cast<std::int64_t>(offset), bytes);
  if (!owner->allocated.lines.empty()) fault.related.push_back({"allocated", owner->allocated});
  reporter_.report(fault);
  return std::nullopt;
}

void Device::check_written(std::string_view call, const Allocation& source, CopyEnd from,
                           Extent extent, StackId stack) {
  const check::access::WrittenBytes& written = source.buffer.written;
  check::Scatter unwritten;
  for (std::uint64_t index = 0; index < extent.rows; ++index) {
    const std::uint64_t offset = offset_in(source, row_of(from, index));
    const std::uint64_t bytes = written.count_unwritten(offset, extent.bytes);
    if (bytes != 0 && unwritten.bytes == 0) {
      unwritten.first = offset;
      while (written.count_unwritten(unwritten.first, 1) == 0) ++unwritten.first;
    }
    unwritten.bytes += bytes;
  }
  if (unwritten.bytes == 0) return;
  check::Fault fault =
      check::never_written(facts_of(source), deed_of(call, false, stack), unwritten);
  fault.help = "is a launch or a copy into the buffer missing, or was it refused?";
  if (unwritten.bytes != extent.bytes * extent.rows) {
    fault.severity = Severity::warning;
    fault.help = "harmless if the host never uses them, as with padding; does the grid cover all?";
  }
  reporter_.report(fault);
}

bool Device::copy(std::string_view call, CopyEnd to, CopyEnd from, Extent extent) {
  if (extent.bytes == 0 || extent.rows == 0) return true;
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  const auto target = check_end(call, to, extent, true, stack);
  const auto source = check_end(call, from, extent, false, stack);
  if (!target || !source) return false;

  const bool follows = reporter_.sink().wants(Tool::initcheck);
  if (follows && is_followed(*source) && !is_followed(*target))
    check_written(call, **source, from, extent, stack);
  for (std::uint64_t index = 0; index < extent.rows; ++index) {
    std::memmove(row_of(to, index), row_of(from, index), extent.bytes);
    if (!follows || !is_followed(*target)) continue;
    check::access::Buffer& buffer = (*target)->buffer;
    const std::uint64_t offset = offset_in(**target, row_of(to, index));
    if (is_followed(*source)) {
      buffer.written.copy(offset, (*source)->buffer.written,
                          offset_in(**source, row_of(from, index)), extent.bytes, buffer.size);
    } else {
      buffer.written.mark(offset, extent.bytes);
    }
  }
  return true;
}

bool Device::fill(std::string_view call, CopyEnd to, std::byte value, Extent extent) {
  if (extent.bytes == 0 || extent.rows == 0) return true;
  const StackId stack = reporter_.caller();
  const std::lock_guard lock(mutex_);
  const auto target = check_end(call, to, extent, true, stack);
  if (!target) return false;
  for (std::uint64_t index = 0; index < extent.rows; ++index) {
    std::memset(row_of(to, index), static_cast<int>(value), extent.bytes);
    if (is_followed(*target))
      (*target)->buffer.written.mark(offset_in(**target, row_of(to, index)), extent.bytes);
  }
  return true;
}

}  // namespace accelscope::kernel
