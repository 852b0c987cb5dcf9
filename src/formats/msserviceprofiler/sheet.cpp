#include "formats/msserviceprofiler/sheet.h"

#include <array>
#include <ctime>
#include <iterator>

#include "base/text.h"
#include "formats/csv_cell.h"

namespace accelscope::formats::msserviceprofiler {

Sheet::Sheet(PendingDirectory& directory, std::string name, std::string_view header)
    : directory_(directory), name_(std::move(name)), buffer_(fmt::format("{}\n", header)) {}

Sheet& Sheet::text(std::string_view text) {
  append_cell(buffer_, valid_utf8(text));
  return end_cell();
}

Sheet& Sheet::count(std::optional<std::uint64_t> count) {
  if (count) buffer_ += std::to_string(*count);
  return end_cell();
}

Sheet& Sheet::share(std::optional<double> share) {
  if (share) fmt::format_to(std::back_inserter(buffer_), "{:.6f}", *share);
  return end_cell();
}

Sheet& Sheet::milliseconds(Time nanoseconds) {
  if (nanoseconds) {
    const std::uint64_t micro = *nanoseconds / 1000;
    fmt::format_to(std::back_inserter(buffer_), "{}.{:03}", micro / 1000, micro % 1000);
  }
  return end_cell();
}

Sheet& Sheet::date(Time unix_ns) {
  constexpr std::uint64_t second = 1'000'000'000;
  const auto seconds = static_cast<std::time_t>(unix_ns.value_or(0) / second);
  if (std::tm parts{}; unix_ns && localtime_r(&seconds, &parts) != nullptr) {
    std::array<char, 32> text{};
    buffer_.append(text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts));
    fmt::format_to(std::back_inserter(buffer_), ":{:06}", *unix_ns % second / 1000);
  }
  return end_cell();
}

Sheet& Sheet::end_cell() {
  buffer_ += ',';
  return *this;
}

void Sheet::end_row() {
  constexpr std::size_t capacity = std::size_t{1} << 18U;
  buffer_.back() = '\n';
  has_rows_ = true;
  if (buffer_.size() >= capacity) written_ = flush();
}

Result<> Sheet::flush() {
  if (written_) written_ = directory_.write(name_, buffer_);
  buffer_.clear();
  return written_;
}

}  // namespace accelscope::formats::msserviceprofiler
