// Ascend C says `__global__ __aicore__` for a kernel and `__aicore__` alone for a function of the
// device. Clang takes the two attributes for a contradiction, and a macro cannot see its neighbour.
// So the headers leave markers, which are resolved here one declaration at a time.

#include "kernel/driver/ascend_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>
#include <string_view>
#include <vector>

namespace accelscope::kernel {
namespace {

using Token = std::string_view;

constexpr Token global_marker = "__accelscope_global__";
constexpr Token core_marker = "__accelscope_aicore__";
constexpr Token cube_marker = "__accelscope_cube__";
constexpr Token core_type_marker = "__accelscope_core_type__";

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Where the token that starts at `at` ends. A line marker or a pragma is one token.
std::size_t end_of_token(std::string_view text, std::size_t at) {
  const char first = text[at];
  if (first == '#') return std::min(text.find('\n', at), text.size());
  std::size_t end = at + 1;
  if (first == '"' || first == '\'') {
    while (end < text.size() && text[end] != first && text[end] != '\n')
      end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  if (!is_in_word(first)) return end;
  const bool is_number = std::isdigit(static_cast<unsigned char>(first)) != 0;
  while (end < text.size() && (is_in_word(text[end]) || (is_number && text[end] == '\''))) ++end;
  if (end - at > 3 || !text.substr(end - 1).starts_with("R\"")) return end;
  const std::string closing =
      fmt::format("){}\"", text.substr(end + 1, text.find('(', end) - end - 1));
  return std::min(text.find(closing, end), text.size() - closing.size()) + closing.size();
}

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  for (std::size_t at = 0;
       (at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    const Token token = text.substr(at, end_of_token(text, at) - at);
    if (token.front() != '#') tokens.push_back(token);
    at += token.size();
  }
  return tokens;
}

/// The name before a declaration's parameters. Empty if it is not a plain one.
Token name_in(std::span<const Token> declaration) {
  int depth = 0;
  for (std::size_t index = 2; index < declaration.size(); ++index) {
    const Token before = declaration[index - 1];
    if (declaration[index] == "(" && depth++ == 0 && before != "__attribute__")
      return is_in_word(before.front()) && declaration[index - 2] != ":" ? before : Token();
    if (declaration[index] == ")") --depth;
  }
  return {};
}

class Adapter {
 public:
  explicit Adapter(std::string_view text) : text_(text), tokens_(tokens_of(text)) {
    has_cube_kernel_ = std::ranges::find(tokens_, cube_marker) != tokens_.end();
  }

  std::string run() {
    for (auto first = tokens_.begin(); first != tokens_.end();) {
      const auto last = std::find_if(first, tokens_.end() - 1, [](Token token) {
        return token == ";" || token == "{" || token == "}";
      });
      adapt({first, last + 1});
      first = last + 1;
    }
    return fmt::format("{}{}\n{}\n", adapted_, text_.substr(copied_), offers_);
  }

 private:
  enum class Scope : std::uint8_t { c_linkage, other };

  /// The last token is the `;`, `{` or `}` that follows it.
  void adapt(std::span<const Token> declaration) {
    const bool is_kernel = std::ranges::find(declaration, global_marker) != declaration.end();
    const Token on_device = is_kernel ? " " : " __attribute__((device))";
    for (std::size_t index = 0; index < declaration.size(); ++index) {
      const Token token = declaration[index];
      if (token == global_marker) {
        replace(token, token, "__attribute__((global))");
      } else if (token == core_marker || token == cube_marker) {
        replace(token, token, on_device);
      } else if (token == core_type_marker) {
        replace(token, token,
                has_cube_kernel_ ? "__accelscope_unknown_core" : "__accelscope_vector_core");
      } else if (is_bracketed_marker(declaration, index)) {
        replace(declaration[index - 1], declaration[index + 1], on_device);
      }
    }

    const bool says_c = std::ranges::find(declaration, "\"C\"") != declaration.end();
    if (declaration.back() == "}" && !scopes_.empty()) scopes_.pop_back();
    if (declaration.back() != "{") return;
    const bool is_at_top = std::ranges::find(scopes_, Scope::other) == scopes_.end();
    if (is_kernel && is_at_top && (says_c || !scopes_.empty())) offer(name_in(declaration));
    scopes_.push_back(says_c && declaration.size() == 3 ? Scope::c_linkage : Scope::other);
  }

  /// `[aicore]`, which is also how an array may be indexed.
  static bool is_bracketed_marker(std::span<const Token> tokens, std::size_t index) {
    return tokens[index] == "aicore" && index != 0 && index + 2 < tokens.size() &&
           tokens[index - 1] == "[" && tokens[index + 1] == "]" &&
           is_in_word(tokens[index + 2].front());
  }

  void replace(Token first, Token last, std::string_view words) {
    adapted_ += text_.substr(copied_, first.data() - text_.data() - copied_);
    adapted_ += words;
    copied_ = last.data() + last.size() - text_.data();
  }

  /// See `named_launch.h`.
  void offer(Token kernel) {
    if (kernel.empty()) return;
    offers_ += fmt::format(
        R"([[maybe_unused]] static const bool __accelscope_offer_{0} = __accelscope::ascend::offer("{0}", {0}); )",
        kernel);
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  bool has_cube_kernel_ = false;
  std::vector<Scope> scopes_;
  std::string adapted_;
  std::size_t copied_ = 0;
  std::string offers_;
};

}  // namespace

std::string adapt_ascend_source(std::string_view text) { return Adapter(text).run(); }

std::map<std::string, std::string> launch_headers_for(std::string_view source) {
  constexpr std::string_view prefix = "aclrtlaunch_";
  std::map<std::string, std::string> headers;
  for (std::size_t at = 0; (at = source.find(prefix, at)) != std::string_view::npos;) {
    const Token word = source.substr(at, end_of_token(source, at) - at);
    at += word.size();
    if (!source.substr(at).starts_with(".h")) continue;
    headers[fmt::format("{}.h", word)] = fmt::format(
        "#pragma once\n#include <accelscope/named_launch.h>\n"
        "constexpr __accelscope::ascend::NamedKernel {}{{\"{}\"}};\n",
        word, word.substr(prefix.size()));
  }
  return headers;
}

}  // namespace accelscope::kernel
