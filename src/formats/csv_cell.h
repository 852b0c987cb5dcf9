#pragma once

// A spreadsheet runs a cell that starts with = + - or @. One that expects another delimiter also
// starts cells after each semicolon, tab and line break, whatever the quotes say. An apostrophe in
// each such place keeps it text.

#include <string>
#include <string_view>

namespace accelscope::formats {

/// Appends `text` as one cell that cannot run as a formula.
void append_cell(std::string& line, std::string_view text, bool always_quoted = false);

/// Takes out exactly the apostrophes that `append_cell` put in.
std::string without_formula_guards(std::string_view cell);

}  // namespace accelscope::formats
