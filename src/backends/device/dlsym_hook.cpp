// A look-up in a library's own handle goes around the preloaded definitions, and one in the global
// scope finds them even if the library is absent. This puts both right.

#include <dlfcn.h>

#include "backends/device/binding.h"
#include "record/recorder.h"

namespace accelscope::device {
namespace {

using Dlsym = void*(void*, const char*) noexcept;

constinit record::Next<Dlsym> real_dlsym("dlsym");

/// Null, with the message that `dlerror` owes the program.
void* find_nothing(void* /*handle*/, const char* name) noexcept {
  void* found = real_dlsym(RTLD_NEXT, name);
  asm volatile("" : "+r"(found));  // No jump: "next" must mean next after the recorder.
  return found;
}

void* find_in_handle(void* handle, const char* name) noexcept {
  void* found = real_dlsym(handle, name);
  if (found == nullptr) return nullptr;
  const Hook& hook = *find_hook(name);
  const auto object = record::LoadedObject::containing(record::address_of(found));
  if (object && object->is_recorder()) return is_defined(hook) ? found : find_nothing(handle, name);
  return record::start() ? wrap(hook, found) : found;
}

[[gnu::noinline]] Dlsym* choose(void* handle, const char* name) {
  const Hook* hook = name == nullptr ? nullptr : find_hook(name);
  if (hook == nullptr) return real_dlsym.get();
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) return find_in_handle;
  if (is_defined(*hook)) return real_dlsym.get();
  // The program itself may have the function, in front of the recorder's.
  bool in_front = false;
  record::LoadedObject::find_if([&](const record::LoadedObject& object) {
    in_front = !object.is_recorder() && object.symbol(name) != nullptr;
    return in_front || object.is_recorder();
  });
  return in_front && handle == RTLD_DEFAULT ? real_dlsym.get() : find_nothing;
}

}  // namespace
}  // namespace accelscope::device

/// This must compile to a jump: RTLD_NEXT and RTLD_DEFAULT take their meaning from the object that
/// the return address lies in.
extern "C" ACCELSCOPE_EXPORT void* dlsym(void* __restrict handle,
                                         const char* __restrict name) noexcept {
  return accelscope::device::choose(handle, name)(handle, name);
}
