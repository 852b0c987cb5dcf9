// fmt's compiled half. Debian ships it only as a shared library, which the wheel would then need,
// and its header-only mode adds seconds to every file that formats anything.

#include <fmt/format-inl.h>

namespace fmt::detail {

template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;

}  // namespace fmt::detail
