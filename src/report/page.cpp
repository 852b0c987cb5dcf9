#include "report/page.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace accelscope::report {

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) add({}, 0);
}

void Page::add(std::initializer_list<Span> spans, std::size_t width) {
  constexpr std::array codes{"", "\x1b[1m", "\x1b[2m", "\x1b[1;31m", "\x1b[1;33m"};
  std::size_t used = 0;
  for (const auto& [text, style] : spans) {
    const std::string safe = printable(text);
    if (used + std::min<std::size_t>(character_count(safe), 3) > width) break;
    const std::string shown = shorten(safe, width - used);
    used += character_count(shown);
    const bool styled = colour_ && style != Style::plain && !shown.empty();
    if (styled) text_ += codes.at(static_cast<std::size_t>(style));
    text_ += shown;
    if (styled) text_ += "\x1b[0m";
  }
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
  rows_ += std::max<std::size_t>((used + columns_ - 1) / columns_, 1);
}

}  // namespace accelscope::report
