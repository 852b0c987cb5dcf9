#include "backends/python/frames.h"

#include "backends/python/unicode.h"

namespace accelscope::python {
namespace {

bool has_part(Object file, std::initializer_list<std::string_view> parts) {
  const record::PathText path = read_string(file, *api.layout);
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return path.view().find(part) != std::string_view::npos;
  });
}

}  // namespace

bool is_library_file(Object file) {
  return !is(file, TypeFlag::string) ||
         has_part(file, {"-packages/", "/lib/python3", "/lib64/python3", "<frozen "});
}

bool is_importing() {
  bool importing = false;
  Frame::for_each_of(api.this_thread(), [&](const Frame& frame) {
    importing = ascii_of(frame.file()).starts_with("<frozen importlib");
    // What dataclasses generate has no file.
    return !importing && (is_library_file(frame.file()) || ascii_of(frame.file()) == "<string>");
  });
  return importing;
}

bool is_backward_running() {
  bool running = false;
  for_each_thread([&](std::uintptr_t thread) {
    if (thread == api.this_thread()) return;
    Frame::for_each_of(thread, [&](const Frame& frame) {
      running = running ||
                has_part(frame.file(), {"/torch/autograd/graph.py", "/torch/autograd/__init__.py"});
      return !running;
    });
  });
  return running;
}

}  // namespace accelscope::python
