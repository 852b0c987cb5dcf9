#pragma once

#include <cstdint>
#include <string_view>

namespace accelscope::record {

/// Records what launchers have put into the environment about this process's place in a job.
void note_launchers();

/// Defined with the recorder's other facts, which a forked child repeats.
void note_launcher_variable(std::string_view name, std::int32_t value);

}  // namespace accelscope::record
