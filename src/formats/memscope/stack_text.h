#pragma once

// A stack's cell has one frame a line, innermost first:
//   Python   file(line): function
//   C        library(symbol+0xoffset) [0xaddress]
// `export` adds " at file:line" to the C frames whose line it knows.

#include <string>
#include <string_view>

#include "formats/catalog_builder.h"

namespace accelscope::formats::memscope {

class StackParser {
 public:
  explicit StackParser(CatalogBuilder& catalog) : catalog_(catalog) {}

  StackId parse(std::string_view python, std::string_view native);

 private:
  StackId extend(StackId below, std::string_view cell, trace::FrameKind kind);
  trace::FrameRow python_frame(std::string_view line);
  trace::FrameRow native_frame(std::string_view line);

  CatalogBuilder& catalog_;
  boost::unordered_flat_map<std::uint32_t, bool> library_modules_;
  /// By a 128-bit hash: the cells themselves are most of a dump.
  boost::unordered_flat_map<std::pair<std::uint64_t, std::uint64_t>, StackId> known_;
};

struct StackText {
  std::string python;
  std::string native;
};

StackText format_stack(const trace::Catalog& catalog, StackId stack);

}  // namespace accelscope::formats::memscope
