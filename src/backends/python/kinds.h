#pragma once

#include "backends/python/objects.h"
#include "backends/python/scratch.h"

namespace accelscope::python {

/// How a search looks inside an object.
enum class Kind : std::uint8_t {
  leaf,
  text,  ///< A string or bytes, whose data follow its header.
  bytearray,
  numbers,  ///< An `array.array`.
  stream,   ///< An `io.BytesIO`, which does not show its bytes to the collector.
  other,
  dict,
  sequence,
  set,
  type,
  function,
  frame,
  generator,  ///< Or a coroutine.
  traceback,
  link,        ///< A cell or a memoryview, which adds nothing to a path.
  per_thread,  ///< A `threading.local`.
  cache,       ///< Of functools.
  array,       ///< NumPy's.
  tensor,
  wrapper_tensor,  ///< Python code decides what it does, so only what it wraps is looked at.
  storage,
  graph_node,
  module,  ///< An `nn.Module`.
  optimizer,
};

struct TypeFacts {
  Kind kind = Kind::leaf;
  Object native_base = 0;  ///< For PyTorch's objects, the C type whose getters are used.
};

/// Goes by a type's bases and their names, and never asks the object.
class Kinds {
 public:
  TypeFacts of(Object object) {
    const Object type = type_of(object);
    const auto [known, added] = facts_.add(type);
    if (added) *known = classify(type);
    return known != nullptr ? *known : TypeFacts{};
  }

 private:
  static TypeFacts classify(Object type);

  ScratchMap<TypeFacts> facts_;
};

}  // namespace accelscope::python
