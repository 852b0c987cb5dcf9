#include "symbols/function_names.h"

#include <algorithm>
#include <array>

namespace accelscope::symbols {

std::string without_signature(std::string_view function) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string brief;
  int depth = 0;
  for (std::string_view rest = function; !rest.empty(); rest.remove_prefix(1)) {
    while (rest.starts_with(anonymous)) rest.remove_prefix(anonymous.size());
    if (rest.empty()) break;
    const char letter = rest.front();
    if (depth == 0 && rest.starts_with("operator")) {
      const std::size_t name_end = rest.find('(', std::string_view("operator(").size());
      return brief.substr(brief.rfind(' ') + 1) + std::string(rest.substr(0, name_end));
    }
    if (letter == '<' || letter == '(') ++depth;
    if (depth == 0) brief += letter;
    if ((letter == '>' || letter == ')') && depth > 0) --depth;
  }
  brief.erase(std::min(brief.find(" const"), brief.size()));
  brief.erase(std::min(brief.find(" [clone"), brief.size()));
  return brief.substr(brief.rfind(' ') + 1);  // After a template's return type.
}

bool is_standard_function(std::string_view function) {
  constexpr std::array starts{"std::", "__gnu_cxx::", "__cxa_", "operator new", "operator delete"};
  const std::string name = without_signature(function);
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

}  // namespace accelscope::symbols
