#pragma once

// What is said about one process. It refers to no catalog, so it outlives the trace.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/finding.h"
#include "memory/device_work.h"
#include "memory/usage.h"
#include "trace/process.h"

namespace accelscope::memory {

/// Blocks that came through one library frame and one operator, for one forward line.
struct Part {
  Usage usage;
  std::optional<Frame> library;
  std::string operator_name;
  std::optional<Frame> forward;
};

/// Blocks from one line of the user's.
struct Line {
  Usage usage;
  Origin origin;                ///< Of one of its largest stacks.
  std::vector<Part> parts;      ///< Largest first.
  Holder holder;                ///< At the last snapshot.
  std::vector<StackId> stacks;  ///< They mean something only while the catalog lasts.
};

struct Slice {
  std::string name;
  std::uint64_t bytes = 0;
};

/// Three ways to divide the same bytes, each largest first. Only the roles cover them all.
struct MakeUp {
  std::vector<Slice> roles;
  std::vector<Slice> modules;
  std::vector<Slice> owners;
};

/// The blocks of a pool that have one label.
struct Share {
  Label label;
  Usage at_peak;
  Usage live;
};

struct PoolSummary {
  std::string name;
  std::int32_t device = 0;
  std::string parent;
  PoolTotals at_end;
  Usage peak;
  std::uint64_t peak_time = 0;
  /// The part of the peak that is not the cost of starting an interpreter and importing libraries.
  std::uint64_t peak_work_bytes = 0;
  std::vector<Line> peak_lines;  ///< Largest first, as are the live ones.
  std::vector<Line> live_lines;
  std::uint64_t unmatched_frees = 0;
  /// Unreachable at exit, or never freed on a device, but none of the user's doing. Nothing if
  /// there was no search.
  std::optional<Usage> left_by_libraries;
  std::vector<Share> shares;  ///< Largest at the peak first. None if no block has a label.
  std::optional<Reserve> reserve;
  std::uint64_t permission_changes = 0;
  MakeUp peak_make_up;
  MakeUp live_make_up;
  std::vector<StepUsage> steps;
  std::optional<StepUsage> steadiest_step;
  std::optional<StepUsage> widest_step;
};

struct KernelSummary {
  std::string name;
  std::uint64_t launches = 0;
};

struct DeviceSummary {
  std::string pool;
  std::int32_t device = 0;
  WorkTotals work;
  std::vector<KernelSummary> kernels;  ///< Most launched first.
  std::optional<DeviceAccount> fullest;
};

struct MarkSummary {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t last_time = 0;
  std::uint64_t last_live_bytes = 0;
  std::uint64_t last_device_bytes = 0;
};

struct RangeSummary {
  std::string name;
  std::uint64_t count = 0;
  std::uint64_t unfinished = 0;
  std::uint64_t total_time = 0;
  std::int64_t net_bytes = 0;
  std::int64_t net_device_bytes = 0;
};

struct History;

struct ProcessSummary {
  trace::ProcessInfo info;
  bool is_command = false;  ///< The last image of the process that `run` started.
  std::optional<std::int32_t> signal;
  std::uint64_t events = 0;
  std::optional<Trimmed> trimmed;
  std::uint64_t peak_bytes = 0;
  bool paused = false;  ///< The "end" is then the moment that recording stopped.
  std::optional<ResidentAccount> highest_resident;
  std::optional<ResidentAccount> last_resident;
  std::vector<PoolSummary> pools;
  std::vector<DeviceSummary> devices;
  std::vector<Finding> findings;
  /// Of a killed process: what is to be said if it was the kernel that did it, for want of memory.
  std::optional<Finding> kill;
  std::uint64_t steps = 0;
  std::optional<trace::StepSource> step_source;
  /// The step at whose end the "end" is, if steps were selected.
  std::optional<std::uint64_t> ends_with_step;
  std::vector<MarkSummary> marks;
  std::vector<RangeSummary> ranges;
  std::shared_ptr<const History> history;  ///< Only with `Options::keeps_history`.
};

}  // namespace accelscope::memory
