#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "trace/catalog.h"

namespace accelscope::trace {

inline constexpr std::size_t max_catalog_column_bytes = std::size_t{1} << 30U;

/// Fails where the reader would, so that the raw file is not given up for one that cannot be read.
Result<std::string> encode_catalog(const Catalog& catalog,
                                   std::size_t most_column_bytes = max_catalog_column_bytes);

/// Nothing if the payload is malformed or a row refers to one it may not.
std::optional<Catalog> decode_catalog(std::string_view payload);

/// Whether no stack has more than `most_stack_frames`. Reports walk one for each of their lines.
bool has_bounded_stacks(const Catalog& catalog);

}  // namespace accelscope::trace
