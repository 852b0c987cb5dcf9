#pragma once

#include <cstdint>

#include "backends/python/layout.h"
#include "record/system.h"

namespace accelscope::python {

/// The `str` object at `address` in UTF-8. Bytes of a file name that Python could not decode come
/// back as they were.
record::PathText read_string(std::uintptr_t address, const Layout& layout);

}  // namespace accelscope::python
