#pragma once

#include <array>
#include <cstdint>

namespace accelscope::python {

/// Byte offsets in one CPython version's private structures, on 64-bit builds with the GIL. They
/// hold for all patch releases. Members that a version lacks are `absent`.
struct Layout {
  static constexpr std::uint8_t absent = 0xff;

  int minor;
  std::uint8_t thread_frame = absent;
  std::uint8_t thread_cframe = absent;  ///< A record on the C stack of each evaluation loop.
  std::uint8_t cframe_frame = absent;
  std::uint8_t cframe_previous = absent;
  std::uint8_t frame_previous;
  std::uint8_t frame_code;
  std::uint8_t frame_instruction;  ///< An index in 3.10, and a pointer since.
  std::uint8_t frame_globals;
  std::uint16_t frame_locals;  ///< The slots of arguments, locals and cells.
  std::uint8_t frame_is_entry = absent;
  std::uint8_t frame_owner = absent;
  std::uint8_t code_file;
  std::uint8_t code_name;
  std::uint8_t code_first_traceable = absent;
  std::uint8_t code_instructions = 0;
  std::uint8_t ascii_header_bytes;
  std::uint8_t compact_header_bytes;
};

// clang-format off
inline constexpr std::array<Layout, 5> layouts{{
    {.minor = 10, .thread_frame = 24, .thread_cframe = 48, .cframe_previous = 8,
     .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
     .frame_globals = 48, .frame_locals = 352,
     .code_file = 104, .code_name = 112,
     .ascii_header_bytes = 48, .compact_header_bytes = 72},
    {.minor = 11, .thread_cframe = 56, .cframe_frame = 8, .cframe_previous = 16,
     .frame_previous = 48, .frame_code = 32, .frame_instruction = 56,
     .frame_globals = 8, .frame_locals = 72, .frame_is_entry = 68,
     .code_file = 112, .code_name = 128,
     .code_first_traceable = 168, .code_instructions = 184,
     .ascii_header_bytes = 48, .compact_header_bytes = 72},
    {.minor = 12, .thread_cframe = 56, .cframe_frame = 0,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_globals = 24, .frame_locals = 72, .frame_owner = 70,
     .code_file = 112, .code_name = 128,
     .code_first_traceable = 176, .code_instructions = 192,
     .ascii_header_bytes = 40, .compact_header_bytes = 56},
    {.minor = 13, .thread_frame = 72,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_globals = 24, .frame_locals = 72, .frame_owner = 70,
     .code_file = 112, .code_name = 128,
     .code_first_traceable = 184, .code_instructions = 200,
     .ascii_header_bytes = 40, .compact_header_bytes = 56},
    {.minor = 14, .thread_frame = 72,
     .frame_previous = 8, .frame_code = 0, .frame_instruction = 56,
     .frame_globals = 24, .frame_locals = 80, .frame_owner = 74,
     .code_file = 112, .code_name = 128,
     .code_first_traceable = 192, .code_instructions = 208,
     .ascii_header_bytes = 40, .compact_header_bytes = 56},
}};
// clang-format on

// The same in every version above.
inline constexpr std::uintptr_t object_type = 8;
inline constexpr std::uintptr_t type_name = 24;
inline constexpr std::uintptr_t type_dealloc = 48;
inline constexpr std::uintptr_t string_length = 16;
inline constexpr std::uintptr_t string_state = 32;
/// Frames with this owner or a later one are the interpreter's shims, and lie on the C stack.
inline constexpr std::uint8_t first_shim_owner = 3;

}  // namespace accelscope::python
