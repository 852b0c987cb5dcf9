#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/finding.h"

namespace accelscope::report {

/// Words frames as briefly as still lets a user find them.
class Places {
 public:
  /// Paths below `working_directory` are shown from there.
  explicit Places(std::string working_directory)
      : working_directory_(std::move(working_directory)) {}

  /// "train.py:31", or "main (a.out)" for code without lines.
  [[nodiscard]] std::string position(const Frame& frame) const;

  /// "train.py:31 in step".
  [[nodiscard]] std::string position_and_function(const Frame& frame) const;

  /// The user's line, or else the innermost frame.
  [[nodiscard]] std::string position(const Origin& origin) const;

  /// "aten::addmm via torch/nn/modules/linear.py:134 in Linear.forward". May be empty.
  [[nodiscard]] std::string route(std::string_view operator_name,
                                  const std::optional<Frame>& library) const;

 private:
  [[nodiscard]] std::string_view shorten_path(std::string_view path) const;

  std::string working_directory_;
};

}  // namespace accelscope::report
