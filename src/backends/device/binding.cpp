#include "backends/device/binding.h"

#include "backends/device/checker.h"
#include "backends/device/pools.h"
#include "backends/device/process_cache.h"
#include "record/recorder.h"

// The linker gathers the hooks into one section, and marks its ends.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::visibility(
    "hidden")]] extern const accelscope::device::Hook* const __start_accelscope_hooks[];
[[gnu::visibility(
    "hidden")]] extern const accelscope::device::Hook* const __stop_accelscope_hooks[];
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace accelscope::device {
namespace {

using record::address_of;
using record::LoadedObject;

constinit ProcessCache<Target> targets;
constinit ProcessCache<void*> neighbours;
constinit ProcessCache<bool> described;

/// Tells things of the recorder's apart, and lapses when a library is unloaded. The recorder is far
/// smaller than the 22 bits that are kept of the address.
std::uint32_t tag_of(const void* ours) {
  return static_cast<std::uint32_t>(address_of(ours) & 0x3f'ffffU) |
         record::the_recorder.unloads.load(std::memory_order_relaxed) << 22U;
}

/// "libcudart", of "libcudart.so.12" and of a wheel's "libcudart-9335f6a2.so.12".
std::string_view stem(std::string_view soname) {
  return {soname.data(), std::min(soname.find_first_of(".-"), soname.size())};
}

/// The first after the recorder, as for the loader. But of two versions, the one `user` links to.
std::optional<LoadedObject> find_definer(const char* name, const std::optional<LoadedObject>& user,
                                         const char* version = nullptr) {
  std::optional<LoadedObject> found;
  bool after_recorder = false;
  LoadedObject::find_if([&](const LoadedObject& object) {
    if (!after_recorder) {
      after_recorder = object.is_recorder();
      return false;
    }
    if (object.symbol(name) == nullptr) return false;
    const std::string_view its_version = version != nullptr ? object.version_of(name) : "";
    if (!its_version.empty() && its_version != version) return false;
    if (found && stem(found->soname()) != stem(object.soname())) return false;
    const bool linked = !user || user->base() == object.base() || user->links_to(object.soname());
    if (!found || linked) found = object;
    return linked;
  });
  return found;
}

bool is_genuine(const Library& library, const LoadedObject& object) {
  return library.is_genuine == nullptr || library.is_genuine(object);
}

record::FixedText<96> other_name(const Library& library, const char* name) {
  record::FixedText<96> text;
  text << name << (library.other_suffix != nullptr ? library.other_suffix : "");
  return text;
}

bool has(const LoadedObject& object, const Library& library, const char* name) {
  return object.symbol(name) != nullptr ||
         object.symbol(other_name(library, name).c_str()) != nullptr;
}

Target look_up(const Hook& hook, const std::optional<LoadedObject>& user, const char* version) {
  if (version != nullptr && record::same_text(version, "ANY")) version = nullptr;
  const auto other = other_name(*hook.library, hook.name);
  for (const char* name : {hook.name, other.c_str()}) {
    if (const auto object = find_definer(name, user, version)) {
      if (record::start()) describe(*object);
      return {object->symbol(name), is_genuine(*hook.library, *object)};
    }
  }
  return {};
}

void describe_as(const Library& library, const LoadedObject& object) {
  record::FixedText<trace::max_text_bytes> lacks;
  for (const Hook* hook : hooks()) {
    if (hook->library != &library || hook->is_twin || hook->only_checks ||
        has(object, library, hook->name))
      continue;
    lacks << (lacks.view().empty() ? "" : " ") << hook->name;
  }
  record::note_component(library.name, "", object.path().view(), lacks.view());
}

}  // namespace

std::span<const Hook* const> hooks() {
  return {&__start_accelscope_hooks[0], &__stop_accelscope_hooks[0]};
}

const Hook* find_hook(const char* name) {
  for (const Hook* hook : hooks()) {
    if (record::same_text(hook->name, name)) return hook;
  }
  return nullptr;
}

Target target_of(const Hook& hook, std::uintptr_t return_address, const char* version) {
  // A library that registers 30,000 kernels does so from as many places, so the answer is kept by
  // page and then by object. An odd key is a page's.
  const std::uint32_t tag = tag_of(&hook);
  const std::uint64_t salt = address_of(version) << 48U;
  const Target target = targets.get((return_address | 0xfffU) ^ salt, tag, [&] {
    const auto user = LoadedObject::containing(return_address);
    return targets.get((user ? user->base() + 2 : 4) ^ salt, tag,
                       [&] { return look_up(hook, user, version); });
  });
  // The library may have been loaded since.
  return target.function != nullptr ? target : look_up(hook, std::nullopt, version);
}

bool is_defined(const Hook& hook) { return find_definer(hook.name, std::nullopt).has_value(); }

void* wrap(const Hook& hook, void* real) {
  if (hook.only_checks && checker() == nullptr) return real;
  const auto object = LoadedObject::containing(address_of(real));
  if (!object || object->is_recorder() || !is_genuine(*hook.library, *object)) return real;
  describe(*object);
  Wrappers& wrappers = *hook.wrappers;
  for (std::size_t index = 0; index < Wrappers::count; ++index) {
    void* held = wrappers.real[index];
    const bool vacant = held == nullptr || !LoadedObject::containing(address_of(held));
    if ((vacant && wrappers.real[index].compare_exchange_strong(held, real)) || held == real) {
      return wrappers.wrapper(index);
    }
  }
  record::FixedText<256> reason;
  reason << "the program holds too many versions of " << hook.name;
  distrust_drivers(reason.view());
  return real;
}

void* beside(const void* function, const char* name) {
  return neighbours.get(address_of(function), tag_of(name), [&] {
    const auto object = LoadedObject::containing(address_of(function));
    return object ? object->symbol(name) : nullptr;
  });
}

void describe(const LoadedObject& object) {
  if (object.is_recorder()) return;
  described.get(object.base() + 1, tag_of(&described), [&] {
    for (const Hook* hook : hooks()) {
      const Library& library = *hook->library;
      if (record::same_text(hook->name, library.hallmark) && has(object, library, hook->name) &&
          is_genuine(library, object)) {
        describe_as(library, object);
      }
    }
    return true;
  });
}

}  // namespace accelscope::device
