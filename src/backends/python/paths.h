#pragma once

#include "backends/python/objects.h"
#include "backends/python/scratch.h"

namespace accelscope::python {

/// How a search got from one object to the next.
struct Step {
  enum class Kind : std::uint8_t {
    // A path starts with one of these.
    module,    ///< `key` is its name.
    function,  ///< `key` is its name. Its locals follow.
    unnamed,   ///< Only a running expression or native code has the object.
    garbage,

    attribute,   ///< `key` is its name.
    named_item,  ///< `key` is a short string.
    item,
    literal,  ///< `key` is a C string.
    field,    ///< The object's `key`th child, whose name is looked for only if it is needed.
    through,  ///< It adds nothing to the path.
  };

  Kind kind = Kind::through;
  std::uintptr_t key = 0;

  static Step literal(const char* text) { return {Kind::literal, record::address_of(text)}; }
};

/// An object and the first way in which it was reached.
struct Node {
  Object object = 0;
  std::uintptr_t key = 0;
  std::uint64_t shape = 0;  ///< Equal for nodes whose paths read the same.
  std::uint32_t parent = 0;
  std::uint32_t anchor = 0;     ///< The outermost large container on its path, or 0.
  std::uint32_t last_word = 0;  ///< A hash of the last step that shows.
  Step::Kind step = Step::Kind::through;
  std::uint8_t words = 0;
  bool has_attributes = false;  ///< It is a dict that the program reads with dots.
};

/// A chain of like links, such as a list's `.next` or a graph's edges, reads as one.
Node extend(const Node& parent, std::uint32_t parent_row, Object object, Step step);

record::PathText path_of(const ScratchList<Node>& nodes, std::uint32_t row);

}  // namespace accelscope::python
