// The recorder, as the checkers' library sees it.

#include "check/journal.h"

#include "backends/ascend/ascend.h"
#include "backends/cuda/cuda.h"
#include "backends/device/call.h"
#include "record/recording.h"

namespace accelscope::device {
namespace {

using record::Recording;

bool write(const trace::Event& event) {
  Recording recording;
  if (recording) recording.write(event);
  return static_cast<bool>(recording);
}

StringId string(std::string_view text) {
  const Recording recording;
  return recording ? Recording::definitions().string(text) : StringId::none;
}

StackId stack() {
  Recording recording;
  if (!recording) return StackId::none;
  if (descent.depth == 0) return recording.stack({.site = record::caller()});
  return recording.stack({.site = descent.site, .with_caller = true});
}

StackId with_line(StackId below, std::string_view file, std::uint32_t line,
                  std::string_view function) {
  const Recording recording;
  if (!recording) return StackId::none;
  record::Definitions& definitions = Recording::definitions();
  return definitions.on_top_of(below, definitions.python_frame(definitions.string(file),
                                                               definitions.string(function), line));
}

StackId stack_at(const record::CallSite& site) {
  Recording recording;
  return recording ? recording.stack({.site = site, .with_caller = true}) : StackId::none;
}

PoolId pool_named(std::string_view name) {
  const bool is_pinned = name.ends_with(".pinned");
  if (name.starts_with("cuda")) return is_pinned ? cuda::pinned_pool() : cuda::pool_on(0);
  return is_pinned ? ascend::pinned_pool() : ascend::pool_on(0);
}

constexpr check::Journal journal{write,        string,   stack,     with_line,
                                 record::note, stack_at, pool_named};

}  // namespace
}  // namespace accelscope::device

extern "C" ACCELSCOPE_EXPORT const accelscope::check::Journal* accelscope_check_journal() {
  return accelscope::record::start() ? &accelscope::device::journal : nullptr;
}
