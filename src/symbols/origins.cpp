#include "symbols/origins.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "symbols/libraries.h"

namespace accelscope::symbols {
namespace {

using trace::FrameKind;
using trace::FrameRow;

/// How well a frame answers "which line of mine?". A better one is kept over one further in.
enum class Claim : std::uint8_t {
  none,
  no_line,  ///< Such as `_start`, or a program built without -g.
  no_file,  ///< `<string>`: the user's `python -c`, but also what dataclasses generate.
  line,
};

bool is_code(const FrameRow& frame) {
  return frame.kind == FrameKind::native || frame.kind == FrameKind::python;
}

Claim claim_of(const FrameRow& frame, const trace::Catalog& catalog,
               const std::vector<std::string>& own_paths) {
  const std::string& file = catalog.text(frame.file);
  const bool named = std::ranges::any_of(own_paths, [&](const std::string& own) {
    return is_under(file, own) || is_under(catalog.modules[frame.module].path, own);
  });
  if (!is_code(frame) || (frame.library && !named)) return Claim::none;
  // Clang gives the stub that launches a kernel the kernel's own line.
  const std::string& function = catalog.text(frame.function);
  if (function == "_start" || function.find("__device_stub__") != std::string::npos)
    return Claim::none;
  if (file.starts_with('<')) return Claim::no_file;
  return frame.line == 0 ? Claim::no_line : Claim::line;
}

/// `forward` means something only for a backward frame.
void add_context(Origins::Outline& outline, FrameId id, const FrameRow& frame,
                 const Origins::Outline& forward) {
  if (frame.kind == FrameKind::operation) outline.operator_name = frame.function;
  if (frame.kind == FrameKind::label) outline.label = id;
  if (frame.kind == FrameKind::module) outline.module = id;
  if (frame.kind == FrameKind::owner) outline.owner = frame.function;
  if (frame.kind == FrameKind::optimizer) outline.in_optimizer = true;
  if (frame.kind != FrameKind::backward) return;
  outline.backward = id;
  outline.forward = forward.own;
  if (outline.module == FrameId::none) outline.module = forward.module;
  // A device's backward pass has a thread of its own, with none of the user's frames.
  if (outline.own == FrameId::none) outline.own = forward.own;
}

}  // namespace

Origins::Origins(const trace::Catalog& catalog, const std::vector<std::string>& own_paths)
    : catalog_(catalog), outlines_(catalog.stacks.size()) {
  // Of a frame and those it is inlined into, the one with the best claim. They are later rows.
  std::vector<std::pair<FrameId, Claim>> best(catalog.frames.size());
  for (std::size_t index = best.size() - 1; index != 0; --index) {
    const FrameRow& frame = catalog.frames[index];
    const Claim claim = claim_of(frame, catalog, own_paths);
    best[index] = best[row(frame.inlined_into)];
    if (claim != Claim::none && claim >= best[index].second) {
      best[index] = {static_cast<FrameId>(index), claim};
    }
  }

  std::vector<bool> imports(catalog.frames.size());
  std::vector<bool> is_api(catalog.frames.size());
  std::vector<bool> spawns(catalog.frames.size());
  for (std::size_t index = 0; index < imports.size(); ++index) {
    const std::string& file = catalog.text(catalog.frames[index].file);
    imports[index] = file.starts_with("<frozen importlib");
    is_api[index] = is_api_source(file);
    spawns[index] = file.ends_with("/multiprocessing/spawn.py");
  }

  std::vector<Claim> claims(outlines_.size());
  for (std::size_t index = 1; index < outlines_.size(); ++index) {
    const auto [parent, id] = catalog.stacks[index];
    const FrameRow& frame = catalog.frame(id);
    Outline& outline = outlines_[index] = outlines_[row(parent)];
    Claim& standing = claims[index] = claims[row(parent)];
    if (!is_code(frame)) {
      add_context(outline, id, frame, outlines_[frame.offset < index ? frame.offset : 0]);
      continue;
    }
    const FrameId before = std::exchange(outline.innermost, id);
    // The `python -c` that starts a spawned process is multiprocessing's own.
    if (spawns[row(id)] && standing == Claim::no_file) outline.own = FrameId::none;
    const auto [own, claim] = best[row(id)];
    // Code without a file is the user's only until a library has been entered.
    const bool generated = claim == Claim::no_file && standing == claim && before != outline.own;
    if (claim != Claim::none && claim >= standing && !generated) {
      const FrameId outer = best[row(catalog.frame(own).inlined_into)].first;
      outline = {.own = own,
                 .caller = outer != FrameId::none ? outer : outline.own,
                 .innermost = id,
                 .module = outline.module};
      standing = claim;
    }
    outline.importing = outline.importing || imports[row(id)];
    const bool under_python =
        frame.kind == FrameKind::native && catalog.frame(outline.library).kind == FrameKind::python;
    if (id != outline.own && !under_python && !is_api[row(id)]) outline.library = id;
  }
}

Origins::LineKey Origins::key(FrameId frame) const {
  const FrameRow& entry = catalog_.frame(frame);
  if (entry.line != 0) return {entry.file, entry.line, entry.function, 0, 0};
  return {entry.file, 0, entry.function, entry.module,
          entry.function == StringId::none ? entry.offset : 0};
}

Origins::LineKey Origins::key(StackId stack) const {
  const Outline& found = outline(stack);
  return key(found.own != FrameId::none ? found.own : found.library);
}

Frame Origins::describe(FrameId id) const {
  const FrameRow& frame = catalog_.frame(id);
  return {.python = frame.kind == FrameKind::python,
          .function = catalog_.text(frame.function),
          .file = catalog_.text(frame.file),
          .line = frame.line,
          .source = catalog_.text(frame.source),
          .module = catalog_.modules[frame.module].path,
          .module_offset = frame.offset};
}

Label Origins::label(StackId stack) const {
  const FrameRow& frame = catalog_.frame(outline(stack).label);
  return {catalog_.text(frame.function), catalog_.text(frame.file), catalog_.text(frame.source)};
}

Origin Origins::describe(StackId stack, bool with_stack) const {
  const Outline& found = outline(stack);
  Origin origin{.operator_name = catalog_.text(found.operator_name), .label = label(stack)};
  origin.backward = catalog_.text(catalog_.frame(found.backward).function);
  if (found.forward != FrameId::none) origin.forward = describe(found.forward);
  if (found.own != FrameId::none) origin.where = describe(found.own);
  if (found.caller != FrameId::none) origin.caller = describe(found.caller);
  if (found.library != FrameId::none) origin.library = describe(found.library);
  for (; with_stack && stack != StackId::none; stack = catalog_.stack(stack).parent) {
    FrameId id = catalog_.stack(stack).frame;
    for (; id != FrameId::none; id = catalog_.frame(id).inlined_into) {
      if (is_code(catalog_.frame(id))) origin.stack.push_back(describe(id));
    }
  }
  return origin;
}

}  // namespace accelscope::symbols
