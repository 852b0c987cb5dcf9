#include "record/script_stack.h"

namespace accelscope::record {

FrameId ScriptIndex::at(const ScriptFrame& frame, const Interpreter& interpreter,
                        Definitions& definitions) {
  if (const auto known = frames_.find(frame.key, frame.tag)) return *known;
  const FrameId id = interpreter.describe(frame, definitions);
  const std::lock_guard guard(lock_);
  frames_.insert(frame.key, frame.tag, id);
  return id;
}

StackId ScriptStack::intern(const Interpreter& interpreter, ScriptIndex& index,
                            Definitions& definitions) {
  const std::size_t depth = frames().size();
  const auto outer = [&](std::size_t level) -> const ScriptFrame& {
    return walked_[depth - 1 - level];
  };
  const std::size_t comparable = is_cut() ? 0 : std::min(depth, named_depth_);
  std::size_t level = 0;
  while (level < comparable && named_[level].key == outer(level).key &&
         named_[level].tag == outer(level).tag) {
    ++level;
  }
  StackId stack = level == 0 ? StackId::none : named_[level - 1].stack;
  if (is_cut()) stack = definitions.stack(stack, definitions.omitted_frames());
  for (; level < depth; ++level) {
    stack = definitions.stack(stack, index.at(outer(level), interpreter, definitions));
    named_[level] = {outer(level).key, outer(level).tag, stack};
  }
  named_depth_ = is_cut() ? 0 : depth;
  return stack;
}

}  // namespace accelscope::record
