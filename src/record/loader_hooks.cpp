#include <dlfcn.h>

#include "record/recorder.h"

namespace accelscope::record {
namespace {

constinit Next<void*(const char*, int)> real_dlopen("dlopen");
constinit Next<int(void*)> real_dlclose("dlclose");

[[gnu::noinline]] auto* before_dlopen(const char* file, int flags) {
  if (start()) tell_backends(&Backend::on_dlopen, file == nullptr ? "" : file, flags);
  return real_dlopen.get();
}

std::uint64_t unload_count() {
  std::uint64_t count = 0;
  LoadedObject::iterate(
      [](dl_phdr_info* info, std::size_t, void* out) {
        *static_cast<std::uint64_t*>(out) = info->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

}  // namespace
}  // namespace accelscope::record

using namespace accelscope::record;

extern "C" {

/// This must compile to a jump: dlopen takes the search path and $ORIGIN from the object that its
/// return address lies in. The recorder is optimised in every build type for that reason.
ACCELSCOPE_EXPORT void* dlopen(const char* file, int mode) noexcept {
  using Real = void*(const char*, int) noexcept;
  return reinterpret_cast<Real*>(before_dlopen(file, mode))(file, mode);
}

ACCELSCOPE_EXPORT int dlclose(void* handle) noexcept {
  const std::uint64_t before = unload_count();
  int result = 0;
  bool has_unloaded = false;
  const auto close = [&] {
    result = real_dlclose(handle);
    return has_unloaded = unload_count() != before;
  };
  start() ? the_recorder.process->tables.code.unload(close) : void(close());
  if (!has_unloaded) return result;
  ++the_recorder.unloads;
  if (!start()) return result;
  if (!LoadedObject::containing(the_recorder.interpreter_code)) the_recorder.interpreter = nullptr;
  return result;
}
}
