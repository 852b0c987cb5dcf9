#include "check/access/explain.h"

#include <array>
#include <charconv>

namespace accelscope::check::access {
namespace {

std::string bytes_of(std::uint64_t bytes) {
  return std::to_string(bytes) + (bytes == 1 ? " byte" : " bytes");
}

std::string hexadecimal(Address address) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), address, 16).ptr;
  return "0x" + std::string(digits.begin(), end);
}

std::string verb_of(Operation operation) {
  if (!is_atomic(operation)) return writes(operation) ? "wrote" : "read";
  if (reads(operation) && writes(operation)) return "atomically updated";
  return writes(operation) ? "atomically wrote" : "atomically read";
}

std::string describe_unwritten(const Violation& violation) {
  if (violation.first_bytes == violation.lane_bytes) return "which nothing has written";
  return std::to_string(violation.first_bytes) + " of which nothing has written";
}

}  // namespace

std::string explain(const Violation& violation, const Checker::Target& target, const Names& names) {
  const std::string access = names.accessor + " " + verb_of(violation.access.operation) + " " +
                             bytes_of(violation.lane_bytes);
  if (target.buffer == nullptr) {
    return access + " at " + hexadecimal(violation.address) + ", which is in no known buffer";
  }
  const auto offset = static_cast<std::int64_t>(violation.address - target.buffer->base);
  const std::string place = access + " at offset " + std::to_string(offset) + " of " +
                            names.target + " (" + bytes_of(target.buffer->size) + ")";
  switch (violation.problem) {
    case Problem::out_of_bounds:
    case Problem::wild_pointer:
      return place + ", and went up to " + bytes_of(violation.reach) +
             (offset < 0 ? " before its start" : " past its end");
    case Problem::wrapped_offset:
      return place + ", by an offset that had overflowed 32 bits";
    case Problem::use_after_free:
      return place + ", which has been freed";
    case Problem::permission:
      return place + ", which may not be " +
             (writes(violation.access.operation) && !target.buffer->writable ? "written" : "read");
    case Problem::misaligned:
      return place + ", at an address that is not a multiple of " +
             std::to_string(violation.alignment);
    case Problem::outside_view:
      return place + ": inside the storage, but not in the view that was passed, which lies " +
             "between offsets " + std::to_string(target.view->begin()) + " and " +
             std::to_string(target.view->end());
    case Problem::uninitialized:
      return place + ", " + describe_unwritten(violation);
    case Problem::race:
    case Problem::harmless_race:
      break;
  }
  return place + ", which " + names.earlier + " " + verb_of(violation.earlier->operation) +
         " with nothing to order the two" +
         (violation.problem == Problem::harmless_race ? "; the value stays the same" : "");
}

}  // namespace accelscope::check::access
