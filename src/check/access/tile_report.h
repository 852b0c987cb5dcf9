#pragma once

#include <array>
#include <map>
#include <string_view>

#include "check/access/tile_launch.h"
#include "check/sink.h"

namespace accelscope::check::access {

/// A Triton launch, with what it owes the sink: each violation at once, and the counts at the end.
class TileReport {
 public:
  TileReport(Sink& sink, std::string_view kernel, std::array<std::uint32_t, 3> grid);

  TileLaunch& launch() { return launch_; }

  /// Completes `context`, which has the places, and reports it. Null if a filter or a suppression
  /// leaves it out. `is_unused` is for unwritten bytes whose value the kernel threw away.
  const Fault* report(std::size_t index, Fault context, bool is_unused);

  void finish(std::string_view why_not);

 private:
  Sink& sink_;
  Launch record_;
  TileLaunch launch_;
  std::map<std::size_t, Fault> reported_;
};

}  // namespace accelscope::check::access
