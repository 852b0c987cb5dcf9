#include "symbols/origins.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "symbols/function_names.h"
#include "symbols/libraries.h"

namespace accelscope::symbols {
namespace {

using trace::FrameKind;
using trace::FrameRow;

/// How well a frame answers "which line of mine?". A better one is kept over one further in.
enum class Claim : std::uint8_t {
  none,
  standard,  ///< C++'s library in a program built without -g. It may have the user's code inlined.
  no_line,   ///< Such as `_start`, or a program built without -g.
  no_file,   ///< `<string>`: the user's `python -c`, but also what dataclasses generate.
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
  if (frame.line != 0) return Claim::line;
  return is_standard_function(function) ? Claim::standard : Claim::no_line;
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

/// What a frame does to the outline of the stack that it goes on top of.
struct Effect {
  /// Of it and the frames that it is inlined into, the one with the best claim.
  FrameId best = FrameId::none;
  Claim claim = Claim::none;
  bool imports = false;
  bool is_api = false;
  bool spawns = false;
};

std::vector<Effect> effects_of(const trace::Catalog& catalog,
                               const std::vector<std::string>& own_paths) {
  std::vector<Effect> effects(catalog.frames.size());
  // A frame is inlined into a later row.
  for (std::size_t index = effects.size() - 1; index != 0; --index) {
    const FrameRow& frame = catalog.frames[index];
    const std::string& file = catalog.text(frame.file);
    const Effect outer = effects[row(frame.inlined_into)];
    const Claim claim = claim_of(frame, catalog, own_paths);
    const bool is_best = claim != Claim::none && claim >= outer.claim;
    effects[index] = {.best = is_best ? static_cast<FrameId>(index) : outer.best,
                      .claim = is_best ? claim : outer.claim,
                      .imports = file.starts_with("<frozen importlib"),
                      .is_api = is_api_source(file),
                      .spawns = file.ends_with("/multiprocessing/spawn.py")};
  }
  return effects;
}

/// An outline, with the claim of its own frame.
struct Standing {
  Origins::Outline outline;
  Claim claim = Claim::none;

  bool operator==(const Standing&) const = default;

  friend std::size_t hash_value(const Standing& standing) {
    const Origins::Outline& all = standing.outline;
    return boost::hash_value(std::tuple(all.own, all.caller, all.innermost, all.library,
                                        all.operator_name, all.label, all.module, all.backward,
                                        all.forward, all.owner));
  }
};

void add_code(Standing& standing, FrameId id, const trace::Catalog& catalog,
              const std::vector<Effect>& effects) {
  Origins::Outline& outline = standing.outline;
  const Effect& effect = effects[row(id)];
  const FrameId before = std::exchange(outline.innermost, id);
  // The `python -c` that starts a spawned process is multiprocessing's own.
  if (effect.spawns && standing.claim == Claim::no_file) outline.own = FrameId::none;
  // Code without a file is the user's only until a library has been entered.
  const bool generated =
      effect.claim == Claim::no_file && standing.claim == effect.claim && before != outline.own;
  if (effect.claim != Claim::none && effect.claim >= standing.claim && !generated) {
    const FrameId outer = effects[row(catalog.frame(effect.best).inlined_into)].best;
    outline = {.own = effect.best,
               .caller = outer != FrameId::none ? outer : outline.own,
               .innermost = id,
               .module = outline.module};
    standing.claim = effect.claim;
  }
  outline.importing = outline.importing || effect.imports;
  const bool under_python = catalog.frame(id).kind == FrameKind::native &&
                            catalog.frame(outline.library).kind == FrameKind::python;
  if (id != outline.own && !under_python && !effect.is_api) outline.library = id;
}

}  // namespace

Origins::Origins(const trace::Catalog& catalog, const std::vector<std::string>& own_paths)
    : catalog_(catalog), outline_rows_(catalog.stacks.size()), outlines_(1) {
  const std::vector<Effect> effects = effects_of(catalog, own_paths);
  std::vector<Claim> claims(1);
  boost::unordered_flat_map<Standing, std::uint32_t> rows{{Standing{}, 0}};
  // By the row below and the frame on top.
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> next_rows;
  for (std::size_t index = 1; index < outline_rows_.size(); ++index) {
    const auto [parent, id] = catalog.stacks[index];
    const std::uint32_t below = outline_rows_[row(parent)];
    const auto [next, is_new] = next_rows.try_emplace(std::uint64_t{below} << 32U | row(id));
    if (is_new) {
      Standing standing{outlines_[below], claims[below]};
      if (const FrameRow& frame = catalog.frame(id); is_code(frame)) {
        add_code(standing, id, catalog, effects);
      } else {
        add_context(standing.outline, id, frame,
                    outlines_[outline_rows_[frame.offset < index ? frame.offset : 0]]);
      }
      const auto [entry, added] =
          rows.try_emplace(standing, static_cast<std::uint32_t>(outlines_.size()));
      if (added) {
        outlines_.push_back(standing.outline);
        claims.push_back(standing.claim);
      }
      next->second = entry->second;
    }
    outline_rows_[index] = next->second;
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
