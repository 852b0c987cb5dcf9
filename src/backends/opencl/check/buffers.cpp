#include "backends/opencl/check/buffers.h"

namespace accelscope::opencl {
namespace {

using check::Permission;
using check::Range;

Permission permission_of_host(Word flags) {
  constexpr Word write_only = 1U << 7U;
  constexpr Word read_only = 1U << 8U;
  constexpr Word no_access = 1U << 9U;
  if ((flags & no_access) != 0) return 0;
  if ((flags & write_only) != 0) return check::writable;
  return (flags & read_only) != 0 ? check::readable : check::read_write;
}

Range in_whole(const Buffer& buffer, Range offsets) {
  return {buffer.origin + offsets.start, offsets.bytes};
}

Status refusal_of(const Buffer* buffer, const std::optional<BufferSide>& side) {
  if (buffer == nullptr) return 0;
  if (buffer->is_released()) return invalid_object;
  return Range{0, buffer->facts.bytes}.contains(side->offsets) ? 0 : invalid_value;
}

}  // namespace

Buffer* Buffers::known(Word handle) const {
  const auto found = by_handle_.find(handle);
  return found != by_handle_.end() ? found->second.get() : nullptr;
}

void Buffers::add(const DriverFunctions& functions, Buffer buffer, Word parent) {
  const std::lock_guard lock(mutex_);
  functions_ = &functions;
  if (const auto found = by_handle_.find(parent); found != by_handle_.end()) {
    buffer.parent = found->second;
    ++buffer.parent->views;
  }
  const Word handle = buffer.handle;
  by_handle_[handle] = std::make_shared<Buffer>(std::move(buffer));
}

void Buffers::describe(Word handle, std::string_view pool, std::int32_t device, StackId stack) {
  const std::lock_guard lock(mutex_);
  Buffer* buffer = known(handle);
  if (buffer == nullptr) return;
  buffer->facts = {std::string(pool), device, 0, buffer->facts.bytes, stack};
  if (buffer->backing) buffer->backing->guard.buffer = buffer->facts;
}

std::optional<Buffer> Buffers::find(Word handle) const {
  const std::lock_guard lock(mutex_);
  const Buffer* buffer = known(handle);
  if (buffer == nullptr) return std::nullopt;
  return Buffer{handle,
                buffer->flags,
                buffer->facts,
                buffer->parent,
                buffer->origin,
                buffer->parent ? buffer->parent->backing : buffer->backing,
                buffer->references,
                buffer->views};
}

std::optional<Status> Buffers::retain(Word handle, const std::function<Status()>& real) {
  std::unique_lock lock(mutex_);
  Buffer* buffer = known(handle);
  if (buffer != nullptr && buffer->is_released()) return std::nullopt;
  // The program takes back the reference that was kept for its sub-buffers.
  if (buffer != nullptr && buffer->references++ == 0) return 0;
  lock.unlock();
  return real();
}

void Buffers::report_unused(Buffer& buffer) {
  if (buffer.parent || std::exchange(buffer.is_reached, true)) return;
  const check::Scatter unused = buffer.contents.unused({0, buffer.facts.bytes});
  if (unused.bytes != 0 && sink_.wants(check::Tool::memcheck))
    sink_.report(check::never_used(buffer.facts, unused));
}

void Buffers::evict_oldest(Leaving& leaving) {
  const std::shared_ptr<Buffer>& oldest = quarantine_.front();
  if (!oldest->parent) quarantined_bytes_ -= oldest->facts.bytes;
  by_handle_.erase(oldest->handle);
  leaving.push_back({adopt(*functions_, oldest->handle), std::move(oldest->backing)});
  quarantine_.pop_front();
}

/// Its last reference is kept, so that its handle is not given out again and stays safe to use.
void Buffers::retire(const std::shared_ptr<Buffer>& buffer, Leaving& leaving) {
  report_unused(*buffer);
  buffer->facts.freed = sink_.host_stack();
  const bool passes_through = buffer->whole().must_end_on_time ||
                              buffer->whole().facts.bytes > check::quarantine_bytes ||
                              !sink_.settings().uses_guards();
  if (!buffer->parent) quarantined_bytes_ += buffer->facts.bytes;
  passes_through ? quarantine_.push_front(buffer) : quarantine_.push_back(buffer);
  if (passes_through) evict_oldest(leaving);
  while (quarantined_bytes_ > check::quarantine_bytes ||
         quarantine_.size() > check::quarantine_blocks)
    evict_oldest(leaving);
}

std::optional<Status> Buffers::release(Word handle, const std::function<Status()>& real) {
  Leaving leaving;
  std::unique_lock lock(mutex_);
  const auto found = by_handle_.find(handle);
  const std::shared_ptr<Buffer> buffer = found != by_handle_.end() ? found->second : nullptr;
  if (buffer && buffer->references == 0) return std::nullopt;
  if (!buffer || --buffer->references != 0) {
    lock.unlock();
    return real();
  }
  // With sub-buffers left it stays valid, so its last reference goes with the last of them.
  if (buffer->views == 0) retire(buffer, leaving);
  if (buffer->parent) --buffer->parent->views;
  if (buffer->parent && buffer->parent->is_released()) retire(buffer->parent, leaving);
  return 0;
}

bool Buffers::empty_quarantine() {
  Leaving leaving;
  const std::lock_guard lock(mutex_);
  while (!quarantine_.empty()) evict_oldest(leaving);
  return !leaving.empty();
}

void Buffers::mark_reached(Word handle) {
  const std::lock_guard lock(mutex_);
  if (Buffer* buffer = known(handle)) buffer->whole().is_reached = true;
}

void Buffers::never_quarantine(Word handle) {
  const std::lock_guard lock(mutex_);
  if (Buffer* buffer = known(handle)) buffer->whole().must_end_on_time = true;
}

void Buffers::set_argument(Word kernel, unsigned index, Word handle) {
  const std::lock_guard lock(mutex_);
  const auto found = by_handle_.find(handle);
  if (found == by_handle_.end()) {
    if (arguments_.contains(kernel)) arguments_[kernel].erase(index);
    return;
  }
  found->second->whole().is_reached = true;
  arguments_[kernel][index] = found->second;
}

void Buffers::copy_arguments(Word from_kernel, Word to_kernel) {
  const std::lock_guard lock(mutex_);
  auto copied = arguments_[from_kernel];
  arguments_[to_kernel] = std::move(copied);
}

std::vector<Argument> Buffers::arguments(Word kernel, unsigned count) const {
  const std::lock_guard lock(mutex_);
  std::vector<Argument> all;
  const auto found = arguments_.find(kernel);
  if (found == arguments_.end()) return all;
  // The later ones are those of a kernel that had the same handle.
  for (const auto& [index, buffer] : found->second) {
    if (index >= count) break;
    all.push_back({static_cast<std::int32_t>(index), buffer->facts, buffer->is_released(),
                   buffer->whole().backing});
  }
  return all;
}

/// Whether the call can have an effect.
bool Buffers::judge(Buffer& buffer, const BufferSide& side, check::Deed deed, Permission of_host) {
  const Range all{0, buffer.facts.bytes};
  const bool is_forbidden = (permission_of_host(buffer.flags) & of_host) != of_host;
  if (!buffer.is_released() && all.contains(side.offsets) && !is_forbidden) return true;
  // The call was meant to use the buffer, so nothing more follows from its failure.
  buffer.whole().is_reached = true;
  if (!sink_.wants(check::Tool::memcheck)) return false;
  deed.stack = sink_.host_stack();
  if (buffer.is_released()) {
    sink_.report(check::after_free(buffer.facts, deed, side.offsets));
  } else if (is_forbidden) {
    const auto lacking = static_cast<Permission>(of_host & ~permission_of_host(buffer.flags));
    sink_.report(check::forbidden(buffer.facts, deed, side.offsets, lacking, side.offsets.bytes));
  } else {
    sink_.report(check::overrun(buffer.facts, deed, static_cast<std::int64_t>(side.offsets.start),
                                side.offsets.bytes));
  }
  return false;
}

/// Whether any of it had been written.
bool Buffers::follow_read(Buffer& buffer, const BufferSide& side, bool leaves_device) {
  Buffer& whole = buffer.whole();
  if (whole.is_reached) return true;
  const Range range = in_whole(buffer, side.offsets);
  check::Scatter unwritten = whole.contents.unwritten(range);
  whole.contents.use(range);
  const bool has_data = unwritten.bytes != range.bytes || range.bytes == 0;
  if (leaves_device && (side.dense ? unwritten.bytes != 0 : !has_data) &&
      sink_.wants(check::Tool::initcheck)) {
    unwritten.first -= buffer.origin;
    sink_.report(
        check::never_written(buffer.facts, {"a copy", "reads", sink_.host_stack()}, unwritten));
  }
  return has_data;
}

Status Buffers::check(Act act, std::optional<BufferSide> to, std::optional<BufferSide> from,
                      Permission needed) {
  const std::lock_guard lock(mutex_);
  Buffer* target = to ? known(to->handle) : nullptr;
  Buffer* source = from ? known(from->handle) : nullptr;
  const bool by_host = act == Act::host_copy;
  check::Deed writer{act == Act::fill ? "a fill" : "a copy", "writes"};
  if (act == Act::map) writer = {"a map", "opens"};
  if (act == Act::view) writer = {"a new sub-buffer", "covers"};
  if (by_host) needed = check::writable;
  bool sound = target == nullptr || judge(*target, *to, writer, needed);
  sound &= source == nullptr ||
           judge(*source, *from, {"a copy", "reads"}, by_host ? check::readable : 0);
  const bool has_data = !sound || source == nullptr || follow_read(*source, *from, by_host);
  if (sound && target != nullptr && !target->whole().is_reached) {
    check::Contents& contents = target->whole().contents;
    const Range range = in_whole(*target, to->offsets);
    has_data ? contents.write(range) : contents.use(range);
  }
  const Status refusal = refusal_of(source, from);
  return refusal != 0 ? refusal : refusal_of(target, to);
}

void Buffers::finish() {
  const std::lock_guard lock(mutex_);
  for (const auto& [handle, buffer] : by_handle_) report_unused(*buffer);
}

}  // namespace accelscope::opencl
