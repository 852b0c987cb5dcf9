// A thread's frames change only while that thread runs bytecode. Inside a hook it does not, so they
// can be read without the GIL, and each frame keeps its code object alive.

#include "backends/python/python.h"

#include <bit>
#include <cstring>
#include <utility>

#include "backends/python/frames.h"
#include "backends/python/objects.h"
#include "backends/python/searcher.h"
#include "backends/python/survey.h"
#include "backends/python/unicode.h"
#include "record/recording.h"

namespace accelscope::python {
namespace {

using record::load_from;
using record::ScriptFrame;

struct Runtime {
  std::atomic<bool> found{false};
  const Layout* layout = nullptr;
  std::uintptr_t (*thread_state)() = nullptr;
  int (*is_finalizing)() = nullptr;
  int (*line_at)(std::uintptr_t code, int byte_offset) = nullptr;
  void (*dealloc_code)(std::uintptr_t code) = nullptr;
  std::uintptr_t code_type = 0;
  std::uintptr_t cell_type = 0;
  /// The code of `nn.Module._call_impl`, once it has been seen running.
  std::atomic<std::uintptr_t> module_call{0};
  /// Whether memory may be freed while the frames make no sense. 3.11.0 destroys a frame that is
  /// still linked, and greenlet frees a saved C stack before it has told Python of the switch.
  std::atomic<bool> frees_are_unsafe{false};
  /// Of code objects that a stack has had. A fingerprint has this in place of their tags.
  std::atomic<std::uint32_t> described_deaths{0};
  record::Interpreter interpreter{};
  /// A code object's address may be reused, so each death changes a counter that keys are tagged
  /// with. Objects that share a counter only cost each other a look-up. Its lowest bit says that
  /// one of them has been described since.
  std::array<std::atomic<std::uint32_t>, 16384> deaths{};

