// Calls that make, describe and release memory objects and shared virtual memory.

#include <cstring>

#include "backends/opencl/check/process.h"

namespace accelscope::opencl {
namespace {

using check::Layout;
using check::process_sink;

// Groups of `cl_mem_flags`.
constexpr Word read_write = 0x1;
constexpr Word kernel_access = 0x7;
constexpr Word uses_host = 0x8;
constexpr Word allocates_host = 0x10;
constexpr Word copies_host = 0x20;
constexpr Word host_access = 0x380;
constexpr Word host_no_access = 0x200;

constexpr unsigned region_type = 0x1220;

/// No device asks for more of a sub-buffer's origin.
constexpr Word alignment = 4096;

/// Makes the real call with these flags, size and host pointer.
using Create = std::function<void*(Word flags, Word bytes, const void* host, Status* status)>;

void* fail_with(Status failure, Status* status) {
  if (status != nullptr) *status = failure;
  return nullptr;
}

/// Null if it cannot be had, for whatever reason: the plain call will then say what is wrong.
void* create_guarded(const Interception& call, const Create& real, Buffer& buffer,
                     const void* host) {
  Process& process = Process::get();
  const DriverFunctions& functions = process.functions(call);
  const Word padding = process_sink().settings().guard_bytes;
  Layout layout{0, check::round_up(padding, alignment), buffer.facts.bytes, padding};
  const std::unique_ptr<void, decltype(&std::free)> contents(
      host != nullptr ? std::calloc(layout.whole().bytes, 1) : nullptr, std::free);
  if (functions.create_view == nullptr || (host != nullptr && !contents)) return nullptr;
  if (contents) std::memcpy(static_cast<char*>(contents.get()) + layout.front, host, layout.bytes);

  Status status = 0;
  const Word flags = (buffer.flags & ~(kernel_access | host_access)) | read_write;
  layout.base = reinterpret_cast<Word>(real(flags, layout.whole().bytes, contents.get(), &status));
  if (layout.base == 0) return nullptr;
  Reference whole = adopt(functions, layout.base);
  const check::Range region{layout.front, layout.bytes};
  void* view =
      pass_on<void*>({functions.create_view}, layout.base,
                     buffer.flags & (kernel_access | host_access), region_type, &region, &status);
  if (view != nullptr) {
    buffer.backing = std::make_shared<Backing>(
        Backing{std::move(whole), check::Guard(layout, ++process.guards)});
  }
  return view;
}

void* create_with(const Interception& call, const Create& real, bool is_plain, Word flags,
                  Word bytes, const void* host, Status* status) {
  Process& process = Process::get();
  Buffer buffer;
  buffer.flags = flags;
  buffer.facts.bytes = bytes;
  buffer.is_reached = (flags & (uses_host | copies_host)) != 0 || !is_plain;
  // The program may free its own memory as soon as the buffer has gone.
  buffer.must_end_on_time = (flags & uses_host) != 0 || !is_plain;
  const bool wants_zones = process_sink().settings().uses_guards();
  const bool is_sound =
      bytes != 0 && bytes <= INT64_MAX && ((flags & copies_host) != 0) == (host != nullptr);
  void* made = nullptr;
  if (wants_zones && is_sound && !buffer.must_end_on_time) {
    made = create_guarded(call, real, buffer, host);
    if (made == nullptr && process.buffers.empty_quarantine())
      made = create_guarded(call, real, buffer, host);
    if (made != nullptr && status != nullptr) *status = 0;
  }
  if (made == nullptr) made = real(flags, bytes, host, status);
  if (made == nullptr) return nullptr;
  if (wants_zones && !buffer.backing) {
    process_sink().note((flags & uses_host) != 0
                            ? "buffers that use the program's own memory have no guard zones"
                            : "some buffers have no guard zones: the driver would not make them");
  }
  buffer.handle = reinterpret_cast<Word>(made);
  process.buffers.add(process.functions(call), std::move(buffer));
  return made;
}

void* create(const Interception& call, Word context, Word flags, Word bytes, const void* host,
             Status* status) {
  const auto real = [&](auto... changed) { return pass_on<void*>(call, context, changed...); };
  return create_with(call, real, true, flags, bytes, host, status);
}

void* create_with_properties(const Interception& call, Word context, const Word* properties,
                             Word flags, Word bytes, const void* host, Status* status) {
  const auto real = [&](auto... changed) {
    return pass_on<void*>(call, context, properties, changed...);
  };
  return create_with(call, real, properties == nullptr || *properties == 0, flags, bytes, host,
                     status);
}

/// A sub-buffer may do no more than its parent. Nothing if it asks for more.
std::optional<Word> inherit(Word parent, Word asked) {
  const Word kernels = parent & kernel_access & ~read_write;
  const Word hosts = parent & host_access;
  if ((asked & kernel_access) == 0) asked |= parent & kernel_access;
  if ((asked & host_access) == 0) asked |= hosts;
  const bool fits = (kernels == 0 || (asked & kernel_access) == kernels) &&
                    (hosts == 0 || (asked & host_access) == hosts || (asked & host_no_access) != 0);
  return fits ? std::optional(asked) : std::nullopt;
}

void* create_view(const Interception& call, Word handle, Word flags, unsigned type,
                  const check::Range* region, Status* status) {
  Process& process = Process::get();
  const auto parent = process.buffers.find(handle);
  if (!parent || parent->parent || type != region_type || region == nullptr)
    return pass_on<void*>(call, handle, flags, type, region, status);
  if (parent->is_released()) {
    process.buffers.check(Buffers::Act::view, BufferSide{handle, *region}, std::nullopt);
    return fail_with(invalid_object, status);
  }
  const auto all_flags = inherit(parent->flags, flags);
  if (!all_flags || !check::Range{0, parent->facts.bytes}.contains(*region))
    return fail_with(invalid_value, status);
  // OpenCL has no sub-buffers of sub-buffers.
  const Layout layout = parent->backing ? parent->backing->guard.layout() : Layout{handle};
  const check::Range moved{layout.front + region->start, region->bytes};
  void* made = pass_on<void*>(call, layout.base, *all_flags, type, &moved, status);
  if (made == nullptr) return nullptr;
  Buffer view;
  view.handle = reinterpret_cast<Word>(made);
  view.flags = *all_flags | (parent->flags & (uses_host | allocates_host | copies_host));
  view.facts.bytes = region->bytes;
  view.origin = region->start;
  process.buffers.add(process.functions(call), std::move(view), handle);
  return made;
}

Status get_info(const Interception& call, Word handle, unsigned property, Word room, void* out,
                Word* needed) {
  constexpr unsigned flags = 0x1101;
  constexpr unsigned parent = 0x1107;
  constexpr unsigned offset = 0x1108;
  const Status status = pass_on(call, handle, property, room, out, needed);
  if (status != 0 || out == nullptr ||
      (property != flags && property != parent && property != offset))
    return status;
  const auto buffer = Process::get().buffers.find(handle);
  if (!buffer || !buffer->backing) return 0;
  Word value = property == flags ? buffer->flags : buffer->origin;
  if (property == parent) value = buffer->parent ? buffer->parent->handle : 0;
  std::memcpy(out, &value, sizeof value);
  return 0;
}

Status retain(const Interception& call, Word handle) {
  return Process::get()
      .buffers.retain(handle, [&] { return pass_on(call, handle); })
      .value_or(invalid_object);
}

Status release(const Interception& call, Word handle) {
  return Process::get()
      .buffers.release(handle, [&] { return pass_on(call, handle); })
      .value_or(invalid_object);
}

Status set_destructor(const Interception& call, Word handle, Word callback, Word data) {
  Process::get().buffers.never_quarantine(handle);
  return pass_on(call, handle, callback, data);
}

/// The last word of `cl_image_desc` is the buffer that the image is a view of.
void* follow_image(const std::array<Word, 9>* image, void* made) {
  Buffers& buffers = Process::get().buffers;
  const auto buffer = image != nullptr ? buffers.find(image->back()) : std::nullopt;
  if (!buffer) return made;
  buffers.mark_reached(buffer->handle);
  buffers.never_quarantine(buffer->handle);
  if (made == nullptr && buffer->backing) {
    process_sink().note(
        "the driver refused to make an image from a buffer, which may be because the buffer has "
        "guard zones: try --guard-bytes 0");
  }
  return made;
}

void* create_image(const Interception& call, Word context, Word flags, Word format,
                   const std::array<Word, 9>* image, Word host, Word status) {
  return follow_image(image, pass_on<void*>(call, context, flags, format, image, host, status));
}

void* create_image_with_properties(const Interception& call, Word context, Word properties,
                                   Word flags, Word format, const std::array<Word, 9>* image,
                                   Word host, Word status) {
  return follow_image(
      image, pass_on<void*>(call, context, properties, flags, format, image, host, status));
}

void* allocate_shared(const Interception& call, Word context, Word flags, Word bytes,
                      unsigned aligned_to) {
  if (bytes == 0 || bytes > INT64_MAX)
    return pass_on<void*>(call, context, flags, bytes, aligned_to);
  const auto padded = [&](Word padding, Layout& made) {
    made = {0, check::round_up(padding, std::max<Word>(aligned_to, alignment)), bytes, padding};
    made.base = reinterpret_cast<Address>(
        pass_on<void*>(call, context, flags, made.whole().bytes, aligned_to));
    return made.base != 0 ? 0 : invalid_value;
  };
  SharedDriver driver(Process::get().functions(call), context);
  Address block = 0;
  Process::get().shared.allocate(driver, padded, block, true);
  return reinterpret_cast<void*>(block);
}

void free_shared(const Interception& call, Word context, Address block) {
  const DriverFunctions& functions = Process::get().functions(call);
  // The context must outlast the block's time in the quarantine.
  functions.retain_context(context);
  const std::shared_ptr<void> kept(
      nullptr, [&functions, context](void*) { functions.release_context(context); });
  const auto real = [call, context, kept](Address address, bool /*later*/) {
    pass_on<void>(call, context, address);
    return 0;
  };
  SharedDriver driver(functions, context);
  Process::get().shared.free(driver, block, real);
}

/// A callback, if there is one, does the freeing itself.
Status free_shared_later(const Interception& call, Word queue, unsigned count,
                         const Address* blocks, Word callback, Word data, unsigned waits, Word list,
                         Word event) {
  if (callback != 0 || blocks == nullptr)
    return pass_on(call, queue, count, blocks, callback, data, waits, list, event);
  std::vector<Address> bases(blocks, blocks + count);
  for (Address& each : bases)
    each = Process::get().shared.give_up(each).value_or(Layout{each}).base;
  return pass_on(call, queue, count, bases.data(), callback, data, waits, list, event);
}

}  // namespace

std::vector<device::Interceptor> memory_interceptors() {
  return {{"clCreateBuffer", create},
          {"clCreateBufferWithProperties", create_with_properties},
          {"clCreateSubBuffer", create_view},
          {"clGetMemObjectInfo", get_info},
          {"clRetainMemObject", retain},
          {"clReleaseMemObject", release},
          {"clSetMemObjectDestructorCallback", set_destructor},
          {"clCreateImage", create_image},
          {"clCreateImageWithProperties", create_image_with_properties},
          {"clSVMAlloc", allocate_shared},
          {"clSVMFree", free_shared},
          {"clEnqueueSVMFree", free_shared_later}};
}

}  // namespace accelscope::opencl
