#pragma once

#include <string>

#include "memory/history.h"

namespace accelscope::report {

/// The JSON that web/types.d.ts calls `ProcessHistory`.
std::string history_json(const memory::History& history);

}  // namespace accelscope::report
