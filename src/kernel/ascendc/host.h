#pragma once

#include <acl/acl.h>

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace accelscope::kernel::ascendc {

inline constexpr const char* device_pool = "ascend";
inline constexpr const char* pinned_pool = "ascend.pinned";

/// What the ACL runtime knows of the process. Any thread may call it.
class Host {
 public:
  enum class Kind : std::uint8_t { context, stream, event };
  using Time = std::chrono::steady_clock::time_point;

  /// What a handle stands for.
  struct Object {
    Kind kind;
    aclError fault = ACL_SUCCESS;  ///< Of a stream: how a launch has failed since the last wait.
    std::optional<Time> recorded;  ///< Of an event.
  };

  /// Whether that is a change.
  bool set_initialised(bool is_initialised);

  void use_device();
  /// Empty if it was not in use. Else whether that was its last use, which ends all handles.
  std::optional<bool> release_device();
  bool has_context();

  void* create(Kind kind);
  bool destroy(Kind kind, void* handle);
  /// Calls `change(object)` unless the handle names no such thing. Null is the default stream.
  bool visit(Kind kind, void* handle, auto change) {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(handle);
    if (found == objects_.end() || found->second.kind != kind) return false;
    change(found->second);
    return true;
  }
  bool has(Kind kind, void* handle) {
    return visit(kind, handle, [](Object&) {});
  }
  /// Takes the faults of all streams, and returns one.
  aclError take_faults();

 private:
  std::mutex mutex_;
  bool is_initialised_ = false;
  std::uint32_t device_uses_ = 0;
  std::uintptr_t handles_ = 0;
  std::map<void*, Object> objects_{{nullptr, {Kind::stream}}};
};

/// It is never destroyed, since programs use it from their exit handlers.
Host& process_host();

struct LastError {
  aclError code = ACL_SUCCESS;
  std::string message;
};

/// The calling thread's.
LastError& last_error();
/// Makes it the last error, and returns it.
aclError fail_with(aclError code, std::string message);
/// The error of a call that needs a device and that stream, if there is one.
aclError check_stream(aclrtStream stream);

}  // namespace accelscope::kernel::ascendc
