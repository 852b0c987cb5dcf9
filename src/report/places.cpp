#include "report/places.h"

#include <fmt/core.h>

#include "base/text.h"
#include "symbols/function_names.h"

namespace accelscope::report {
namespace {

std::string brief_function(const Frame& frame) {
  return frame.python ? frame.function : symbols::without_signature(frame.function);
}

}  // namespace

std::string_view Places::shorten_path(std::string_view path) const {
  for (const std::string_view marker : {"-packages/", "/lib/python3.", "/include/c++/"}) {
    const std::size_t at = path.rfind(marker);
    if (at == std::string_view::npos) continue;
    return path.substr(path.find('/', at + marker.size() - (marker[0] == '-' ? 1 : 0)) + 1);
  }
  if (working_directory_.size() > 1 && path != working_directory_ &&
      is_under(path, working_directory_)) {
    return path.substr(working_directory_.size() + 1);
  }
  return path;
}

std::string Places::position(const Frame& frame) const {
  if (frame.line != 0) return fmt::format("{}:{}", shorten_path(frame.file), frame.line);
  const std::string_view holder = frame.python ? shorten_path(frame.file) : base_name(frame.module);
  if (frame.function.empty()) return fmt::format("{}+{:#x}", holder, frame.module_offset);
  return holder.empty() ? frame.function : fmt::format("{} ({})", brief_function(frame), holder);
}

std::string Places::position_and_function(const Frame& frame) const {
  if (frame.line == 0 || frame.function.empty()) return position(frame);
  return fmt::format("{} in {}", position(frame), brief_function(frame));
}

std::string Places::position(const Origin& origin) const {
  if (origin.where) return position(*origin.where);
  return origin.library ? position(*origin.library) : "(no stack)";
}

std::string Places::route(std::string_view operator_name,
                          const std::optional<Frame>& library) const {
  if (!library) return std::string(operator_name);
  if (library->file.starts_with("<frozen importlib")) return "while importing";
  return fmt::format("{}{}via {}", operator_name, operator_name.empty() ? "" : " ",
                     position_and_function(*library));
}

}  // namespace accelscope::report
