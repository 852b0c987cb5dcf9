#include "kernel/ascendc/host.h"

#include <algorithm>
#include <utility>

namespace accelscope::kernel::ascendc {

bool Host::set_initialised(bool is_initialised) {
  const std::lock_guard lock(mutex_);
  return std::exchange(is_initialised_, is_initialised) != is_initialised;
}

void Host::use_device() {
  const std::lock_guard lock(mutex_);
  ++device_uses_;
}

std::optional<bool> Host::release_device() {
  const std::lock_guard lock(mutex_);
  if (device_uses_ == 0) return std::nullopt;
  if (--device_uses_ == 0) objects_ = {{nullptr, {Kind::stream}}};
  return device_uses_ == 0;
}

bool Host::has_context() {
  const std::lock_guard lock(mutex_);
  return device_uses_ != 0 || std::ranges::any_of(objects_, [](const auto& each) {
           return each.second.kind == Kind::context;
         });
}

void* Host::create(Kind kind) {
  const std::lock_guard lock(mutex_);
  // No handle comes twice, so one that has been destroyed stays wrong.
  handles_ += 16;
  return objects_.emplace(reinterpret_cast<void*>(handles_), Object{kind}).first->first;
}

bool Host::destroy(Kind kind, void* handle) {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(handle);
  if (handle == nullptr || found == objects_.end() || found->second.kind != kind) return false;
  objects_.erase(found);
  return true;
}

aclError Host::take_faults() {
  const std::lock_guard lock(mutex_);
  aclError fault = ACL_SUCCESS;
  for (auto& [handle, object] : objects_)
    fault = std::max(fault, std::exchange(object.fault, ACL_SUCCESS));
  return fault;
}

Host& process_host() {
  static auto* const host = new Host;
  return *host;
}

LastError& last_error() {
  static thread_local LastError error;
  return error;
}

aclError fail_with(aclError code, std::string message) {
  last_error() = {code, std::move(message)};
  return code;
}

aclError check_stream(aclrtStream stream) {
  if (!process_host().has_context())
    return fail_with(ACL_ERROR_RT_CONTEXT_NULL, "there is no context; call aclrtSetDevice first");
  if (!process_host().has(Host::Kind::stream, stream))
    return fail_with(ACL_ERROR_RT_STREAM_CONTEXT,
                     "the stream has been destroyed, or was never created");
  return ACL_SUCCESS;
}

}  // namespace accelscope::kernel::ascendc
