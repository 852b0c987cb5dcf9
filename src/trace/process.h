#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/executable.h"
#include "trace/catalog.h"
#include "trace/event.h"

namespace accelscope::trace {

enum class Ending : std::uint8_t { running, exit, exec, killed };

struct PoolInfo {
  PoolId id = PoolId::none;
  std::string name;
  std::int32_t device = 0;
  /// Its blocks are the process's own memory and lie in no other pool's, so they add up.
  bool host_memory = false;
  /// Why some of its calls may not have reached the recorder; empty if all did.
  std::string bypass;
  /// Pools that one API frees from share this: each of its devices, and its pinned host memory.
  std::string family;
  /// The name of the pool, on the same device, that its blocks lie inside.
  std::string parent;

  /// Whether its blocks come straight from a device's driver.
  [[nodiscard]] bool is_drivers() const { return !family.empty() && parent.empty(); }
  [[nodiscard]] bool is_device_memory() const { return is_drivers() && name == family; }

  bool operator==(const PoolInfo&) const = default;
};

/// The pool whose blocks are the KV cache that each request of a server holds.
inline constexpr std::string_view kv_pool_name = "kv-cache";

/// Something a back end attached to, such as an interpreter.
struct Component {
  std::string name;
  std::string version;
  std::string path;
  std::string lacks;  ///< The functions that would be hooked if it had them, separated by spaces.

  bool operator==(const Component&) const = default;
};

/// The components that serve requests.
inline constexpr std::array<std::string_view, 2> server_components{"sglang", "vllm"};

/// A program that this process started, or turned into.
struct Launch {
  std::int32_t pid = 0;  ///< 0 if not known.
  std::uint64_t time = 0;
  Obstacle obstacle = Obstacle::none;
  std::string path;

  bool operator==(const Launch&) const = default;
};

/// One process image: a process has one more after each exec.
struct ProcessInfo {
  std::int32_t pid = 0;
  std::int32_t parent_pid = 0;
  std::string name;
  bool forked = false;
  std::uint64_t start_time = 0;
  Ending ending = Ending::killed;
  std::optional<std::int32_t> exit_status;
  /// Events are missing at unknown places, so a call that looks wrong may not be.
  bool has_holes = false;
  /// Another tool recorded it, so its stacks do not show who called the driver.
  bool imported = false;
  std::vector<PoolInfo> pools;
  std::vector<Component> components;
  std::vector<Launch> launches;
  std::vector<std::string> notes;
  std::string host_name;
  /// Its place in a job of many processes, as `launcher` gave it.
  std::optional<std::int32_t> rank;
  std::optional<std::int32_t> local_rank;
  std::optional<std::int32_t> world_size;
  std::string launcher;

  bool operator==(const ProcessInfo&) const = default;
};

/// What stands in for an image's oldest events, once they have been dropped.
struct Checkpoint {
  std::uint64_t events = 0;  ///< How many they were.
  std::uint64_t time = 0;    ///< Of the last of them.
  std::string state;         ///< See memory/checkpoint.h.

  bool operator==(const Checkpoint&) const = default;
};

/// One process image's part of a trace.
class ProcessReader {
 public:
  ProcessReader() = default;
  ProcessReader(const ProcessReader&) = delete;
  ProcessReader& operator=(const ProcessReader&) = delete;
  ProcessReader(ProcessReader&&) = delete;
  ProcessReader& operator=(ProcessReader&&) = delete;
  virtual ~ProcessReader() = default;

  /// The next events, in the order they happened; empty at the end. Valid until the next call.
  virtual std::span<const Event> next() = 0;

  /// How many bytes of the file have been consumed.
  [[nodiscard]] virtual std::uint64_t bytes_read() const = 0;

  ProcessInfo info;
  Catalog catalog;
  std::optional<Checkpoint> checkpoint;  ///< The events go on from it.
  /// Each way in which data was lost or damaged. Whole only after the last event.
  std::vector<std::string> losses;
};

}  // namespace accelscope::trace
