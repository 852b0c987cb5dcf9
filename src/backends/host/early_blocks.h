#pragma once

// A program's `.preinit_array`, and a library linked with `-z initfirst`, run before libc has the
// environment, and so before there is a trace to write to. Their blocks wait here. There is only
// one thread then.

#include <cstddef>
#include <cstdint>

#include "record/recorder.h"

namespace accelscope::host {

[[gnu::always_inline]] inline bool is_early() {
  return record::the_recorder.phase.load(std::memory_order_relaxed) ==
             record::Recorder::Phase::unstarted &&
         !record::is_nested();
}

[[gnu::cold]] void add_early_block(std::uintptr_t address, std::size_t bytes,
                                   std::uintptr_t caller);
[[gnu::cold]] void remove_early_block(std::uintptr_t address);

/// Each with its caller for a stack.
void write_early_blocks();

}  // namespace accelscope::host
