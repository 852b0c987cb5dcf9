#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/terminal.h"
#include "kernel/driver/build.h"

namespace accelscope::cli {

int cc_command(const std::vector<std::string>& words) {
  using Goal = kernel::Options::Goal;
  const auto options = kernel::parse_options(words);
  if (!options) return refuse(options.error());
  if (options->goal == Goal::help || options->goal == Goal::version) {
    print(stdout,
          options->goal == Goal::help ? kernel::usage : "accelscope cc " ACCELSCOPE_VERSION "\n");
    return 0;
  }
  for (const std::string& warning : options->warnings)
    print(stderr, "accelscope: " + warning + "\n");
  const auto built = find_recorder()
                         .and_then([](const Path& recorder) {
                           return kernel::Toolchain::find(recorder.parent_path());
                         })
                         .and_then([&](const kernel::Toolchain& toolchain) {
                           return kernel::build(*options, toolchain);
                         });
  if (!built) return refuse(built.error());
  return *built ? 0 : 1;
}

}  // namespace accelscope::cli
