#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace accelscope {

/// One frame of a stack, with all that is needed to show it. Unknown parts are empty or 0.
struct Frame {
  bool python = false;
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  std::string source;
  std::string module;
  std::uint64_t module_offset = 0;
};

/// What a driver says about a block. Unknown parts are empty.
struct Label {
  std::string owner;  ///< The part of the vendor's stack that asked: "APP", "HCCL".
  std::string space;  ///< "device", "managed".
  std::string pages;  ///< "huge".

  auto operator<=>(const Label&) const = default;
};

/// Where something happened.
struct Origin {
  std::optional<Frame> where;    ///< The innermost frame of the user's own code.
  std::optional<Frame> caller;   ///< The next frame of the user's, further out.
  std::optional<Frame> library;  ///< The innermost frame of a library below it.
  std::string operator_name;
  Label label;
  std::string backward;          ///< The autograd node that was running.
  std::optional<Frame> forward;  ///< The user's line that made that node.
  std::vector<Frame> stack;      ///< Innermost first.
};

/// Most severe first.
enum class Severity : std::uint8_t { error, warning, note };
inline constexpr std::array<std::string_view, 3> severity_names{"error", "warning", "note"};

constexpr std::string_view name_of(Severity severity) {
  return severity_names.at(static_cast<std::size_t>(severity));
}

enum class FindingKind : std::uint8_t {
  double_free,
  invalid_free,
  overlapping_allocation,
  leak,
  out_of_memory,
  growth,
  fragmentation,
  early_allocation,
  late_free,
  idle_memory,
  watched_change,
  regression,
  improvement,
  over_budget,

  out_of_bounds,
  use_after_free,
  permission,
  undeclared_access,
  misaligned,
  uninitialized_read,
  unused_memory,
  race,
  barrier_divergence,
  unpaired_flag,
  deadlock,

  kv_shortage,
  kv_leak,
  queueing,
  scheduler_overhead,
  slow_sampler,
  slow_tokenizer,
  gc_pause,
  length_imbalance,
  prefix_misses,
  rank_imbalance,
};
inline constexpr std::array<std::string_view, 35> finding_kind_names{
    "double-free",    "invalid-free",       "overlapping-allocation",
    "leak",           "out-of-memory",      "growth",
    "fragmentation",  "early-allocation",   "late-free",
    "idle-memory",    "watched-change",     "regression",
    "improvement",    "over-budget",        "out-of-bounds",
    "use-after-free", "permission",         "undeclared-access",
    "misaligned",     "uninitialized-read", "unused-memory",
    "race",           "barrier-divergence", "unpaired-flag",
    "deadlock",       "kv-shortage",        "kv-leak",
    "queueing",       "scheduler-overhead", "slow-sampler",
    "slow-tokenizer", "gc-pause",           "length-imbalance",
    "prefix-misses",  "rank-imbalance"};

constexpr std::string_view name_of(FindingKind kind) {
  return finding_kind_names.at(static_cast<std::size_t>(kind));
}

constexpr bool is_about_kernels(FindingKind kind) {
  return kind >= FindingKind::out_of_bounds && kind <= FindingKind::deadlock;
}

constexpr bool is_about_serving(FindingKind kind) { return kind >= FindingKind::kv_shortage; }

/// An earlier event that explains a finding.
struct Related {
  std::string role;
  Origin origin;
};

/// What keeps memory alive.
struct Holder {
  enum class State : std::uint8_t {
    unknown,  ///< No search looked for it, or none had the time.
    found,
    garbage,       ///< A cycle that only the collector would free.
    unreferenced,  ///< The whole heap was searched, and no Python object leads to it.
  };

  State state = State::unknown;
  std::string path;  ///< "__main__.acts[*]".
};

struct Growth {
  bool by_steps = false;  ///< Or else by windows, and each new block counts as a step.
  std::uint64_t total_bytes = 0;
  double seconds = 0;
  std::optional<std::uint64_t> steps_left;
};

/// A figure or a fact that a finding rests on.
struct Evidence {
  std::string name;  ///< Its key in the JSON, which ends with the unit if it has one.
  std::variant<std::int64_t, double, std::string> value;
};

/// Nanoseconds since the trace began.
struct Window {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

namespace memory {
struct Account;
}

/// One cause, however often it occurred.
struct Finding {
  FindingKind kind{};
  Severity severity{};
  std::string message;
  std::string help;
  std::uint64_t count = 0;
  std::optional<std::uint64_t> bytes;
  std::int32_t pid = 0;
  std::string pool;  ///< Empty if it is about no pool.
  std::int32_t device = 0;
  std::string kernel;  ///< Or the operator. Empty if none is to blame.
  Origin origin;
  std::vector<Related> related;
  Holder holder;
  std::optional<Growth> growth;
  std::shared_ptr<const memory::Account> account;  ///< Of memory that ran out.
  std::vector<std::string> details;  ///< Sentences that go between the message and the help.
  std::vector<Evidence> evidence;
  std::optional<Window> window;
  std::vector<std::string> requests;  ///< The ids of those most affected.
  std::vector<std::int32_t> ranks;    ///< All that have it, if it stands for several.
};

}  // namespace accelscope
