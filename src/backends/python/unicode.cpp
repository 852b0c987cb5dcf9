#include "backends/python/unicode.h"

#include "base/utf8.h"

namespace accelscope::python {
namespace {

using record::load_from;

void append_utf8(record::PathText& text, std::uint32_t code) {
  if (code >= 0xdc80 && code <= 0xdcff) {
    const auto escaped = static_cast<char>(code);
    text << std::string_view(&escaped, 1);
    return;
  }
  text << Utf8(code).view();
}

}  // namespace

record::PathText read_string(std::uintptr_t address, const Layout& layout) {
  const auto length = std::min<std::size_t>(load_from<std::size_t>(address + string_length), 1024);
  const auto state = load_from<std::uint8_t>(address + string_state);
  const unsigned width = state >> 2U & 7U;
  const bool compact = (state & 0x20U) != 0;
  const bool ascii = (state & 0x40U) != 0;

  record::PathText text;
  if (compact && ascii) {
    text << std::string_view(reinterpret_cast<const char*>(address + layout.ascii_header_bytes),
                             length);
    return text;
  }
  std::uintptr_t data = address + layout.compact_header_bytes;
  if (!compact) data = load_from<std::uintptr_t>(data);
  for (std::size_t index = 0; data != 0 && index < length; ++index, data += width) {
    std::uint32_t code = 0;
    __builtin_memcpy(&code, reinterpret_cast<const void*>(data), std::min(width, 4U));
    append_utf8(text, code);
  }
  return text;
}

}  // namespace accelscope::python
