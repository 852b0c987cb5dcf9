#pragma once

#include <string>

#include "check/access/checker.h"

namespace accelscope::check::access {

/// How the kernel's author knows the parties to a violation.
struct Names {
  std::string accessor;  ///< "program 3", "block 4, thread 0".
  std::string earlier;   ///< The other side of a race.
  std::string target;    ///< "`out_ptr`".
};

/// One sentence that says what happened.
std::string explain(const Violation& violation, const Checker::Target& target, const Names& names);

}  // namespace accelscope::check::access
