#pragma once

// What the recorder writes, straight into mapped files. docs/trace-format.md is the specification.
//
// A raw file belongs to one process image. After a header page it is a run of page-aligned chunks.
// Each chunk belongs to one stream, and each stream has one writer at a time, so writing takes no
// lock and no system call until a chunk is full. The pages belong to the kernel's page cache, which
// is why they outlive SIGKILL. The price is size: compression waits until the process has ended.
//
// Under `--max-size` it cannot wait. Then only the definitions stay in the raw file, and every
// other chunk is a file of its own, which `run` can remove once it has packed it: see pieces.h.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "trace/clock.h"

namespace accelscope::trace {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::uint32_t format_version = 1;

/// The one variable, beside LD_PRELOAD, that a traced process needs: the trace directory.
inline constexpr const char* directory_variable = "ACCELSCOPE_TRACE";
inline constexpr const char* control_file_name = "control";
inline constexpr const char* raw_extension = ".raw";
inline constexpr const char* pieces_extension = ".pieces";

using Magic = std::array<char, 8>;
inline constexpr Magic control_magic{'A', 'C', 'S', 'C', 'C', 'T', 'L', '\n'};
inline constexpr Magic raw_magic{'A', 'C', 'S', 'C', 'R', 'A', 'W', '\n'};

/// How every file of a trace starts, in every version.
struct FileHeader {
  Magic magic{};
  std::uint32_t version = 0;
  std::uint32_t zero = 0;
};

/// A field that another thread or process may touch at the same time.
template <class Word>
std::atomic_ref<Word> shared(Word& word) {
  return std::atomic_ref<Word>(word);
}

enum class HostMode : std::uint32_t { off = 0, large = 1, all = 2 };
inline constexpr std::size_t large_block_bytes = std::size_t{64} * 1024;

enum class StackMode : std::uint32_t {
  none = 0,
  python = 1,
  native = 2,
  both = 3,
  python_else_native = 4,
};

/// In `Settings::flags`: record which tensors each operator uses.
inline constexpr std::uint32_t record_uses = 1;

struct Settings {
  HostMode host = HostMode::large;
  StackMode stacks = StackMode::python_else_native;
  Clock clock = Clock::monotonic;
  std::uint32_t search_milliseconds = 10'000;  ///< For one search of the Python heap; 0 for none.
  std::uint32_t flags = 0;
};

/// The control file, mapped by `run`, by `ctl` and by every traced process.
struct ControlBlock {
  FileHeader file;
  Settings settings;
  /// Bit 0 is set while recording. The other bits count commands, so that a process can tell
  /// whether one has come since it called start or stop itself.
  std::uint32_t command = 0;
  TimeScale time;
  std::uint32_t images = 0;           ///< Numbers the raw files.
  std::uint32_t unopened_images = 0;  ///< Processes that could not create theirs.
  std::int32_t first_error = 0;       ///< The errno of the first failure to record.
  std::int32_t first_error_pid = 0;
  std::uint32_t bell = 0;  ///< A futex that wakes the threads which search Python heaps.
  std::uint32_t snapshots_asked = 0;
  std::uint32_t snapshots_begun = 0;  ///< By all processes together, as is the next.
  std::uint32_t snapshots_ended = 0;
  std::uint64_t spared_bytes = 0;  ///< What recording leaves free on the disk.
  std::uint64_t taken_bytes = 0;   ///< By all processes together, ever.
  /// With a bound, a process that finds this much taken waits for `run` to raise it.
  std::uint64_t allowed_bytes = 0;
  std::uint32_t piece_bytes = 0;  ///< The size that chunks may grow to. 0 if there is no bound.
  /// Changes for as long as `run` keeps the bound, and is 0 after. It is a futex that wakes `run`.
  std::uint32_t heartbeat = 0;
};
static_assert(sizeof(ControlBlock) == 120 && offsetof(ControlBlock, time) == 40);

// Reasons to stop recording that are no errno.
inline constexpr std::int32_t disk_nearly_full = -1;
inline constexpr std::int32_t bound_reached = -2;

struct RawHeader {
  FileHeader file;
  std::int32_t pid = 0;
  std::int32_t parent_pid = 0;
  std::uint32_t forked = 0;    ///< It began as a copy of its parent, whose blocks it may free.
  std::uint32_t unlocked = 0;  ///< The file system refused the lock that shows it is running.
  std::uint64_t start_time = 0;
  std::array<char, 64> name{};
  std::uint64_t checksum = 0;  ///< Of the fields above. Those below change.
  std::uint64_t file_bytes = 0;
  std::uint32_t exited = 0;
  std::int32_t exit_status = 0;
  std::int32_t stop_error = 0;  ///< The errno, or the reason, that ended recording early.
  std::uint32_t lost_events = 0;
  std::uint64_t stop_time = 0;
};
static_assert(sizeof(RawHeader) == 144 && offsetof(RawHeader, checksum) == 104);

/// Chunks start at multiples of this, whatever the page size.
inline constexpr std::size_t raw_alignment = 4096;
inline constexpr std::size_t max_raw_chunk_bytes = std::size_t{256} * 1024;
inline constexpr std::uint32_t raw_chunk_magic = 0x4b48'43a5;

inline constexpr std::uint32_t definition_stream = 0;
inline constexpr std::uint32_t scan_stream = 1;
/// Definitions that have no end, such as request ids. Only events refer to them, and only to those
/// of the newest chunk, so old chunks can be dropped with the events of their time.
inline constexpr std::uint32_t passing_stream = 2;
inline constexpr std::uint32_t first_event_stream = 3;

/// In a raw event, marks the id of a string of the passing stream.
inline constexpr std::uint32_t passing_bit = 1U << 31U;

struct RawChunkHeader {
  std::uint32_t magic = 0;  ///< Stored last: without it the chunk was never used.
  std::uint32_t stream = 0;
  std::uint32_t sequence = 0;
  std::uint32_t bytes = 0;     ///< With this header.
  std::uint64_t checksum = 0;  ///< Of the committed bytes; 0 while more may come.
  /// Bytes below this are whole records and never change again, so a reader can trust them even
  /// if the writer is killed in the middle of the next.
  std::uint32_t committed = 0;
  std::uint32_t zero = 0;
};
static_assert(sizeof(RawChunkHeader) == 32);

inline constexpr std::size_t max_text_bytes = 4096;

/// Records of the definition stream. Strings, frames, stacks and modules are numbered from 1 in
/// the order they appear.
enum class Definition : std::uint8_t {
  string = 1,           ///< text
  python_frame = 2,     ///< file, function, line
  native_frame = 3,     ///< module, offset
  operator_frame = 4,   ///< name
  stack = 5,            ///< parent, frame
  module = 6,           ///< path, build id
  pool = 7,             ///< id, name, zigzag device, is host memory, family, parent
  note = 8,             ///< text
  component = 9,        ///< name, version, path, what it lacks
  bypass = 10,          ///< pool, reason
  exec = 11,            ///< pid, time, obstacle, path
  exec_failed = 12,     ///< pid
  label_frame = 13,     ///< owner, space, pages
  context_frame = 14,   ///< FrameKind, name, offset
  rank = 15,            ///< see docs/trace-format.md
  passing_string = 16,  ///< id, text
};

/// Records of the scan stream.
enum class ScanRecord : std::uint8_t {
  region = 1,   ///< RegionKind; applies to the pointers that follow
  pointer = 2,  ///< where it lies and its value, each a zigzag difference from the last
  end = 3,
};

enum class RegionKind : std::uint8_t {
  root = 0,            ///< Globals, stacks, registers and anything unknown.
  heap = 1,            ///< The allocator's: only the live blocks in it hold the program's data.
  allocator_data = 2,  ///< Globals of the library that has the allocator.
};

/// The samples that `run` takes of a process are an array of these, beside its raw file.
struct ResidentSample {
  std::uint64_t time = 0;
  std::uint64_t total = 0;
  std::uint64_t file_backed = 0;
};

}  // namespace accelscope::trace
