#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "check/access/tile_launch.h"
#include "check/sink.h"

namespace accelscope::check::access {

/// A Triton launch, with what it owes the sink: each violation at once, and the counts at the end.
class TileReport {
 public:
  TileReport(Sink& sink, std::string_view kernel, std::array<std::uint32_t, 3> grid);

  TileLaunch& launch() { return launch_; }

  /// Completes `context`, which has the places, with the first violation not yet reported. Null if
  /// a filter or a suppression leaves it out.
  const Fault* report_next(Fault context);

  void finish(std::string_view why_not);

 private:
  Sink& sink_;
  Launch record_;
  TileLaunch launch_;
  std::vector<Fault> reported_;
};

}  // namespace accelscope::check::access
