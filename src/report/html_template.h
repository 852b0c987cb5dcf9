#pragma once

#include <string_view>

namespace accelscope::report {

/// The page without its data. cmake/page.cmake makes it out of web/.
std::string_view html_template();

}  // namespace accelscope::report
