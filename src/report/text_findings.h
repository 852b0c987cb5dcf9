#pragma once

#include <string>
#include <string_view>

#include "base/finding.h"
#include "report/page.h"
#include "report/places.h"

namespace accelscope::report {

/// `context` names the process, where there are several.
void write_finding(Page& page, const Places& places, const Finding& finding,
                   std::string_view context, bool with_stacks);

/// "held by __main__.acts[*]". Empty if nothing is known.
std::string holder_words(const Holder& holder);

}  // namespace accelscope::report
