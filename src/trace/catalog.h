#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace accelscope::trace {

/// The numbers are stored in traces.
enum class FrameKind : std::uint8_t {
  native = 0,
  python = 1,
  operation = 2,
  /// What kind of memory a block is: `function` is its owner, `file` its space, `source` its pages.
  label = 3,

  // What the thread was in the midst of. `function` names it.
  module = 4,    ///< An `nn.Module`'s class. `offset` is the object's address.
  owner = 5,     ///< A label of the user's.
  backward = 6,  ///< An autograd node. `offset` is the stack that made it, or 0.
  optimizer = 7,
};

struct FrameRow {
  FrameKind kind = FrameKind::native;
  bool library = false;  ///< Not the user's own code.
  StringId function = StringId::none;
  StringId file = StringId::none;
  std::uint32_t line = 0;
  StringId source = StringId::none;
  std::uint32_t module = 0;
  std::uint64_t offset = 0;  ///< Of the return address, in the module's own address space.
  FrameId inlined_into = FrameId::none;  ///< Always a later row.

  bool operator==(const FrameRow&) const = default;
};

/// Stacks form a tree: each is one frame on top of a shorter stack, which is an earlier row.
struct StackRow {
  StackId parent = StackId::none;
  FrameId frame = FrameId::none;

  bool operator==(const StackRow&) const = default;
};

struct ModuleRow {
  std::string path;
  std::string build_id;  ///< Raw bytes.

  bool operator==(const ModuleRow&) const = default;
};

/// The tables that one process's events refer to. Rows only refer to rows that exist; events may
/// not, after damage, so the accessors answer an unknown id with row 0.
struct Catalog {
  std::vector<std::string> strings{1};
  std::vector<ModuleRow> modules{1};
  std::vector<FrameRow> frames{1};
  std::vector<StackRow> stacks{1};

  [[nodiscard]] const std::string& text(StringId id) const { return at(strings, row(id)); }
  [[nodiscard]] const FrameRow& frame(FrameId id) const { return at(frames, row(id)); }
  [[nodiscard]] const StackRow& stack(StackId id) const { return at(stacks, row(id)); }

  StringId add(std::string_view text) {
    strings.emplace_back(text);
    return static_cast<StringId>(strings.size() - 1);
  }

  bool operator==(const Catalog&) const = default;

 private:
  template <class Row>
  static const Row& at(const std::vector<Row>& rows, std::size_t index) {
    return rows[index < rows.size() ? index : 0];
  }
};

}  // namespace accelscope::trace
