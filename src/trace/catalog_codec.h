#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/catalog.h"

namespace accelscope::trace {

std::string encode_catalog(const Catalog& catalog);

/// Nothing if the payload is malformed or a row refers to one it may not.
std::optional<Catalog> decode_catalog(std::string_view payload);

/// Whether no stack has more than `most_stack_frames`. Reports walk one for each of their lines.
bool has_bounded_stacks(const Catalog& catalog);

}  // namespace accelscope::trace
