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
  void open(ImageFile& file) { writer_.open(file, trace::definition_stream); }

  StringId string(std::string_view text);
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

  /// Writes a record that has no number.
  template <class... Fields>
  void write(trace::Definition kind, const Fields&... fields) {
    const std::lock_guard guard(lock_);
    append(kind, fields...);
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

  // At their largest these hold 16, 4, 2 and 0.25 MiB.
  SharedMap<std::uint32_t, 20> stacks_;
  SharedMap<std::uint32_t, 18> frames_;
  SharedMap<std::uint32_t, 17> strings_;
  SharedMap<std::uint32_t, 14> modules_;
  SpinLock lock_;
  StreamWriter writer_;
  std::uint32_t stack_count_ = 0;
  std::uint32_t frame_count_ = 0;
  std::uint32_t string_count_ = 0;
  std::uint32_t module_count_ = 0;
};

}  // namespace accelscope::record
