#include "trace/packed_writer.h"

#include "trace/catalog_codec.h"
#include "trace/metadata_codec.h"

namespace accelscope::trace {

PackedWriter::PackedWriter(const Path& path, const ProcessInfo& info, const Catalog& catalog,
                           std::size_t chunk_events)
    : file_(ChunkWriter::create(path)), chunk_events_(chunk_events) {
  write(ChunkType::process, encode(info));
  if (const auto encoded = encode_catalog(catalog)) {
    write(ChunkType::catalog, *encoded);
  } else {
    error_ = encoded.error();
  }
}

void PackedWriter::start_from(const Checkpoint& checkpoint) {
  write(ChunkType::checkpoint, encode(checkpoint));
  events_ = checkpoint.events;
  encoder_ = EventEncoder(checkpoint.events);
}

void PackedWriter::add(std::span<const Event> events) {
  events_ += events.size();
  while (!error_ && !events.empty()) {
    const std::size_t taken = std::min(events.size(), chunk_events_ - encoder_.size());
    encoder_.add(events.first(taken));
    events = events.subspan(taken);
    if (encoder_.size() == chunk_events_) write(ChunkType::events, encoder_.finish());
  }
}

Result<> PackedWriter::finish(const std::vector<std::string>& losses) {
  if (encoder_.size() != 0) write(ChunkType::events, encoder_.finish());
  write(ChunkType::end, encode(Trailer{events_, losses}));
  if (error_) return fail(*error_);
  return file_->commit();
}

void PackedWriter::write(ChunkType type, std::string_view payload) {
  if (error_) return;
  const Result<> written = file_ ? file_->write(type, payload) : fail(file_.error());
  if (!written) error_ = written.error();
}

}  // namespace accelscope::trace
