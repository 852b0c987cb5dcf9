#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <string>
#include <system_error>
#include <utility>

namespace accelscope {

/// Why an operation failed, worded for the user.
struct Error {
  std::string message;
};

template <class Value = void>
using Result = tl::expected<Value, Error>;

template <class... Args>
[[nodiscard]] tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

[[nodiscard]] inline tl::unexpected<Error> fail(Error error) {
  return tl::unexpected(std::move(error));
}

inline std::string describe_errno(int number) { return std::generic_category().message(number); }

}  // namespace accelscope
