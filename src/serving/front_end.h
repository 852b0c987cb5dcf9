#pragma once

#include <vector>

#include "serving/lexicon.h"

namespace accelscope::serving {

/// Follows requests through the process that talks to the clients.
class FrontEnd {
 public:
  explicit FrontEnd(Observations& seen) : seen_(seen) {}

  void add(const Reading& point);
  void link(Text parent, Text child);

 private:
  Exchange* find(Text id);
  Exchange& begin(Text id, Time time);
  void add(const Reading& point, Text id);
  void respond(const Reading& point, Exchange& exchange);

  Observations& seen_;
  std::vector<std::uint32_t> latest_;  ///< For each id, 1 + the row of its latest exchange.
};

}  // namespace accelscope::serving
