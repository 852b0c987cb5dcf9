// What `accelscope/calls.h` declares.

#include "kernel/ascendc/core.h"

using accelscope::kernel::Site;
using accelscope::kernel::ascendc::Core;
using namespace __accelscope::ascend;
using std::int32_t, std::int64_t, std::uint32_t, std::uint64_t;

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

void __accelscope_ascend_vector(Site* site, const Instruction* instruction) {
  Core::current().issue(*site, *instruction);
}
void __accelscope_ascend_transfer(Site* site, const Transfer* transfer) {
  Core::current().issue(*site, *transfer);
}
void __accelscope_ascend_set(Register which, uint64_t value) { Core::current().set(which, value); }
void __accelscope_ascend_refuse(Site* site, const char* objection) {
  Core::current().refuse(*site, objection);
}
uint64_t __accelscope_ascend_get(Site* site, Register which) {
  return Core::current().get(*site, which);
}

uint32_t __accelscope_ascend_buffer(Site* site, Maker maker, Store store, uint64_t address,
                                    uint64_t bytes) {
  return Core::current().memory().place(*site, maker, store, address, bytes);
}
uint64_t __accelscope_ascend_buffer_bytes(uint32_t buffer) {
  const auto* found = Core::current().memory().find(buffer);
  return found != nullptr ? found->part().buffer.size : 0;
}
uint64_t __accelscope_ascend_address(uint32_t buffer) {
  const auto* found = Core::current().memory().find(buffer);
  return found != nullptr ? found->part().buffer.base : 0;
}
void* __accelscope_ascend_element(Site* site, uint32_t buffer, int64_t offset, uint32_t bytes,
                                  uint32_t use) {
  return Core::current().element(*site, {offset, buffer}, bytes, use);
}
void __accelscope_ascend_global_element(Site* site, const void* root, uint32_t use) {
  Core::current().before_global_element(*site, root, use);
}
// The pass adds the calls of these two.
void __accelscope_ascend_stored(const void* address, uint32_t bytes) {
  Core::current().polls().after_store(address, bytes);
}
const void* __accelscope_ascend_polls(const void* address, uint32_t bytes) {
  return Core::current().polls().before_poll(address, bytes);
}

uint32_t __accelscope_ascend_pool(Site* site, uint32_t parent, uint64_t bytes,
                                  const uint32_t* shared) {
  return Core::current().memory().add_pool(*site, parent, bytes, shared);
}
uint32_t __accelscope_ascend_take(Site* site, Maker maker, uint32_t pool, uint64_t bytes) {
  return Core::current().memory().take(*site, maker, pool, bytes);
}
void __accelscope_ascend_reset_pool(uint32_t pool) { Core::current().reset_pool(pool); }

uint32_t __accelscope_ascend_queue(Site* site, uint32_t pool, uint32_t buffers, uint64_t bytes,
                                   uint32_t depth) {
  return Core::current().queues().add(*site, pool, buffers, bytes, depth);
}
uint32_t __accelscope_ascend_allocate(Site* site, uint32_t queue, Pipe producer) {
  return Core::current().queues().allocate({*site, producer}, queue);
}
void __accelscope_ascend_enqueue(Site* site, uint32_t queue, uint32_t buffer, Pipe producer) {
  Core::current().queues().enqueue({*site, producer}, queue, buffer);
}
uint32_t __accelscope_ascend_dequeue(Site* site, uint32_t queue, Pipe consumer, uint32_t wanted) {
  return Core::current().queues().dequeue({*site, consumer}, queue, wanted);
}
void __accelscope_ascend_release(Site* site, uint32_t queue, uint32_t buffer, Pipe consumer) {
  Core::current().queues().release({*site, consumer}, queue, buffer);
}
uint32_t __accelscope_ascend_ask_queue(Site* site, uint32_t queue, QueueQuestion question) {
  return Core::current().queues().ask(*site, queue, question);
}

void __accelscope_ascend_set_flag(Site* site, Pipe from, Pipe to, int32_t id) {
  Core::current().flags().set(*site, {from, to, id});
}
void __accelscope_ascend_wait_flag(Site* site, Pipe from, Pipe to, int32_t id) {
  Core::current().flags().wait(*site, {from, to, id});
}
int32_t __accelscope_ascend_find_flag(Site* site, Pipe from, Pipe to, bool keeps) {
  return Core::current().flags().find(*site, from, to, keeps);
}
void __accelscope_ascend_return_flag(Site* site, Pipe from, Pipe to, int32_t id) {
  Core::current().flags().give_back(*site, {from, to, id});
}
void __accelscope_ascend_barrier(Pipe pipe) { Core::current().pipes().barrier(pipe); }
void __accelscope_ascend_meet_cores(Site* site, int64_t cores) {
  Core::current().meet_cores(*site, cores);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
