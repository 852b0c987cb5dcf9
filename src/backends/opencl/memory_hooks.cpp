// Memory objects, which are counted references, and shared virtual memory, which is not.

#include "backends/device/pools.h"
#include "backends/opencl/opencl.h"

namespace accelscope::opencl {
namespace {

using device::handle;

constexpr unsigned memory_size = 0x1102;
constexpr unsigned memory_context = 0x1106;

/// Sub-buffers, and images made from a buffer or another image, have no bytes of their own.
constexpr record::PoolKind views{.name = "opencl.views", .family = "opencl", .parent = "opencl"};

/// `cl_image_desc`.
struct Image {
  unsigned type;
  Word width, height, depth, layers, row_pitch, slice_pitch;
  unsigned levels, samples;
  Word parent;
};

/// A release names no device, and the object may not be asked, since it may be gone. This is the
/// device of the last block, which matters only if the release turns out to be of no block at all.
constinit std::atomic<std::int32_t> last_device{0};

PoolId enter(const Call& call, Word context) {
  const std::int32_t number = device_of_context(call, context);
  if (last_device.load(std::memory_order_relaxed) != number) last_device = number;
  return pool_on(number);
}

PoolId guess() { return pool_on(last_device.load(std::memory_order_relaxed)); }

Word made(Call& call) { return call.succeeds() ? call.result() : 0; }

void create_buffer(Call& call, Word context, Word flags, Word bytes) {
  constexpr Word uses_host_pointer = 1U << 3U;
  // No size is an invalid size, not one that is too large.
  if (bytes == 0 || !device::allocates(call)) return;
  const char* space = (flags & uses_host_pointer) != 0 ? "host" : "buffer";
  device::add_block(call, {handle(made(call)), bytes, enter(call, context), {.space = space}});
}

/// For a call that leaves the size to the driver.
void create_sized(Call& call, Word context, const char* space) {
  if (!device::allocates(call)) return;
  const Word bytes =
      call.succeeds() ? ask(call, "clGetMemObjectInfo", call.result(), memory_size) : 0;
  device::add_block(call, {handle(made(call)), bytes, enter(call, context), {.space = space}});
}

/// It has to be released like any other, but its bytes are OpenGL's.
void import(Call& call, Word context) {
  if (!device::allocates(call)) return;
  device::add_block(call, {handle(made(call)), 0, enter(call, context), {.space = "imported"}});
}

void create_view(Call& call, Word parent, const char* space) {
  if (!device::allocates(call) || !call.succeeds()) return;
  const Word view = made(call);
  const std::int32_t number =
      device_of_context(call, ask(call, "clGetMemObjectInfo", parent, memory_context));
  const Word bytes = ask(call, "clGetMemObjectInfo", view, memory_size);
  device::add_block(call, {handle(view), bytes, device::pool(views, number), {.space = space}});
  device::attach(pool_on(number), handle(view), handle(parent));
}

void create_image(Call& call, Word context, const Image* image) {
  if (image != nullptr && image->parent != 0) return create_view(call, image->parent, "image");
  create_sized(call, context, "image");
}

/// It has no status, and null may as well mean a wrong argument as a lack of memory.
void allocate_shared(Call& call, Word context, Word bytes) {
  Status status = 0;
  call.take_status_from(&status);
  device::allocates(call);
  device::add_block(call, {call.result(),
                           bytes,
                           call.result() != 0 ? enter(call, context) : guess(),
                           {.space = "svm"}});
}

/// Nothing checks the pointer.
void free_shared(Call& call, Address block) {
  if (block == 0) return;
  device::begin_free(guess(), block);
  call.result();
  device::end_free(block, Call::is_outermost() ? trace::Outcome::done : trace::Outcome::trusted);
}

/// A callback, if there is one, does the freeing itself.
void free_shared_later(Call& call, const Word* blocks, unsigned count, Word callback) {
  if (callback != 0 || blocks == nullptr) return;
  const std::span all(blocks, count);
  for (const Word block : all) {
    if (block != 0) device::begin_free(guess(), block);
  }
  const auto outcome = call.succeeds() ? trace::Outcome::done : trace::Outcome::refused;
  for (const Word block : all) device::end_free(block, outcome);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_HOOK(loader, void*, clCreateBuffer,
                (Word context, Word flags, Word bytes, Word host, StatusOut status),
                (context, flags, bytes, host, status), create_buffer(call, context, flags, bytes))
ACCELSCOPE_HOOK(loader, void*, clCreateBufferWithProperties,
                (Word context, Word properties, Word flags, Word bytes, Word host,
                 StatusOut status),
                (context, properties, flags, bytes, host, status),
                create_buffer(call, context, flags, bytes))
ACCELSCOPE_HOOK(loader, void*, clCreateSubBuffer,
                (Word parent, Word flags, unsigned type, Word region, StatusOut status),
                (parent, flags, type, region, status), create_view(call, parent, "buffer"))
ACCELSCOPE_HOOK(loader, void*, clCreateImage,
                (Word context, Word flags, Word format, const Image* image, Word host,
                 StatusOut status),
                (context, flags, format, image, host, status), create_image(call, context, image))
ACCELSCOPE_HOOK(loader, void*, clCreateImageWithProperties,
                (Word context, Word properties, Word flags, Word format, const Image* image,
                 Word host, StatusOut status),
                (context, properties, flags, format, image, host, status),
                create_image(call, context, image))
ACCELSCOPE_HOOK(loader, void*, clCreateImage2D,
                (Word context, Word flags, Word format, Word width, Word height, Word pitch,
                 Word host, StatusOut status),
                (context, flags, format, width, height, pitch, host, status),
                create_sized(call, context, "image"))
ACCELSCOPE_HOOK(loader, void*, clCreateImage3D,
                (Word context, Word flags, Word format, Word width, Word height, Word depth,
                 Word row_pitch, Word slice_pitch, Word host, StatusOut status),
                (context, flags, format, width, height, depth, row_pitch, slice_pitch, host,
                 status),
                create_sized(call, context, "image"))
ACCELSCOPE_HOOK(loader, void*, clCreatePipe,
                (Word context, Word flags, unsigned packet_bytes, unsigned packets, Word properties,
                 StatusOut status),
                (context, flags, packet_bytes, packets, properties, status),
                create_sized(call, context, "pipe"))
ACCELSCOPE_HOOK(loader, void*, clCreateFromGLBuffer,
                (Word context, Word flags, unsigned buffer, StatusOut status),
                (context, flags, buffer, status), import(call, context))
ACCELSCOPE_HOOK(loader, void*, clCreateFromGLRenderbuffer,
                (Word context, Word flags, unsigned buffer, StatusOut status),
                (context, flags, buffer, status), import(call, context))
ACCELSCOPE_HOOK(loader, void*, clCreateFromGLTexture,
                (Word context, Word flags, unsigned target, int level, unsigned texture,
                 StatusOut status),
                (context, flags, target, level, texture, status), import(call, context))
ACCELSCOPE_HOOK(loader, Status, clRetainMemObject, (Word object), (object),
                if (call.succeeds()) device::retain(guess(), handle(object)))
ACCELSCOPE_HOOK(loader, Status, clReleaseMemObject, (Word object), (object),
                device::free_block(call, guess(), handle(object)))

ACCELSCOPE_HOOK(loader, void*, clSVMAlloc,
                (Word context, Word flags, Word bytes, unsigned alignment),
                (context, flags, bytes, alignment), allocate_shared(call, context, bytes))
ACCELSCOPE_HOOK(loader, void, clSVMFree, (Word context, Word block), (context, block),
                free_shared(call, block))
ACCELSCOPE_HOOK(loader, Status, clEnqueueSVMFree,
                (Word queue, unsigned count, Word* blocks, Word callback, Word data, unsigned waits,
                 Word list, Word event),
                (queue, count, blocks, callback, data, waits, list, event),
                free_shared_later(call, blocks, count, callback))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::opencl
