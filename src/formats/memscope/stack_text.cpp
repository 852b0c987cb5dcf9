#include "formats/memscope/stack_text.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "formats/memscope/values.h"
#include "symbols/elf_file.h"
#include "symbols/libraries.h"

namespace accelscope::formats::memscope {
namespace {

using trace::FrameKind;
using trace::FrameRow;

constexpr std::size_t npos = std::string_view::npos;

std::uint32_t line_number(std::string_view digits) {
  return static_cast<std::uint32_t>(parse_number(digits).value_or(0));
}

/// The main program has the name that it was started by, such as `./a.out` or `python`.
bool is_library(std::string_view module) {
  if (module.empty() || base_name(module).starts_with("python")) return true;
  return symbols::is_library_module(
      module.starts_with('/') ? std::string(module) : "/./" + std::string(module), "");
}

}  // namespace

StackId StackParser::parse(std::string_view python, std::string_view native) {
  return extend(extend(StackId::none, python, FrameKind::python), native, FrameKind::native);
}

StackId StackParser::extend(StackId below, std::string_view cell, FrameKind kind) {
  if (is_absent(cell)) return below;
  const XXH128_hash_t hash = XXH3_128bits(cell.data(), cell.size());
  const std::uint64_t context = std::uint64_t{row(below)} << 8U | static_cast<std::uint8_t>(kind);
  const auto [entry, added] = known_.try_emplace({hash.low64, hash.high64 ^ context}, below);
  while (added && !cell.empty()) {
    const std::string_view line = cell.substr(cell.find_last_of("\r\n") + 1);
    cell.remove_suffix(std::max<std::size_t>(line.size(), 1));
    if (line.empty()) continue;
    entry->second = catalog_.push(
        entry->second, kind == FrameKind::python ? python_frame(line) : native_frame(line));
  }
  return entry->second;
}

FrameRow StackParser::python_frame(std::string_view line) {
  const std::size_t close = line.rfind("): ");
  const std::size_t open = close == npos ? npos : line.rfind('(', close);
  if (open == npos) {
    return {.kind = FrameKind::python, .library = true, .function = catalog_.string(line)};
  }
  const std::string_view file = line.substr(0, open);
  return {.kind = FrameKind::python,
          .library = file.empty() || symbols::is_library_source(file),
          .function = catalog_.string(line.substr(close + 3)),
          .file = catalog_.string(file),
          .line = line_number(line.substr(open + 1, close - open - 1))};
}

FrameRow StackParser::native_frame(std::string_view line) {
  const std::size_t close = line.rfind(") [0x");
  const std::size_t open = line.find('(');
  if (close == npos || open > close) return {.library = true, .function = catalog_.string(line)};
  const std::string_view module = line.substr(0, open);
  const std::string_view place = line.substr(open + 1, close - open - 1);
  const std::size_t plus = place.rfind("+0x");
  const std::string symbol(place.substr(0, plus));
  FrameRow frame{.function = catalog_.string(symbols::demangle(symbol.c_str())),
                 .module = catalog_.module(module)};
  // After a symbol, the offset counts from that and not from the start of the module.
  if (plus == 0) frame.offset = parse_number(place.substr(1)).value_or(0);

  constexpr std::string_view lead = "] at ";
  std::string_view file;
  const std::size_t at = line.find(lead, close);
  if (const std::size_t colon = line.rfind(':'); at != npos && colon != npos && colon > at) {
    file = line.substr(at + lead.size(), colon - at - lead.size());
    frame.file = catalog_.string(file);
    frame.line = line_number(line.substr(colon + 1));
  }
  const auto [verdict, unknown] = library_modules_.try_emplace(frame.module);
  if (unknown) verdict->second = is_library(module);
  frame.library = verdict->second || symbols::is_library_source(file);
  return frame;
}

StackText format_stack(const trace::Catalog& catalog, StackId stack) {
  StackText text;
  for (; stack != StackId::none; stack = catalog.stack(stack).parent) {
    for (FrameId id = catalog.stack(stack).frame; id != FrameId::none;
         id = catalog.frame(id).inlined_into) {
      const FrameRow& frame = catalog.frame(id);
      const std::string file = printable(catalog.text(frame.file));
      const std::string function = printable(catalog.text(frame.function));
      if (frame.kind == FrameKind::python) {
        text.python += fmt::format("{}({}): {}\n", file, frame.line, function);
      } else if (frame.kind == FrameKind::native) {
        text.native +=
            fmt::format("{}({}+{:#x}) [{:#x}]{}\n", printable(catalog.modules[frame.module].path),
                        function, function.empty() ? frame.offset : 0, frame.offset,
                        frame.line == 0 ? "" : fmt::format(" at {}:{}", file, frame.line));
      }
    }
  }
  return text;
}

}  // namespace accelscope::formats::memscope
