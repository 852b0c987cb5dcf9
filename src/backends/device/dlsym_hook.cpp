// A look-up in a library's own handle goes around the preloaded definitions, and one in the global
// scope finds them even if the library is absent. This puts both right.

#include <dlfcn.h>

#include "backends/device/binding.h"
#include "record/recorder.h"

namespace accelscope::device {
namespace {

using Dlsym = void*(void*, const char*) noexcept;

constinit record::Next<Dlsym> real_dlsym("dlsym");

/// What the global scope has without the recorder. If that is null, `dlerror` has its message.
void* find_global(void* /*handle*/, const char* name) noexcept {
  void* found = real_dlsym(RTLD_NEXT, name);
  asm volatile("" : "+r"(found));  // No jump: "next" must mean next after the recorder.
  return found != nullptr && record::start() ? wrap(*find_hook(name), found) : found;
}

void* find_in_handle(void* handle, const char* name) noexcept {
  void* found = real_dlsym(handle, name);
  if (found == nullptr) return nullptr;
  const auto object = record::LoadedObject::containing(record::address_of(found));
  if (object && object->is_recorder()) return find_global(handle, name);
  return record::start() ? wrap(*find_hook(name), found) : found;
}

[[gnu::noinline]] Dlsym* choose(void* handle, const char* name, void* return_address) {
  const Hook* hook = name == nullptr ? nullptr : find_hook(name);
  if (hook == nullptr) return real_dlsym.get();
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) return find_in_handle;
  // A library's scope also has what was loaded with it, which only the loader knows.
  const auto caller =
      record::LoadedObject::containing(record::code_address(record::address_of(return_address)));
  if (caller && !caller->is_main_program() && is_defined(*hook)) return real_dlsym.get();
  // The program itself may have the function, in front of the recorder's.
  bool in_front = false;
  record::LoadedObject::find_if([&](const record::LoadedObject& object) {
    in_front = !object.is_recorder() && object.symbol(name) != nullptr;
    return in_front || object.is_recorder();
  });
  return in_front && handle == RTLD_DEFAULT ? real_dlsym.get() : find_global;
}

}  // namespace
}  // namespace accelscope::device

/// This must compile to a jump: RTLD_NEXT and RTLD_DEFAULT take their meaning from the object that
/// the return address lies in.
extern "C" ACCELSCOPE_EXPORT void* dlsym(void* __restrict handle,
                                         const char* __restrict name) noexcept {
  return accelscope::device::choose(handle, name, __builtin_return_address(0))(handle, name);
}
