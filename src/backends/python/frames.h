#pragma once

// The interpreter's frames, for a thread that has the GIL: no other thread's can change then.

#include <algorithm>
#include <optional>

#include "backends/python/objects.h"

namespace accelscope::python {

/// Whether code from this file is a library's. The report's own test is finer, but needs the disk.
bool is_library_file(Object file);

class Frame {
 public:
  explicit Frame(std::uintptr_t address) : address_(address) {}

  /// The one behind a frame object.
  static Frame of(Object object) {
    return Frame(api.layout->minor == 10 ? object : word_at(object + 24));
  }

  /// That of a generator or a coroutine that is neither running nor finished.
  static std::optional<Frame> suspended_in(Object generator) {
    if (api.layout->minor == 10) {
      const Object frame = word_at(generator + 16);
      return frame == 0 ? std::nullopt : std::optional(Frame(frame));
    }
    const std::uintptr_t frame = generator + (api.layout->minor == 11 ? 80 : 72);
    const bool suspended = record::load_from<std::int8_t>(frame - 5) < 0;
    return suspended ? std::optional(Frame(frame)) : std::nullopt;
  }

  [[nodiscard]] Object code() const {
    return word_at(address_ + api.layout->frame_code) & ~Object{7};
  }
  [[nodiscard]] Object file() const { return word_at(code() + api.layout->code_file); }
  [[nodiscard]] Object function_name() const { return word_at(code() + api.layout->code_name); }
  [[nodiscard]] Object globals() const { return word_at(address_ + api.layout->frame_globals); }
  [[nodiscard]] Object first_local() const {
    return word_at(address_ + api.layout->frame_locals) & ~Object{7};
  }

  /// Calls `visit(name, value)`. Reading `f_locals` would keep a local alive after its `del`.
  template <class Visit>
  void for_each_local(Visit visit) const {
    const Owned plain(api.attribute(code(), "co_varnames"));
    const Owned cells(api.attribute(code(), "co_cellvars"));
    const Owned free(api.attribute(code(), "co_freevars"));
    if (plain == 0 || cells == 0 || free == 0) return;
    std::uintptr_t slot = address_ + api.layout->frame_locals;
    const auto take = [&](Object name) {
      // Since 3.14 the low bits say whether the reference is counted.
      if (const Object value = word_at(slot) & ~Object{7}) visit(name, value);
      slot += sizeof(Object);
    };
    std::ranges::for_each(items_of(plain), take);
    for (const Object name : items_of(cells)) {
      if (api.layout->minor == 10 || std::ranges::count(items_of(plain), name) == 0) take(name);
    }
    std::ranges::for_each(items_of(free), take);
  }

  /// Calls `visit(frame)` from the innermost out, while it returns true.
  template <class Visit>
  static void for_each_of(std::uintptr_t thread, Visit visit) {
    const Layout& layout = *api.layout;
    // A thread makes its state without the GIL, and CPython lists it before filling it in.
    if (layout.thread_frame == Layout::absent && word_at(thread + layout.thread_cframe) == 0)
      return;
    std::uintptr_t at = word_at(layout.thread_frame == Layout::absent
                                    ? word_at(thread + layout.thread_cframe) + layout.cframe_frame
                                    : thread + layout.thread_frame);
    for (bool calls_inline = false; at != 0; at = word_at(at + layout.frame_previous)) {
      // 3.11.0 destroys a frame that is still linked. One with a saved stack is alive only in an
      // inline call.
      constexpr std::uintptr_t stack_top = 64;
      const bool is_dying =
          layout.minor == 11 && !calls_inline && record::load_from<int>(at + stack_top) != -1;
      calls_inline = layout.minor == 11 && !record::load_from<bool>(at + layout.frame_is_entry);
      if (is_dying) continue;
      const bool is_shim =
          layout.frame_owner != Layout::absent &&
          record::load_from<std::uint8_t>(at + layout.frame_owner) >= first_shim_owner;
      const Frame frame(at);
      if (!is_shim && frame.code() != 0 && name_of_type(type_of(frame.code())) == "code" &&
          frame.has_started() && !visit(frame))
        return;
    }
  }

 private:
  /// The frame that 3.13 slips under an `__init__` never starts, and most of it is not filled in.
  [[nodiscard]] bool has_started() const {
    const Layout& layout = *api.layout;
    if (layout.code_first_traceable == Layout::absent) return true;
    const std::uintptr_t first =
        record::load_from<std::uint32_t>(code() + layout.code_first_traceable);
    return word_at(address_ + layout.frame_instruction) >=
           code() + layout.code_instructions + 2 * first;
  }

  std::uintptr_t address_;
};

template <class Visit>
void for_each_thread(Visit visit) {
  for (auto thread = api.first_thread(api.this_interpreter()); thread != 0;
       thread = api.next_thread(thread))
    visit(thread);
}

/// Whether this thread is loading a library's module.
bool is_importing();

/// Whether another thread is in a backward pass, which frees saved tensors without the GIL.
bool is_backward_running();

}  // namespace accelscope::python
