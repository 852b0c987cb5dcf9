#pragma once

#include "trace/process.h"
#include "trace/raw_chunks.h"

namespace accelscope::trace {

/// Where the strings of the passing stream lie in a catalog.
class PassingStrings {
 public:
  void add(std::uint32_t id, StringId string);

  /// Gives the event the catalog's ids. A string that is gone becomes the empty one.
  void translate(Event& event) const {
    if (event.kind == EventKind::link) event.value = find(event.value);
    if (event.kind == EventKind::link || event.kind == EventKind::request ||
        event.kind == EventKind::text_attribute) {
      event.address = find(event.address);
    }
  }

 private:
  /// Neighbours among the ids that are neighbours in the catalog.
  struct Run {
    std::uint32_t count = 0;
    std::uint32_t first_row = 0;
  };

  [[nodiscard]] std::uint64_t find(std::uint64_t id) const;

  std::map<std::uint32_t, Run, std::greater<>> runs_;  ///< By their first id.
};

/// Adds the records of a definition stream to `info` and `catalog`, up to the first bad one.
void read_definitions(RawStream& stream, const TimeScale& time, ProcessInfo& info, Catalog& catalog,
                      PassingStrings& passing);

}  // namespace accelscope::trace
