#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "base/ids.h"

namespace accelscope::check {

struct SourceLine {
  std::string file;
  std::uint32_t line = 0;
  std::string function;

  auto operator<=>(const SourceLine&) const = default;
};

/// Where something happened: lines that a checker knows by itself, on top of a stack of the host's.
struct Place {
  std::vector<SourceLine> lines;  ///< Innermost first.
  StackId stack = StackId::none;  ///< From `Sink::host_stack`, in this same process.
};

struct RelatedPlace {
  std::string role;  ///< It is shown as "ROLE at file:line".
  Place place;
};

/// What a checker found. Faults are one finding if they agree in kind, severity, kernel, cause and
/// innermost line; or, where they have no line, in all their stacks. The first one's words stay.
struct Fault {
  FindingKind kind{};
  Severity severity = Severity::error;
  std::string kernel;  ///< Empty if none is to blame.
  std::string cause;   ///< Never shown. It keeps apart what one line does wrong in several ways.
  std::string message;
  std::vector<std::string> details;
  std::string help;
  std::uint64_t count = 1;
  std::optional<std::uint64_t> bytes;
  std::string pool;
  std::int32_t device = 0;
  Place place;
  std::vector<RelatedPlace> related;
  std::vector<Evidence> evidence;
};

}  // namespace accelscope::check
