#include "formats/csv_cell.h"

namespace accelscope::formats {
namespace {

bool may_start_cell(std::string_view text, std::size_t at) {
  if (at == 0) return true;
  const char before = text[at - 1];
  return before == ';' || before == '\t' || before == '\r' || before == '\n';
}

/// Looks past apostrophes, so that text which already has a guard gets a second and keeps its own.
bool is_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" '\"");
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

}  // namespace

void append_cell(std::string& line, std::string_view text, bool always_quoted) {
  const bool quoted = always_quoted || text.starts_with(' ') || text.ends_with(' ') ||
                      text.find_first_of(",;\"\t\r\n") != std::string_view::npos;
  if (quoted) line += '"';
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (may_start_cell(text, at) && is_formula(text.substr(at))) line += '\'';
    if (text[at] == '"') line += '"';
    line += text[at];
  }
  if (quoted) line += '"';
}

std::string without_formula_guards(std::string_view cell) {
  std::string text;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const bool guard = cell[at] == '\'' && may_start_cell(cell, at) && is_formula(cell.substr(at));
    if (!guard) text += cell[at];
  }
  return text;
}

}  // namespace accelscope::formats
