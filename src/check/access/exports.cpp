// The checkers as C functions, for python/accelscope/triton_check/engine.py. It holds the GIL
// throughout. A function that fails returns `failed` or null, and `accelscope_access_text` says
// why.

#include <algorithm>
#include <exception>
#include <memory>
#include <string>

#include "check/access/tile_report.h"

#define ACCELSCOPE_ACCESS_EXPORT extern "C" [[gnu::visibility("default")]]

namespace accelscope::check::access {
namespace {

constexpr std::int64_t failed = -1;
constexpr std::int64_t needs_targets = -2;

thread_local std::string last_text;

template <class Result>
Result guarded(Result failure, auto work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    last_text = error.what();
    return failure;
  }
}

std::int64_t attempt(auto work) noexcept {
  return guarded(failed, [&] {
    work();
    return std::int64_t{0};
  });
}

/// A layout is an offset, the bytes of an element, and each dimension's count and stride in bytes.
View view_of(std::span<const std::uint64_t> layout) {
  std::vector<View::Dimension> dimensions;
  for (std::size_t at = 2; at + 1 < layout.size(); at += 2) {
    dimensions.push_back({layout[at], layout[at + 1]});
  }
  return {layout[0], layout[1], std::move(dimensions)};
}

}  // namespace

struct LineFields {
  const char* role;  ///< Empty for the access itself. The lines of a role are adjacent.
  const char* file;
  const char* function;
  std::uint64_t line;
};

struct ViolationFields {
  std::uint64_t target;
  std::uint64_t site;
  std::uint64_t earlier_site;  ///< 0 for none.
};

ACCELSCOPE_ACCESS_EXPORT const char* accelscope_access_text() { return last_text.c_str(); }

ACCELSCOPE_ACCESS_EXPORT Buffer* accelscope_access_buffer(Address base, std::uint64_t size) {
  return guarded<Buffer*>(nullptr, [&] { return new Buffer{.base = base, .size = size}; });
}

ACCELSCOPE_ACCESS_EXPORT Buffer* accelscope_access_clone(const Buffer* buffer) {
  return guarded<Buffer*>(nullptr, [&] {
    return new Buffer{.base = buffer->base,
                      .size = buffer->size,
                      .fill = buffer->fill,
                      .written = buffer->written.clone()};
  });
}

ACCELSCOPE_ACCESS_EXPORT void accelscope_access_delete(Buffer* buffer) { delete buffer; }

/// `fill` is negative if the buffer was not filled.
ACCELSCOPE_ACCESS_EXPORT void accelscope_access_forget(Buffer* buffer, std::int64_t fill) {
  buffer->written.forget(buffer->size);
  if (fill >= 0) buffer->fill = static_cast<std::byte>(fill);
}

ACCELSCOPE_ACCESS_EXPORT std::int64_t accelscope_access_mark(Buffer* buffer,
                                                             const std::uint64_t* layout,
                                                             std::uint64_t words) {
  return attempt([&] {
    if (buffer->written.is_complete()) return;
    view_of({layout, words}).for_each_stretch([&](std::uint64_t offset, std::uint64_t bytes) {
      buffer->written.mark(offset, bytes);
    });
  });
}

ACCELSCOPE_ACCESS_EXPORT void accelscope_access_note(const char* text) {
  attempt([&] { process_sink().note(text); });
}

ACCELSCOPE_ACCESS_EXPORT TileReport* accelscope_access_begin(const char* kernel, std::uint32_t x,
                                                             std::uint32_t y, std::uint32_t z) {
  return guarded<TileReport*>(nullptr,
                              [&] { return new TileReport(process_sink(), kernel, {x, y, z}); });
}

/// `why_not` is empty if every access was checked.
ACCELSCOPE_ACCESS_EXPORT void accelscope_access_end(TileReport* report, const char* why_not) {
  attempt([&] { std::unique_ptr<TileReport>(report)->finish(why_not); });
}

