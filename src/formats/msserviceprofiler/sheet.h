#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/pending_directory.h"

namespace accelscope::formats::msserviceprofiler {

/// One CSV file, written cell by cell. A value that is not known leaves its cell empty.
class Sheet {
 public:
  using Time = std::optional<std::uint64_t>;

  Sheet(PendingDirectory& directory, std::string name, std::string_view header);

  Sheet& text(std::string_view text);
  Sheet& count(std::optional<std::uint64_t> count);
  Sheet& share(std::optional<double> share);
  Sheet& milliseconds(Time nanoseconds);
  /// In the local time zone.
  Sheet& date(Time unix_ns);
  void end_row();

  /// Gives the first error of all.
  Result<> flush();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has_rows() const { return has_rows_; }

 private:
  Sheet& end_cell();

  PendingDirectory& directory_;
  std::string name_;
  std::string buffer_;
  Result<> written_;
  bool has_rows_ = false;
};

}  // namespace accelscope::formats::msserviceprofiler
