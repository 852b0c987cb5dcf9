#pragma once

#include <cstdint>
#include <mutex>
#include <string_view>

#include "base/ids.h"
#include "record/image_file.h"
#include "record/record_fields.h"
#include "record/shared_map.h"
#include "trace/catalog.h"

namespace accelscope::record {

/// Gives each string, frame and stack a number, and writes it to the trace the first time.
///
/// Looking up what is known takes no lock. A definition is in the file before any thread can learn
/// its number, so no event that survives a kill refers to one that did not.
class Definitions {
 public:
  void open(ImageFile& file) {
    writer_.open(file, trace::definition_stream);
    passing_writer_.open(file, trace::passing_stream);
  }

  StringId string(std::string_view text);
  /// For the event that is about to be written, and no later one: see `trace::passing_stream`.
  StringId passing_string(std::string_view text);
  std::uint32_t module(std::string_view path, std::string_view build_id);
  FrameId python_frame(StringId file, StringId function, std::uint32_t line);
  FrameId native_frame(std::uint32_t module, std::uint64_t offset);
  FrameId operator_frame(std::string_view name);

  /// The texts are literals of the recorder's, and known by their addresses.
  FrameId label_frame(const char* owner, const char* space, const char* pages);

  FrameId context_frame(trace::FrameKind kind, std::string_view name, std::uint64_t offset = 0);

  /// `stack` with one more frame, unless that is none.
  StackId on_top_of(StackId stack, FrameId frame);

  /// Stands in for the outer frames of a stack that is too deep to keep.
  FrameId omitted_frames() { return python_frame(StringId::none, string("..."), 0); }

  // `hash` is of all the stack's frames, and `frame` is its innermost: see StackBuilder.
  StackId stack(std::uint64_t hash, StackId parent, FrameId frame);
  [[nodiscard, gnu::always_inline]] StackId find_stack(std::uint64_t hash, FrameId frame) const {
    std::uint32_t id = 0;
    return stacks_.find(hash, row(frame), id) ? StackId{id} : StackId::none;
  }

  /// Writes a record that has no number, and may be dropped with the events of its time.
  template <class... Fields>
  void write_passing(trace::Definition kind, const Fields&... fields) {
    const std::lock_guard guard(lock_);
    // A new chunk needs the file's name, which a program that is about to exec may no longer be
    // allowed to open.
    constexpr std::uint32_t most_lasting = 256;
    if (lasting_count_ < most_lasting) {
      ++lasting_count_;
      append(kind, fields...);
    } else {
      append_passing(kind, fields...);
    }
  }

  void write_encoded(std::string_view record);

 private:
  template <class Map, class... Fields>
  std::uint32_t intern(Map& map, std::uint32_t& count, std::uint64_t key, std::uint32_t tag,
                       const Fields&... fields);

  bool make_room(std::size_t bytes) { return writer_.fits(bytes) || writer_.start_chunk(bytes); }

  template <class... Fields>
  bool append(const Fields&... fields) {
    if (!make_room(max_record_bytes(fields...))) return false;
    writer_.commit(put_record(writer_.cursor(), fields...));
    return true;
  }

  template <class... Fields>
  bool append_passing(const Fields&... fields) {
    const std::size_t bytes = max_record_bytes(fields...);
    if (!passing_writer_.fits(bytes) && !passing_writer_.start_chunk(bytes)) return false;
    passing_writer_.commit(put_record(passing_writer_.cursor(), fields...));
    passing_chunk_.store(passing_writer_.chunk_count(), std::memory_order_relaxed);
    return true;
  }

  // At their largest these hold 16, 4, 2, 0.25 and 0.5 MiB.
  SharedMap<std::uint32_t, 20> stacks_;
  SharedMap<std::uint32_t, 18> frames_;
  SharedMap<std::uint32_t, 17> strings_;
  SharedMap<std::uint32_t, 14> modules_;
  /// Its tags include `passing_chunk_`, so that a new chunk defines each string again.
  SharedMap<std::uint32_t, 15> passing_strings_;
  std::atomic<std::uint32_t> passing_chunk_{0};
  SpinLock lock_;
  StreamWriter writer_;
  StreamWriter passing_writer_;
  std::uint32_t passing_count_ = 0;
  std::uint32_t lasting_count_ = 0;
  std::uint32_t stack_count_ = 0;
  std::uint32_t frame_count_ = 0;
  std::uint32_t string_count_ = 0;
  std::uint32_t module_count_ = 0;
};

}  // namespace accelscope::record
