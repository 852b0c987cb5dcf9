#include "backends/device/pools.h"

#include <dlfcn.h>

#include "backends/device/binding.h"
#include "backends/device/checker.h"
#include "backends/device/name_table.h"
#include "backends/device/process_cache.h"
#include "trace/raw_event.h"

namespace accelscope::device {
namespace {

constinit ProcessCache<PoolId> pools;
constinit std::array<std::atomic<bool>, trace::RawEventCoder::max_pool + 1> is_drivers{};
constinit std::atomic<const char*> distrust{nullptr};

/// The last object that was there before the first was opened with RTLD_DEEPBIND.
constinit std::atomic<std::uintptr_t> before_deep_binding{0};

void on_dlopen(const char* /*file*/, int flags) {
  if ((flags & RTLD_DEEPBIND) == 0 || before_deep_binding != 0) return;
  record::LoadedObject::find_if([](const record::LoadedObject& object) {
    before_deep_binding = object.segment(PT_DYNAMIC);
    return false;
  });
}

/// Such an object, and those that came with it, call a vendor's library without passing a hook.
void on_exit(const record::ExitContext& context) {
  if (before_deep_binding == 0 || !context.may_list_objects) return;
  bool later = false;
  record::LoadedObject::find_if([&](const record::LoadedObject& object) {
    const auto is_needed = [&](const Hook* hook) { return object.needs(hook->name); };
    const bool bypasses = later && std::ranges::any_of(hooks(), is_needed);
    if (bypasses)
      distrust_drivers("a library opened with RTLD_DEEPBIND may call the driver directly");
    later = later || object.segment(PT_DYNAMIC) == before_deep_binding;
    return bypasses;
  });
}

}  // namespace

constinit const record::Backend backend{
    .on_object = describe, .on_dlopen = on_dlopen, .on_exit = on_exit};

PoolId pool(const record::PoolKind& kind, std::int32_t device) {
  return pools.get(record::address_of(kind.name.data()), static_cast<std::uint32_t>(device), [&] {
    const PoolId opened = record::open_pool(kind, device);
    if (!kind.family.empty() && kind.parent.empty()) {
      is_drivers[row(opened)] = true;
      if (const char* reason = distrust) record::note_bypass(opened, reason);
    }
    if (checker() != nullptr) checker()->name_pool(opened, kind.name, kind.parent, device);
    return opened;
  });
}

void distrust_drivers(std::string_view reason) {
  distrust = names.intern(reason);
  for (std::uint32_t index = 1; index < is_drivers.size(); ++index) {
    if (is_drivers[index]) record::note_bypass(PoolId{index}, reason);
  }
}

}  // namespace accelscope::device
