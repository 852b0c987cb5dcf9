#include "record/script_stack.h"

namespace accelscope::record {

FrameId ScriptIndex::at(const ScriptFrame& frame, const Interpreter& interpreter,
                        Definitions& definitions) {
  FrameId id{};
  if (frames_.find(frame.key, frame.tag, id)) return id;
  id = interpreter.describe(frame, definitions);
  const std::lock_guard guard(lock_);
  frames_.insert(frame.key, frame.tag, id);
  return id;
}

bool ScriptStack::walk(const Interpreter& interpreter, bool freeing, ScriptIndex& index,
                       Definitions& definitions) {
  std::uint32_t lessons = 0;
  do {
    lessons = interpreter.lessons.load(std::memory_order_relaxed);
    const std::size_t walked = interpreter.walk(walked_, freeing);
    cut_ = walked > max_depth;
    depth_ = std::min(walked, max_depth);
    for (std::size_t level = 0; level < depth_; ++level) {
      const ScriptFrame& now = walked_[depth_ - 1 - level];
      Frame& frame = frames_[level];
      // Field by field: a wide copy would have to wait for the narrow stores just made.
      frame.native_anchor = now.native_anchor;
      if (frame.key == now.key && frame.tag == now.tag) continue;
      frame.id = index.at(now, interpreter, definitions);
      frame.key = now.key;
      frame.tag = now.tag;
    }
  } while (lessons != interpreter.lessons.load(std::memory_order_relaxed));
  return depth_ != 0;
}

}  // namespace accelscope::record
