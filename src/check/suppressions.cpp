#include "check/suppressions.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>

namespace accelscope::check {
namespace {

bool fits(const std::string& pattern, std::string_view text) {
  return fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
  rest = trimmed(rest.substr(word.size()));
  return word;
}

std::string_view without_comment(std::string_view line) {
  if (line.starts_with('#')) return {};
  return trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

bool names_a_kernel_finding(const std::string& pattern) {
  for (std::size_t index = 0; index < finding_kind_names.size(); ++index) {
    if (is_about_kernels(static_cast<FindingKind>(index)) &&
        fits(pattern, finding_kind_names.at(index)))
      return true;
  }
  return false;
}

Result<Suppression> parse_rule(std::string_view rest) {
  Suppression rule{.kind = std::string(take_word(rest)), .kernel = std::string(take_word(rest))};
  if (!names_a_kernel_finding(rule.kind))
    return fail("'{}' is no kind of finding that check makes", rule.kind);
  if (rule.kernel.empty()) return fail("a kernel's name, or *, must follow '{}'", rule.kind);
  if (const std::size_t colon = rest.rfind(':'); colon != std::string_view::npos) {
    const std::string_view number = rest.substr(colon + 1);
    const auto [end, error] = std::from_chars(number.begin(), number.end(), rule.line);
    if (error != std::errc() || end != number.end() || rule.line == 0 || colon == 0)
      return fail("'{}' is not FILE:LINE", rest);
    rest = rest.substr(0, colon);
  }
  rule.file = rest;
  return rule;
}

}  // namespace

std::string_view bare_kernel_name(std::string_view kernel) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::size_t begin = 0;
  std::size_t end = kernel.size();
  int depth = 0;
  for (std::size_t at = 0; at < kernel.size(); ++at) {
    const char letter = kernel[at];
    if (depth == 0 && kernel.substr(at).starts_with(anonymous)) {
      at += anonymous.size() - 2;
    } else if (letter == '<' || letter == '(') {
      if (depth++ == 0) end = std::min(end, at);
      if (depth == 1 && letter == '(') break;
    } else if (letter == '>' || letter == ')') {
      --depth;
    } else if (depth == 0 && (letter == ':' || letter == ' ')) {
      begin = at + 1;
      end = kernel.size();
    }
  }
  const bool is_cpp = kernel.ends_with(')') && begin < end;
  return is_cpp ? kernel.substr(begin, end - begin) : kernel;
}

bool Suppression::matches(FindingKind found, const std::string& in_kernel,
                          const std::string& at_file, std::uint32_t at_line) const {
  if (!fits(kind, name_of(found))) return false;
  if (!fits(kernel, in_kernel) && !fits(kernel, bare_kernel_name(in_kernel))) return false;
  if (file.empty()) return true;
  return !at_file.empty() && (fits(file, at_file) || fits("*/" + file, at_file)) &&
         (line == 0 || line == at_line);
}

std::string Suppression::text() const {
  return fmt::format("{} {} {}{}", kind, kernel, file, line == 0 ? "" : fmt::format(":{}", line));
}

Result<std::vector<Suppression>> parse_suppressions(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.find('\0') != std::string_view::npos) return fail("1: it is not UTF-8 text");
  std::vector<Suppression> rules;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
    const std::string_view words = without_comment(trimmed(line));
    if (words.empty()) continue;
    auto rule = parse_rule(words);
    if (!rule) return fail("{}: {}", number, rule.error().message);
    rules.push_back(std::move(*rule));
  }
  return rules;
}

}  // namespace accelscope::check
