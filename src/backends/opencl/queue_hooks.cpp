// Queues, and the commands that programs put in them.

#include "backends/device/work.h"
#include "backends/opencl/opencl.h"

namespace accelscope::opencl {
namespace {

using device::Transfer;
using trace::EventKind;

device::Queue queue_of(const Call& call, Word queue) {
  return {pool_on(device_of_queue(call, queue)), queue};
}

void create_queue(Call& call) {
  if (call.takes_effect())
    device::write_work(queue_of(call, call.result()), EventKind::stream_begin);
}

/// The driver's count of references includes its own, so the program's are counted here: a queue
/// has one entry for each retain that no release has matched.
constinit std::array<std::atomic<Word>, 4096> retained{};

bool exchange_entry(Word queue, Word from, Word to) {
  const std::size_t home = queue * 0x9e37'79b9'7f4a'7c15U >> 52U;
  for (std::size_t step = 0; step < retained.size(); ++step) {
    std::atomic<Word>& entry = retained[(home + step) % retained.size()];
    if (Word found = entry.load(); found == from && entry.compare_exchange_strong(found, to))
      return true;
  }
  return false;
}

void release_queue(Call& call, Word queue) {
  if (queue == 0 || exchange_entry(queue, queue, 0)) return;
  const device::Queue known = queue_of(call, queue);
  if (call.takes_effect()) device::write_work(known, EventKind::stream_end);
}

/// Many drivers allocate a buffer only when a command first needs it.
bool enqueues(Call& call, Word queue) {
  constexpr Status no_memory_for_object = -4;
  if (call.status() == no_memory_for_object)
    device::add_block(call, {.pool = queue_of(call, queue).pool});
  return call.succeeds();
}

void transfer(Call& call, Word queue, const Transfer& what) {
  if (enqueues(call, queue) && Call::is_outermost())
    device::write_transfer(queue_of(call, queue), what);
}

/// A buffer has no address, so the spans name its handle, and not which of its bytes are touched.
void move(Call& call, Word queue, EventKind kind, Word to, Word from, Word bytes) {
  transfer(call, queue, device::copy(kind, device::handle(to), device::handle(from), bytes));
}

Word volume(const Word* region) { return region[0] * region[1] * region[2]; }

void move_rows(Call& call, Word queue, EventKind kind, Word to, Word from, const Word* region) {
  if (enqueues(call, queue)) move(call, queue, kind, to, from, volume(region));
}

void move_pixels(Call& call, Word queue, EventKind kind, Word to, Word from, Word image,
                 const Word* region) {
  constexpr unsigned element_size = 0x1111;
  if (!enqueues(call, queue)) return;
  move(call, queue, kind, to, from,
       volume(region) * ask(call, "clGetImageInfo", image, element_size));
}

void launch(Call& call, Word queue, Word kernel) {
  constexpr unsigned function_name = 0x1190;
  if (!enqueues(call, queue)) return;
  auto* get_info = call.sibling<Status(Word, unsigned, Word, char*, Word*)>("clGetKernelInfo");
  std::array<char, 1024> name;
  const bool named = get_info != nullptr &&
                     get_info(kernel, function_name, name.size(), name.data(), nullptr) == 0;
  device::write_launch(queue_of(call, queue), named ? name.data() : "");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_HOOK(loader, void*, clCreateCommandQueue,
                (Word context, Word unit, Word properties, StatusOut status),
                (context, unit, properties, status), create_queue(call))
ACCELSCOPE_HOOK(loader, void*, clCreateCommandQueueWithProperties,
                (Word context, Word unit, Word properties, StatusOut status),
                (context, unit, properties, status), create_queue(call))
ACCELSCOPE_HOOK(loader, Status, clRetainCommandQueue, (Word queue), (queue),
                if (call.succeeds()) exchange_entry(queue, 0, queue))
ACCELSCOPE_HOOK(loader, Status, clReleaseCommandQueue, (Word queue), (queue),
                release_queue(call, queue))
ACCELSCOPE_HOOK(loader, Status, clFinish, (Word queue), (queue),
                if (call.takes_effect())
                    device::write_work(queue_of(call, queue), EventKind::synchronize))
ACCELSCOPE_HOOK(loader, Status, clEnqueueNDRangeKernel,
                (Word queue, Word kernel, unsigned rank, Word offset, Word global, Word local,
                 unsigned waits, Word list, Word event),
                (queue, kernel, rank, offset, global, local, waits, list, event),
                launch(call, queue, kernel))
ACCELSCOPE_HOOK(loader, Status, clEnqueueTask,
                (Word queue, Word kernel, unsigned waits, Word list, Word event),
                (queue, kernel, waits, list, event), launch(call, queue, kernel))

ACCELSCOPE_HOOK(loader, Status, clEnqueueWriteBuffer,
                (Word queue, Word to, unsigned blocks, Word offset, Word bytes, Word host,
                 unsigned waits, Word list, Word event),
                (queue, to, blocks, offset, bytes, host, waits, list, event),
                move(call, queue, EventKind::copy_in, to, 0, bytes))
ACCELSCOPE_HOOK(loader, Status, clEnqueueReadBuffer,
                (Word queue, Word from, unsigned blocks, Word offset, Word bytes, Word host,
                 unsigned waits, Word list, Word event),
                (queue, from, blocks, offset, bytes, host, waits, list, event),
                move(call, queue, EventKind::copy_out, 0, from, bytes))
ACCELSCOPE_HOOK(loader, Status, clEnqueueCopyBuffer,
                (Word queue, Word from, Word to, Word from_offset, Word to_offset, Word bytes,
                 unsigned waits, Word list, Word event),
                (queue, from, to, from_offset, to_offset, bytes, waits, list, event),
                move(call, queue, EventKind::copy, to, from, bytes))
ACCELSCOPE_HOOK(loader, Status, clEnqueueFillBuffer,
                (Word queue, Word to, Word pattern, Word pattern_bytes, Word offset, Word bytes,
                 unsigned waits, Word list, Word event),
                (queue, to, pattern, pattern_bytes, offset, bytes, waits, list, event),
                move(call, queue, EventKind::fill, to, 0, bytes))
ACCELSCOPE_HOOK(loader, void*, clEnqueueMapBuffer,
                (Word queue, Word from, unsigned blocks, Word flags, Word offset, Word bytes,
                 unsigned waits, Word list, Word event, StatusOut status),
                (queue, from, blocks, flags, offset, bytes, waits, list, event, status),
                move(call, queue, EventKind::host_map, 0, from, bytes))
ACCELSCOPE_HOOK(loader, Status, clEnqueueWriteBufferRect,
                (Word queue, Word to, unsigned blocks, Word start, Word host_start, Word* region,
                 Word row, Word slice, Word host_row, Word host_slice, Word host, unsigned waits,
                 Word list, Word event),
                (queue, to, blocks, start, host_start, region, row, slice, host_row, host_slice,
                 host, waits, list, event),
                move_rows(call, queue, EventKind::copy_in, to, 0, region))
ACCELSCOPE_HOOK(loader, Status, clEnqueueReadBufferRect,
                (Word queue, Word from, unsigned blocks, Word start, Word host_start, Word* region,
                 Word row, Word slice, Word host_row, Word host_slice, Word host, unsigned waits,
                 Word list, Word event),
                (queue, from, blocks, start, host_start, region, row, slice, host_row, host_slice,
                 host, waits, list, event),
                move_rows(call, queue, EventKind::copy_out, 0, from, region))
ACCELSCOPE_HOOK(loader, Status, clEnqueueCopyBufferRect,
                (Word queue, Word from, Word to, Word from_start, Word to_start, Word* region,
                 Word from_row, Word from_slice, Word to_row, Word to_slice, unsigned waits,
                 Word list, Word event),
                (queue, from, to, from_start, to_start, region, from_row, from_slice, to_row,
                 to_slice, waits, list, event),
                move_rows(call, queue, EventKind::copy, to, from, region))

ACCELSCOPE_HOOK(loader, Status, clEnqueueWriteImage,
                (Word queue, Word to, unsigned blocks, Word start, Word* region, Word row,
                 Word slice, Word host, unsigned waits, Word list, Word event),
                (queue, to, blocks, start, region, row, slice, host, waits, list, event),
                move_pixels(call, queue, EventKind::copy_in, to, 0, to, region))
ACCELSCOPE_HOOK(loader, Status, clEnqueueReadImage,
                (Word queue, Word from, unsigned blocks, Word start, Word* region, Word row,
                 Word slice, Word host, unsigned waits, Word list, Word event),
                (queue, from, blocks, start, region, row, slice, host, waits, list, event),
                move_pixels(call, queue, EventKind::copy_out, 0, from, from, region))
ACCELSCOPE_HOOK(loader, Status, clEnqueueCopyImage,
                (Word queue, Word from, Word to, Word from_start, Word to_start, Word* region,
                 unsigned waits, Word list, Word event),
                (queue, from, to, from_start, to_start, region, waits, list, event),
                move_pixels(call, queue, EventKind::copy, to, from, from, region))
ACCELSCOPE_HOOK(loader, Status, clEnqueueCopyImageToBuffer,
                (Word queue, Word from, Word to, Word start, Word* region, Word offset,
                 unsigned waits, Word list, Word event),
                (queue, from, to, start, region, offset, waits, list, event),
                move_pixels(call, queue, EventKind::copy, to, from, from, region))
ACCELSCOPE_HOOK(loader, Status, clEnqueueCopyBufferToImage,
                (Word queue, Word from, Word to, Word offset, Word start, Word* region,
                 unsigned waits, Word list, Word event),
                (queue, from, to, offset, start, region, waits, list, event),
                move_pixels(call, queue, EventKind::copy, to, from, to, region))
ACCELSCOPE_HOOK(loader, Status, clEnqueueFillImage,
                (Word queue, Word to, Word colour, Word start, Word* region, unsigned waits,
                 Word list, Word event),
                (queue, to, colour, start, region, waits, list, event),
                move_pixels(call, queue, EventKind::fill, to, 0, to, region))
ACCELSCOPE_HOOK(loader, void*, clEnqueueMapImage,
                (Word queue, Word from, unsigned blocks, Word flags, Word start, Word* region,
                 Word row, Word slice, unsigned waits, Word list, Word event, StatusOut status),
                (queue, from, blocks, flags, start, region, row, slice, waits, list, event, status),
                move_pixels(call, queue, EventKind::host_map, 0, from, from, region))

ACCELSCOPE_HOOK(loader, Status, clEnqueueSVMMemcpy,
                (Word queue, unsigned blocks, Word to, Word from, Word bytes, unsigned waits,
                 Word list, Word event),
                (queue, blocks, to, from, bytes, waits, list, event),
                transfer(call, queue, device::copy(EventKind::copy, to, from, bytes)))
ACCELSCOPE_HOOK(loader, Status, clEnqueueSVMMemFill,
                (Word queue, Word to, Word pattern, Word pattern_bytes, Word bytes, unsigned waits,
                 Word list, Word event),
                (queue, to, pattern, pattern_bytes, bytes, waits, list, event),
                transfer(call, queue, device::fill(to, bytes)))
ACCELSCOPE_HOOK(loader, Status, clEnqueueSVMMap,
                (Word queue, unsigned blocks, Word flags, Word from, Word bytes, unsigned waits,
                 Word list, Word event),
                (queue, blocks, flags, from, bytes, waits, list, event),
                transfer(call, queue, device::copy(EventKind::host_map, 0, from, bytes)))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::opencl
