#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "record/definitions.h"

namespace accelscope::record {

/// A position in interpreted code, cheap to take and to compare.
struct ScriptFrame {
  /// Together they stand for one line for as long as the process lives. `key` is never 0.
  std::uint64_t key;
  std::uint32_t tag;
  /// An address inside the native frame that runs this one, or 0 if its caller's does.
  std::uintptr_t native_anchor;
};

/// What the recorder needs from a language runtime. All of it runs inside allocator hooks.
struct Interpreter {
  /// Fills in the calling thread's frames, innermost first, and returns how many fitted.
  std::size_t (*walk)(std::span<ScriptFrame> frames, bool freeing);
  /// A hash that stands for the keys and tags that `walk` would give, or 0 if it would give none.
  std::uint64_t (*fingerprint)(bool freeing);
  /// For a frame of the walk just made. None if it should be left out.
  FrameId (*describe)(const ScriptFrame& frame, Definitions& definitions);
  /// Whether the program has ended and its objects are being destroyed.
  int (*is_tearing_down)();
  /// Arranges for the wanted searches to be made outside of any hook. Null if it cannot search.
  void (*attend)(bool may_start_thread);
  /// Goes up when `describe` has learned something that would have changed the walk.
  std::atomic<std::uint32_t> lessons;
};

}  // namespace accelscope::record
