#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "symbols/dwarf_lines.h"
#include "trace/process.h"

namespace accelscope::symbols {

/// Fills in all that a raw catalog needs this machine's files for: functions, lines, inlined calls,
/// source text, and which frames are a library's. It remembers what it has looked up, since the
/// processes of one trace share most of their code.
class Symbolizer {
 public:
  explicit Symbolizer(std::vector<std::string> own_paths) : own_paths_(std::move(own_paths)) {}

  /// Source files changed after `loaded_unix_ns` no longer show what ran, and are left out.
  /// Adds a note to `info` for each file that has changed or gone.
  void complete(trace::Catalog& catalog, trace::ProcessInfo& info, std::uint64_t loaded_unix_ns);

 private:
  struct Module {
    bool usable = true;
    std::map<std::uint64_t, InlineChain> chains;  ///< By return address.
  };

  const Module& look_up(const trace::ModuleRow& row, const std::vector<std::uint64_t>& offsets,
                        bool wants_lines);
  void add_sources(trace::Catalog& catalog, trace::ProcessInfo& info,
                   std::uint64_t loaded_unix_ns) const;
  [[nodiscard]] bool is_named_own(std::string_view path) const;

  std::vector<std::string> own_paths_;
  std::map<std::pair<std::string, std::string>, Module> modules_;
};

}  // namespace accelscope::symbols
