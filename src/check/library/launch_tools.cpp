#include "check/sink.h"

namespace accelscope::check {

/// For an interpreter of kernels: a bit for each tool that will judge the accesses of the next
/// launch, if it is of `kernel`. -1 is a failure.
extern "C" [[gnu::visibility("default")]] std::int64_t accelscope_access_tools(const char* kernel) {
  try {
    const Sink& sink = process_sink();
    if (!sink.selects_next(kernel)) return 0;
    std::uint32_t bits = 0;
    for (const Tool tool : {Tool::memcheck, Tool::initcheck, Tool::racecheck}) {
      if (sink.wants(tool)) bits |= 1U << static_cast<unsigned>(tool);
    }
    return bits;
  } catch (const std::exception&) {
    return -1;
  }
}

}  // namespace accelscope::check