/// With no `words` of layout, the whole buffer is declared.
ACCELSCOPE_ACCESS_EXPORT std::int64_t accelscope_access_target(
    TileReport* report, Buffer* buffer, const std::byte* contents, bool writable, bool freed,
    const char* name, const std::uint64_t* layout, std::uint64_t words) {
  return guarded(failed, [&] {
    buffer->contents = contents;
    buffer->writable = writable;
    buffer->freed = freed;
    std::optional<View> view;
    if (words != 0) view = view_of({layout, words});
    return static_cast<std::int64_t>(report->launch().add_target(*buffer, std::move(view), name));
  });
}

ACCELSCOPE_ACCESS_EXPORT std::int64_t accelscope_access_program(TileReport* report,
                                                                BlockId program) {
  return attempt([&] { report->launch().start_program(program); });
}

/// Returns twice the launch's number of violations, plus 1 if the batch read unwritten bytes. `how`
/// is the operation, plus 8 to acquire, 16 to release, and 32 if pointers without a target are
/// known to be wild.
ACCELSCOPE_ACCESS_EXPORT std::int64_t accelscope_access_check(
    TileReport* report, SiteId site, std::uint32_t how, std::uint32_t lane_bytes,
    std::uint32_t lanes, const Address* pointers, const std::uint8_t* active,
    const std::byte* values, Address* places) {
  return guarded(failed, [&] {
    const Batch batch{.site = site,
                      .operation = static_cast<Operation>(how % 8),
                      .acquires = (how & 8U) != 0,
                      .releases = (how & 16U) != 0,
                      .lane_bytes = lane_bytes,
                      .alignment = lane_bytes,
                      .lanes = lanes,
                      .addresses = {pointers, lanes},
                      .active = {active, active != nullptr ? lanes : 0},
                      .values = values};
    if ((how & 32U) == 0 && TileLaunch::lacks_targets(batch)) return needs_targets;
    report->launch().check(batch, {places, lanes});
    const std::size_t read_unwritten = report->launch().unwritten().empty() ? 0 : 1;
    return static_cast<std::int64_t>((2 * report->launch().violations().size()) + read_unwritten);
  });
}

ACCELSCOPE_ACCESS_EXPORT void accelscope_access_unwritten(TileReport* report,
                                                          std::uint32_t* lanes) {
  std::ranges::copy(report->launch().unwritten(), lanes);
}

ACCELSCOPE_ACCESS_EXPORT std::int64_t accelscope_access_violation(TileReport* report,
                                                                  std::uint64_t index,
                                                                  ViolationFields* fields) {
  return attempt([&] {
    const Violation& violation = report->launch().violations().at(index);
    *fields = {.target = row(violation.target),
               .site = violation.access.site,
               .earlier_site = violation.earlier ? violation.earlier->site : 0};
  });
}

/// Reports a violation. Unless a filter leaves it out, returns 1, with its severity, kind,
/// help and message as the lines of the text.
ACCELSCOPE_ACCESS_EXPORT std::int64_t accelscope_access_report(
    TileReport* report, std::uint64_t index, bool is_unused, const LineFields* lines,
    std::uint64_t count, const char* pool, const char* detail) {
  return guarded(failed, [&] {
    Fault context{.pool = pool};
    if (*detail != '\0') context.details = {detail};
    for (const LineFields& each : std::span(lines, count)) {
      const bool is_related = *each.role != '\0';
      if (is_related && (context.related.empty() || context.related.back().role != each.role)) {
        context.related.push_back({each.role, {}});
      }
      (is_related ? context.related.back().place : context.place)
          .lines.push_back({each.file, static_cast<std::uint32_t>(each.line), each.function});
    }
    const Fault* fault = report->report(index, std::move(context), is_unused);
    if (fault == nullptr) return std::int64_t{0};
    last_text = std::string(name_of(fault->severity)) + '\n' + std::string(name_of(fault->kind)) +
                '\n' + fault->help + '\n' + fault->message;
    return std::int64_t{1};
  });
}

}  // namespace accelscope::check::access
