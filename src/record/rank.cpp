#include "record/rank.h"

#include <cstdlib>

#include "record/recorder.h"
#include "trace/launchers.h"

namespace accelscope::record {
namespace {

constinit Next<int(const char*, const char*, int)> real_setenv("setenv");

void note_variable(std::string_view name, const char* value) {
  if (const auto number = trace::launcher_number(value)) note_launcher_variable(name, *number);
}

}  // namespace

void note_launchers() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view name(text.data(), equals);
    if (trace::is_launcher_variable(name)) note_variable(name, *entry + equals + 1);
  }
}

}  // namespace accelscope::record

using namespace accelscope::record;

/// Ray Train, and programs that spawn their own ranks, set them once the process runs.
extern "C" ACCELSCOPE_EXPORT int setenv(const char* name, const char* value, int replace) noexcept {
  // libc refuses a null name, although its header tells the compiler that there is none.
  const char* volatile const given = name;
  if (given != nullptr && accelscope::trace::is_launcher_variable(name) && start() &&
      (replace != 0 || std::getenv(name) == nullptr)) {
    note_variable(name, value);
  }
  return real_setenv(name, value, replace);
}
