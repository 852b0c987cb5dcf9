#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "record/system.h"
#include "trace/raw_format.h"

namespace accelscope::record {

/// This process image's raw file. All zeros is a file that is not open.
class ImageFile {
 public:
  /// On failure it tells the control block, and stays closed.
  void create(std::string_view directory, trace::ControlBlock& control, bool forked);

  /// False before `create` and after the first failure to write.
  [[nodiscard]] bool is_writable() const { return writable_.load(std::memory_order_relaxed); }

  /// Null if the file could not be created.
  [[nodiscard]] trace::RawHeader* header() const { return header_; }

  /// The size that chunks should grow to.
  [[nodiscard]] std::size_t full_chunk_bytes() const;

  /// Zeroed bytes for a chunk, mapped and backed by disk space; or null, having stopped. Under
  /// `--max-size` it may wait for `run` to make room.
  void* extend(std::uint32_t stream, std::uint32_t sequence, std::size_t bytes);

  /// Ends all recording in this process. An event that depends on a lost one is thus never written.
  void stop(int error);

 private:
  int create_header(const char* draft, bool forked);
  int create_folder();
  long map_piece(std::uint32_t stream, std::uint32_t sequence, std::size_t bytes);
  long map_in_file(std::size_t bytes);

  std::atomic<bool> writable_{false};
  trace::RawHeader* header_ = nullptr;
  trace::ControlBlock* control_ = nullptr;
  std::atomic<std::uint64_t> claimed_bytes_{0};
  PathText directory_;
  FixedText<32> image_;
};

/// Appends records to one stream of an image's file. Only one thread at a time may use it.
class StreamWriter {
 public:
  void open(ImageFile& file, std::uint32_t stream) {
    file_ = &file;
    stream_ = stream;
  }

  [[nodiscard]] bool fits(std::size_t bytes) const {
    return static_cast<std::size_t>(end_ - cursor_) >= bytes;
  }

  /// Seals the current chunk and starts one with room for `bytes`. False if recording has stopped.
  bool start_chunk(std::size_t bytes);

  [[nodiscard]] char* cursor() const { return cursor_; }
  [[nodiscard]] std::uint32_t chunk_count() const { return sequence_; }

  /// Publishes the whole records that were written from `cursor` up to `end`.
  void commit(char* end) {
    cursor_ = end;
    trace::shared(chunk_->committed)
        .store(static_cast<std::uint32_t>(end - reinterpret_cast<char*>(chunk_ + 1)),
               std::memory_order_release);
  }

 private:
  char* cursor_ = nullptr;
  char* end_ = nullptr;
  trace::RawChunkHeader* chunk_ = nullptr;
  ImageFile* file_ = nullptr;
  std::uint32_t stream_ = 0;
  std::uint32_t sequence_ = 0;
};

}  // namespace accelscope::record
