#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace accelscope::report {

enum class Style : std::uint8_t { plain, strong, faint, error, warning };

struct Span {
  std::string text;
  Style style = Style::plain;
};

/// Lines for a terminal. Everything passes through here, so nothing that a program or a trace
/// supplies can reach the terminal as a control sequence.
class Page {
 public:
  Page(std::size_t columns, bool colour) : columns_(columns), colour_(colour) {}

  /// Cut to the width, for detail whose end matters least.
  void clipped(std::initializer_list<Span> spans) { add(spans, columns_); }

  /// Never cut: the terminal wraps it.
  void whole(std::initializer_list<Span> spans) { add(spans, SIZE_MAX); }

  /// One empty line, unless the page is empty or already ends with one.
  void gap();

  /// As the terminal shows them, with wrapped lines.
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void add(std::initializer_list<Span> spans, std::size_t width);

  std::size_t columns_;
  bool colour_;
  std::size_t rows_ = 0;
  std::string text_;
};

}  // namespace accelscope::report
