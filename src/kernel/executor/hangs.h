#pragma once

// Findings about threads that do not meet. Each is about the worker's running block.

#include <cstdint>
#include <memory>
#include <span>

#include "kernel/executor/block.h"

namespace accelscope::kernel {

/// All its threads wait at a barrier or are gone. Reports them unless they are at the same one, or
/// have returned early.
void report_divergence(Worker& worker);

/// `thread` waits for lanes of `mask` that cannot come.
void report_absent_lanes(Worker& worker, std::uint32_t thread, std::uint32_t mask,
                         std::uint32_t absent);
void report_unnamed_lanes(Worker& worker, std::uint32_t first_thread, std::uint32_t mask,
                          std::uint32_t unnamed);

void report_deadlock(Worker& worker, std::span<const std::unique_ptr<Block>> resident,
                     std::uint64_t ended_blocks, std::uint64_t unstarted_blocks);

/// `site` is where the running thread is, or null if none is running.
void report_overtime(Worker& worker, Site* site);

}  // namespace accelscope::kernel
