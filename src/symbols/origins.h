#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "base/finding.h"
#include "trace/catalog.h"

namespace accelscope::symbols {

/// Reads a symbolised catalog's stacks as a user would: by their own line.
class Origins {
 public:
  /// Equal for frames that a user would call the same line.
  using LineKey = std::tuple<StringId, std::uint32_t, StringId, std::uint32_t, std::uint64_t>;

  struct Outline {
    FrameId own = FrameId::none;        ///< The innermost frame of the user's.
    FrameId caller = FrameId::none;     ///< The next of the user's, further out.
    FrameId innermost = FrameId::none;  ///< Not counting an operator.
    /// Where the call went from there: the innermost Python frame, or else the innermost of all.
    FrameId library = FrameId::none;
    StringId operator_name = StringId::none;
    FrameId label = FrameId::none;
    FrameId module = FrameId::none;  ///< The innermost `nn.Module`, here or in the forward pass.
    FrameId backward = FrameId::none;
    FrameId forward = FrameId::none;  ///< The user's line that made the running autograd node.
    StringId owner = StringId::none;
    bool in_optimizer = false;
    bool importing = false;  ///< Python is loading a library's module.

    bool operator==(const Outline&) const = default;
  };

  /// Code under `own_paths` is the user's, wherever it is installed.
  Origins(const trace::Catalog& catalog, const std::vector<std::string>& own_paths);

  [[nodiscard]] const Outline& outline(StackId stack) const {
    return outlines_[outline_rows_[row(stack) < outline_rows_.size() ? row(stack) : 0]];
  }

  [[nodiscard]] LineKey key(FrameId frame) const;

  /// The user's line, or else the innermost.
  [[nodiscard]] LineKey key(StackId stack) const;

  /// A line and its caller. One wrapper around malloc would otherwise be the cause of everything.
  using CallKey = std::pair<LineKey, LineKey>;
  [[nodiscard]] CallKey call_key(StackId stack) const {
    return {key(stack), key(outline(stack).caller)};
  }

  /// Whether the code that made the call is Python's, or ran for it.
  [[nodiscard]] bool is_interpreted(StackId stack) const {
    const Outline& found = outline(stack);
    return catalog_.frame(found.own).kind == trace::FrameKind::python ||
           catalog_.frame(found.library).kind == trace::FrameKind::python;
  }

  [[nodiscard]] Origin describe(StackId stack, bool with_stack = true) const;
  [[nodiscard]] Label label(StackId stack) const;
  [[nodiscard]] const trace::Catalog& catalog() const { return catalog_; }

 private:
  [[nodiscard]] Frame describe(FrameId id) const;

  const trace::Catalog& catalog_;
  /// Millions of native stacks have some ten thousand outlines between them.
  std::vector<std::uint32_t> outline_rows_;
  std::vector<Outline> outlines_;
};

}  // namespace accelscope::symbols
