#include "kernel/executor/print.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>

namespace accelscope::kernel {
namespace {

constexpr std::size_t longest_piece = std::size_t{1} << 20U;

class Printer {
 public:
  Printer(Worker& worker, Site& site, const void* arguments)
      : worker_(worker), site_(site), arguments_(arguments) {}

  std::string read_string(const char* start, std::size_t most = longest_piece) {
    std::string text;
    for (const char* at = start; text.size() < most; ++at) {
      if (!worker_.admits(site_, start, reinterpret_cast<Address>(at), 1, nullptr) || *at == '\0')
        break;
      text += *at;
    }
    return text;
  }

  /// `conversion` is all from the percent sign to the letter.
  std::optional<std::string> convert(std::string conversion) {
    for (std::size_t star = 0; (star = conversion.find('*')) != std::string::npos;) {
      const auto number = next<int>();
      if (!number) return std::nullopt;
      conversion.replace(star, 1, std::to_string(*number));
    }
    const char letter = conversion.back();
    if (letter == '%') return "%";
    if (conversion.find('L') != std::string::npos) return std::nullopt;
    const bool is_long = conversion.find_first_of("lzjt") != std::string::npos;
    if (std::strchr("aAeEfFgG", letter) != nullptr) return format(conversion, next<double>());
    if (std::strchr("diouxX", letter) != nullptr && is_long)
      return format(conversion, next<long long>());
    if (std::strchr("cdiouxX", letter) != nullptr) return format(conversion, next<int>());
    if (letter == 'p') return format(conversion, next<void*>());
    if (letter != 's' || is_long) return std::nullopt;

    const auto string = next<const char*>();
    if (!string) return std::nullopt;
    const std::size_t dot = conversion.find('.');
    const std::size_t most =
        dot == std::string::npos ? longest_piece : std::strtoul(&conversion[dot + 1], nullptr, 10);
    const std::string text = *string == nullptr ? "(null)" : read_string(*string, most);
    return format(conversion, std::optional(text.c_str()));
  }

  [[nodiscard]] int used() const { return used_; }

 private:
  template <class Value>
  std::optional<Value> next() {
    offset_ = (offset_ + sizeof(Value) - 1) / sizeof(Value) * sizeof(Value);
    const Address address = reinterpret_cast<Address>(arguments_) + offset_;
    const Bounds bounds = worker_.bounds(arguments_, sizeof(Value), 1, false);
    if (address - bounds.base >= bounds.limit) return std::nullopt;
    Value value{};
    std::memcpy(static_cast<void*>(&value), reinterpret_cast<const void*>(address), sizeof value);
    offset_ += sizeof value;
    ++used_;
    return value;
  }

  template <class Value>
  static std::optional<std::string> format(const std::string& conversion,
                                           std::optional<Value> value) {
    const int length = value ? std::snprintf(nullptr, 0, conversion.c_str(), *value) : -1;
    if (length < 0 || static_cast<std::size_t>(length) > longest_piece) return std::nullopt;
    std::string text(static_cast<std::size_t>(length), '\0');
    std::ignore = std::snprintf(text.data(), text.size() + 1, conversion.c_str(), *value);
    return text;
  }

  Worker& worker_;
  Site& site_;
  const void* arguments_;
  std::uint64_t offset_ = 0;
  int used_ = 0;
};

}  // namespace

int print(Worker& worker, Site& site, const char* format, const void* arguments) {
  if (format == nullptr) return -1;
  Printer printer(worker, site, arguments);
  const std::string pattern = printer.read_string(format);
  std::string text;
  for (std::size_t at = 0; at < pattern.size();) {
    const std::size_t percent = std::min(pattern.find('%', at), pattern.size());
    text.append(pattern, at, percent - at);
    const std::size_t letter = pattern.find_first_not_of("#0- +123456789.*hlLzjt", percent + 1);
    if (letter == std::string::npos) {
      text.append(pattern, percent);
      break;
    }
    const std::string conversion = pattern.substr(percent, letter + 1 - percent);
    text += printer.convert(conversion).value_or(conversion);
    at = letter + 1;
  }
  std::ignore = std::fwrite(text.data(), 1, text.size(), stdout);
  return printer.used();
}

}  // namespace accelscope::kernel
