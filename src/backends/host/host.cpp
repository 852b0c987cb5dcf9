#include "backends/host/host.h"

#include <dlfcn.h>

#include "backends/host/blocks.h"
#include "backends/host/heap_scan.h"
#include "backends/host/stack_roots.h"

namespace accelscope::host {

constinit HostState state;
constinit thread_local std::size_t claimed_bytes = 0;

namespace {

using record::LoadedObject;
using trace::HostMode;

void note_private_entry(const LoadedObject& object) {
  if (const char* entry = state.allocator.private_entry_used_by(object)) {
    // The checkers and the CPU executor do so for their own blocks, which the program never gets.
    if (object.symbol("accelscope_checker") != nullptr ||
        object.symbol("accelscope_push_launch") != nullptr)
      return;
    record::PathText reason;
    reason << object.path().view() << " calls the allocator's " << entry << " directly";
    record::note_bypass(state.pool, reason.view());
  }
}

/// An object that comes before the recorder and defines `malloc` gets every call first.
void note_allocator_in_front() {
  LoadedObject::find_if([](const LoadedObject& object) {
    if (object.is_recorder()) return true;
    if (object.symbol("malloc") == nullptr) return false;
    record::PathText reason;
    reason << object.path().view() << " has its own malloc, whose blocks are not recorded";
    record::note_bypass(state.pool, reason.view());
    return true;
  });
}

void on_start() {
  state.allocator.identify();
  if (record::settings().host == HostMode::off) return;
  state.pool = record::open_pool({.name = "host", .host_memory = true}, 0);
  record::note_component("allocator", "", state.allocator.path().view());
  note_allocator_in_front();
}

void on_started() {
  write_early_blocks();
  if (record::settings().host == HostMode::off) state.smallest_recorded = SIZE_MAX;
  if (record::settings().host == HostMode::large)
    state.smallest_recorded = trace::large_block_bytes;
}

void on_object(const LoadedObject& object) {
  if (state.pool != PoolId::none) note_private_entry(object);
}

void on_dlopen(const char* /*file*/, int flags) {
  if (state.pool != PoolId::none && (flags & RTLD_DEEPBIND) != 0) {
    record::note_bypass(state.pool, "a library opened with RTLD_DEEPBIND calls malloc directly");
  }
}

void on_thread_exit() {
  if (record::settings().host == HostMode::all) scrub_dead_stack();
}

void on_exit(const record::ExitContext& context) {
  if (context.may_list_objects) {
    LoadedObject::find_if([](const LoadedObject& object) {
      on_object(object);
      return false;
    });
  }
  if (record::settings().host == HostMode::all) scan_heap(context, state.allocator);
}

}  // namespace

constinit const record::Backend backend{.on_start = on_start,
                                        .on_started = on_started,
                                        .on_object = on_object,
                                        .on_dlopen = on_dlopen,
                                        .on_thread_exit = on_thread_exit,
                                        .on_exit = on_exit};

void claim_next_allocation(std::size_t bytes) { claimed_bytes = bytes; }

void hear_of_failed_claims(ClaimFailure* handler) { state.on_claim_failure = handler; }

void watch_unmapping() { state.others_have_mappings = true; }

}  // namespace accelscope::host
