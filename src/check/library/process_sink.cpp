#include "check/per_process.h"
#include "check/sink.h"

/// The recorder's, and null without it.
extern "C" [[gnu::weak, gnu::visibility("default")]] const accelscope::check::Journal*
accelscope_check_journal();

namespace accelscope::check {
namespace {

const Journal* find_journal() {
  const bool is_checked = std::getenv(tools_variable) != nullptr;
  return is_checked && accelscope_check_journal != nullptr ? accelscope_check_journal() : nullptr;
}

std::unique_ptr<Sink> make_sink() {
  return std::make_unique<Sink>(Settings::from_environment(), find_journal());
}

/// The report of a program that launches nothing should say that too.
[[gnu::constructor]] void announce() { process_sink(); }

}  // namespace

Sink& process_sink() { return per_process<Sink, make_sink>(); }

}  // namespace accelscope::check

/// For the CPU executor's library. Only that of the same release knows the sink's layout.
extern "C" [[gnu::visibility("default")]] accelscope::check::Sink* accelscope_check_sink(
    const char* version) {
  return std::string_view(version) == ACCELSCOPE_VERSION ? &accelscope::check::process_sink()
                                                         : nullptr;
}
