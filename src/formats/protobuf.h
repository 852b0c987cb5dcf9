#pragma once

#include <protozero/pbf_writer.hpp>

#include <string_view>

namespace accelscope::formats {

/// A message that is being appended to a string. A nested one ends with its scope, and is left out
/// if it has no field.
using Message = protozero::pbf_writer;

inline void add_bytes(Message& message, protozero::pbf_tag_type field, std::string_view bytes) {
  message.add_bytes(field, bytes.empty() ? "" : bytes.data(), bytes.size());
}

}  // namespace accelscope::formats
