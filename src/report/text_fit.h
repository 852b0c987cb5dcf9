#pragma once

// What the texts of `report` and `diff` leave out, to fit a screen.

#include <string>
#include <vector>

#include "report/asides.h"
#include "report/page.h"
#include "report/text.h"

namespace accelscope::report {

/// The same finding in several processes.
struct Echoed {
  const Finding* first;
  std::size_t others = 0;
};

inline std::vector<std::string> notes_to_show(const Report& report, const TextOptions& options) {
  std::vector<std::string> notes = report.notes();
  if (!options.everything) std::erase_if(notes, is_aside);
  return notes;
}

/// What `writer` makes of the first of `details` that fits, or else of the last.
template <class Writer, class Details>
std::string fit_to_screen(const Writer& writer, const TextOptions& options,
                          const typename Details::value_type& everything, const Details& details) {
  if (options.everything) return writer.write(everything).text();
  for (const auto& detail : details) {
    // The shell's prompt takes the last row.
    if (const Page page = writer.write(detail); page.rows() < options.rows) return page.text();
  }
  return writer.write(details.back()).text();
}

}  // namespace accelscope::report