  std::atomic<std::uint32_t>& deaths_at(std::uintptr_t code) {
    return deaths[(code >> 4U ^ code >> 18U) % deaths.size()];
  }
};

constinit Runtime runtime;

void dealloc_code(std::uintptr_t code) {
  std::atomic<std::uint32_t>& deaths = runtime.deaths_at(code);
  std::uint32_t before = deaths.load();
  while (!deaths.compare_exchange_weak(before, (before | 1U) + 1)) {
  }
  if ((before & 1U) != 0) ++runtime.described_deaths;
  if (code == runtime.module_call.load(std::memory_order_relaxed)) runtime.module_call = 0;
  runtime.dealloc_code(code);
}

// A frame's key is its code object's address and, above it, the position in two-byte units.
constexpr unsigned position_shift = 45;
/// This position stands for the module that is being called, and the address is then that object's.
constexpr std::uint64_t module_position = (std::uint64_t{1} << (64 - position_shift)) - 1;
constexpr std::uint64_t far_position = module_position - 1;

std::uintptr_t address_in(const ScriptFrame& frame) {
  return (frame.key << (64 - position_shift)) >> (64 - position_shift - 3);
}

/// `slot` has the `self` of a module's call.
ScriptFrame read_module(std::uintptr_t slot) {
  Object self = word_at(slot) & ~Object{7};
  if (self != 0 && type_of(self) == runtime.cell_type) self = word_at(self + 16);
  // The type tells most objects apart that had the same address.
  return {self >> 3U | module_position << position_shift,
          self == 0 ? 0 : static_cast<std::uint32_t>(type_of(self) >> 3U), 0};
}

template <std::size_t Version>
[[gnu::always_inline]] inline std::uint64_t key_of(std::uintptr_t frame, std::uintptr_t code) {
  constexpr Layout layout = layouts[Version];
  const std::uintptr_t instruction = frame + layout.frame_instruction;
  const std::uint64_t position = layout.minor == 10 ? load_from<std::uint32_t>(instruction)
                                                    : (word_at(instruction) - code) / 2;
  return code >> 3U | std::min(position, far_position) << position_shift;
}

/// Calls `add(key, tag)` for each of the thread's frames from the innermost out, while it returns
/// true, and `anchor(address)` where a native frame of the interpreter's loop ends.
template <std::size_t Version, bool WithDeaths>
[[gnu::always_inline]] inline void visit_frames(bool freeing, auto add, auto anchor) {
  constexpr Layout layout = layouts[Version];
  // Finalization frees the state of threads that are still running.
  if (runtime.is_finalizing() != 0 || (freeing && runtime.frees_are_unsafe)) return;
  const std::uintptr_t thread = runtime.thread_state();
  if (thread == 0) return;
  std::uintptr_t cframe =
      layout.thread_cframe == Layout::absent ? 0 : word_at(thread + layout.thread_cframe);
  std::uintptr_t frame =
      word_at(layout.thread_frame == Layout::absent ? cframe + layout.cframe_frame
                                                    : thread + layout.thread_frame);
  const std::uintptr_t module_call =
      freeing ? 0 : runtime.module_call.load(std::memory_order_relaxed);
  for (; frame != 0; frame = word_at(frame + layout.frame_previous)) {
    if constexpr (layout.frame_owner != Layout::absent) {
      if (load_from<std::uint8_t>(frame + layout.frame_owner) >= first_shim_owner) {
        anchor(frame);
        continue;
      }
    }
    const std::uintptr_t code = word_at(frame + layout.frame_code) & ~std::uintptr_t{7};  // Tags.
    if (code == module_call && module_call != 0) {
      const ScriptFrame module = read_module(frame + layout.frame_locals);
      if (!add(module.key, module.tag)) return;
    }
    const std::uint32_t deaths =
        WithDeaths ? runtime.deaths_at(code).load(std::memory_order_relaxed) / 2 : 0;
    if (!add(key_of<Version>(frame, code), deaths)) return;
    if constexpr (layout.frame_owner == Layout::absent) {
      const bool entry = layout.minor == 10 || load_from<bool>(frame + layout.frame_is_entry);
      if (entry && cframe != 0) {
        anchor(cframe);
        cframe = word_at(cframe + layout.cframe_previous);
      }
    }
  }
}

template <std::size_t Version>
std::size_t walk(std::span<ScriptFrame> frames, bool freeing) {
  std::size_t count = 0;
  visit_frames<Version, true>(
      freeing,
      [&](std::uint64_t key, std::uint32_t tag) {
        frames[count++] = {key, tag, 0};
        return count != frames.size();
      },
      [&](std::uintptr_t address) {
        if (count != 0 && frames[count - 1].native_anchor == 0)
          frames[count - 1].native_anchor = address;
      });
  return count;
}

template <std::size_t Version>
std::uint64_t fingerprint(bool freeing) {
  std::uint64_t hash =
      runtime.described_deaths.load(std::memory_order_acquire) * record::golden_ratio;
  std::size_t count = 0;
  visit_frames<Version, false>(
      freeing,
      [&](std::uint64_t key, std::uint32_t tag) {
        hash = record::mix(hash, key, tag);
        return ++count <= record::ScriptStack::max_depth;
      },
      [](std::uintptr_t /*anchor*/) {});
  return count == 0 ? 0 : hash | 1U;
}

template <std::size_t... Versions>
void choose_walker(std::size_t index, std::index_sequence<Versions...> /*all*/) {
  runtime.interpreter.walk = std::array{&walk<Versions>...}[index];
  runtime.interpreter.fingerprint = std::array{&fingerprint<Versions>...}[index];
}

FrameId describe_module(Object module, record::Definitions& definitions) {
  static constinit std::atomic<std::uint32_t> unnamed{0};
  if (module == 0) return FrameId::none;
  // A program may make a new module for each call, and those are never worth a survey each.
  if (!is_module_named(module)) {
    const std::uint32_t count = ++unnamed;
    if (count <= 16 || std::has_single_bit(count))
      record::Recording::want_search(trace::SearchReason::survey);
  }
  return definitions.context_frame(trace::FrameKind::module, short_name_of_type(type_of(module)),
                                   module);
}

FrameId describe(const ScriptFrame& frame, record::Definitions& definitions) {
  const Layout& layout = *runtime.layout;
  const std::uintptr_t code = address_in(frame);
  if (frame.key >> position_shift == module_position) return describe_module(code, definitions);
  runtime.deaths_at(code) |= 1U;
  if (code == 0 || word_at(code + object_type) != runtime.code_type) return FrameId::none;
  const std::uint64_t position = frame.key >> position_shift;
  int line = 0;
  if (position != far_position) {
    const int offset = static_cast<int>(position * 2) - layout.code_instructions;
    // A frame that has not reached its first real instruction is not yet part of the stack.
    if (layout.code_first_traceable != Layout::absent &&
        offset < 2 * load_from<int>(code + layout.code_first_traceable)) {
      return FrameId::none;
    }
    line = std::max(runtime.line_at(code, offset), 0);
  }
  record::PathText file = read_string(word_at(code + layout.code_file), layout);
  if (!file.view().starts_with('<')) file = record::absolute_path(file.view());
  const StringId file_id = definitions.string(file.view());
  const record::PathText name = read_string(word_at(code + layout.code_name), layout);
  const bool calls_modules = (name.view() == "Module._call_impl" || name.view() == "_call_impl") &&
                             file.view().ends_with("/torch/nn/modules/module.py");
  if (calls_modules && runtime.module_call.exchange(code) != code) ++runtime.interpreter.lessons;
  return definitions.python_frame(file_id, definitions.string(name.view()),
                                  static_cast<std::uint32_t>(line));
}

int never() { return 0; }

/// The index of the layout for a version such as "3.12.4", or the number of layouts.
std::size_t layout_index(std::string_view version) {
  int minor = 0;
  if (version.starts_with("3.")) std::from_chars(version.begin() + 2, version.end(), minor);
  // Layouts settle only with the release candidates.
  if (version.find_first_of("ab") != std::string_view::npos) return layouts.size();
  return static_cast<std::size_t>(std::ranges::find(layouts, minor, &Layout::minor) -
                                  layouts.begin());
}

bool runs_python_main(const record::LoadedObject& python) {
  bool runs = python.is_main_program() && python.symbol("Py_BytesMain") != nullptr;
  record::LoadedObject::find_if([&](const record::LoadedObject& program) {
    runs = runs || program.imports("Py_BytesMain") || program.imports("Py_Main");
    return true;
  });
  return runs;
}

void attach_walker(const record::LoadedObject& object, std::string_view version) {
  runtime.thread_state = object.function<std::uintptr_t()>("PyGILState_GetThisThreadState");
  runtime.line_at = object.function<int(std::uintptr_t, int)>("PyCode_Addr2Line");
  const std::size_t index = layout_index(version);
  // Free-threaded and reference-tracing builds have longer object headers, which moves the name.
  if (index == layouts.size() || runtime.thread_state == nullptr || runtime.line_at == nullptr ||
      object.symbol("_Py_DecRefShared") != nullptr ||
      std::strcmp(load_from<const char*>(runtime.code_type + type_name), "code") != 0) {
    record::FixedText<256> text;
    text << "this build of Python " << version
         << " has native stacks only: Python stacks need CPython 3.10 to 3.14 with the GIL";
    record::note(text.view());
    return;
  }
  runtime.layout = &layouts[index];
  if (version == "3.11.0" || version.starts_with("3.11.0rc")) runtime.frees_are_unsafe = true;
  auto& slot = *reinterpret_cast<void (**)(std::uintptr_t)>(runtime.code_type + type_dealloc);
  runtime.dealloc_code = slot;
  std::atomic_ref(slot).store(dealloc_code);
  runtime.cell_type = data_in(object, "PyCell_Type");
  api.layout = runtime.layout;
  api.is_finalizing = runtime.is_finalizing;
  if (api.find_in(object)) runtime.interpreter.attend = attend;
  choose_walker(index, std::make_index_sequence<layouts.size()>());
}

void on_object(const record::LoadedObject& object) {
  auto* get_version = object.function<const char*()>("Py_GetVersion");
  if (get_version == nullptr || runtime.found.exchange(true)) return;
  const char* banner = record::forward(get_version);
  const std::string_view version(banner, std::strcspn(banner, " "));
  record::note_component("python", version, object.path().view());

  runtime.code_type = data_in(object, "PyCode_Type");
  runtime.is_finalizing = object.function<int()>("Py_IsFinalizing");
  if (runtime.is_finalizing == nullptr) {
    runtime.is_finalizing = object.function<int()>("_Py_IsFinalizing");
  }
  if (runtime.is_finalizing == nullptr || runtime.code_type == 0) {
    record::note("this Python is too old for Python stacks, or to tell when it tears down");
    return;
  }
  runtime.interpreter.walk = [](std::span<ScriptFrame>, bool) { return std::size_t{0}; };
  runtime.interpreter.fingerprint = [](bool) { return std::uint64_t{0}; };
  runtime.interpreter.describe = describe;
  // A program that embeds Python may carry on after it.
  runtime.interpreter.is_tearing_down = runs_python_main(object) ? runtime.is_finalizing : never;
  attach_walker(object, version);
  record::adopt_interpreter(runtime.interpreter, object);
}

void on_dlopen(const char* file, int /*flags*/) {
  if (std::strstr(file, "greenlet") != nullptr) runtime.frees_are_unsafe = true;
}

/// The search for leaks is simplest with no other thread.
void on_exit(const record::ExitContext& /*context*/) {
  if (record::settings().host == trace::HostMode::all) stop_listening();
}

}  // namespace

constinit const record::Backend backend{
    .on_object = on_object, .on_dlopen = on_dlopen, .on_exit = on_exit};

std::uintptr_t stepping_optimizer() {
  if (api.layout == nullptr || runtime.thread_state == nullptr || runtime.is_finalizing() != 0)
    return 0;
  const std::uintptr_t thread = runtime.thread_state();
  if (thread == 0) return 0;
  // These are this thread's own frames, so they need no GIL.
  Object optimizer = 0;
  int frames_left = 6;
  Frame::for_each_of(thread, [&](const Frame& frame) {
    if (!ascii_of(frame.function_name()).ends_with("wrapper")) return --frames_left != 0;
    const Object arguments = frame.first_local();
    if (is(arguments, TypeFlag::tuple) && size_of(arguments) != 0)
      optimizer = items_of(arguments).front();
    return false;
  });
  return optimizer;
}

}  // namespace accelscope::python
