#pragma once

// What `torch.cuda.memory._dump_snapshot` writes: the allocator's state at one instant, and the
// last things that it did before.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "trace/catalog.h"

namespace accelscope::formats::pytorch {

struct Block {
  std::uint64_t bytes = 0;  ///< As requested, since the history has no other size.
  StackId stack = StackId::none;
};

struct Segment {
  std::uint64_t bytes = 0;
  bool expandable = false;  ///< It grows and shrinks by pages, and joins its neighbours.
};

struct Entry {
  enum class Action : std::uint8_t {
    allocate,
    free,
    add_segment,
    remove_segment,
    map,
    unmap,
    out_of_memory
  };

  Action action{};
  StackId stack = StackId::none;
  Address address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unix_ns = 0;  ///< 0 before PyTorch recorded times.
  std::optional<std::uint64_t> device_free;
};

struct Device {
  std::map<Address, Segment> segments;
  std::map<Address, Block> blocks;  ///< Those that cannot be reused yet.
  std::vector<Entry> history;
};

/// The start or the end of a `record_function`.
struct Annotation {
  bool is_start = false;
  StringId name = StringId::none;
  std::uint64_t unix_ns = 0;
};

struct Snapshot {
  trace::Catalog catalog;
  std::map<std::int32_t, Device> devices;
  std::vector<Annotation> annotations;
  std::vector<std::string> notes;
};

inline constexpr std::uint64_t most_file_bytes = std::uint64_t{4} << 30U;
inline constexpr std::uint64_t most_value_bytes = std::uint64_t{8} << 30U;

bool is_pickle(const Path& path);

Result<Snapshot> read_snapshot(const Path& path);

}  // namespace accelscope::formats::pytorch
