#include "trace/pieces.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

namespace accelscope::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view segment_prefix = "packed-";

std::vector<std::string> names_in(const Path& folder, std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  return names;
}

std::vector<std::string> names_in(const Path& folder) {
  std::error_code error;
  return names_in(folder, error);
}

/// For a reader, which must not take a folder that it cannot list for an empty one.
std::vector<std::string> names_in(const Path& folder, std::optional<std::string>& damage) {
  std::error_code error;
  std::vector<std::string> names = names_in(folder, error);
  if (error)
    damage = fmt::format("cannot list {}: {}", folder.filename().string(), error.message());
  return names;
}

template <class Number>
bool parse(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

std::vector<ChunkName> chunks_among(const std::vector<std::string>& names) {
  std::vector<ChunkName> chunks;
  for (const std::string_view name : names) {
    const std::size_t dash = name.find('-');
    ChunkName chunk;
    if (dash != std::string_view::npos && parse(name.substr(0, dash), chunk.stream) &&
        parse(name.substr(dash + 1), chunk.sequence)) {
      chunks.push_back(chunk);
    }
  }
  std::ranges::sort(chunks);
  return chunks;
}

std::vector<std::uint64_t> segments_among(const std::vector<std::string>& names) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view name : names) {
    std::uint64_t number = 0;
    if (name.starts_with(segment_prefix) && parse(name.substr(segment_prefix.size()), number))
      numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

/// Nothing if the piece is gone, or damaged.
std::optional<ChunkReader> open_piece(const Path& path, PackedPieces& pieces) {
  auto file = ChunkReader::open(path);
  if (!file) {
    // The first checkpoint may have appeared since.
    if (access(path.c_str(), F_OK) != 0) return std::nullopt;
    file = ChunkReader::open(path);
  }
  const auto chunk = file ? file->next() : std::nullopt;
  const bool leads = chunk && chunk->type == ChunkType::progress;
  auto progress = leads ? decode<Progress>(chunk->payload) : std::nullopt;
  if (!progress) {
    pieces.damage = file ? file->name() + " cannot be read" : file.error().message;
    return std::nullopt;
  }
  // Segments come in order. A checkpoint is ahead of them only if it has just replaced them all.
  const auto reach = [](const Progress& each) { return std::pair(each.tick, each.events); };
  if (path.filename() != checkpoint_file_name || reach(*progress) > reach(pieces.progress))
    pieces.progress = std::move(*progress);
  return std::move(*file);
}

}  // namespace

Path pieces_path(Path raw) { return raw.replace_extension(pieces_extension); }

Path segment_path(const Path& folder, std::uint64_t number) {
  return folder / fmt::format("{}{}", segment_prefix, number);
}

Path ChunkName::in(const Path& folder) const {
  return folder / fmt::format("{}-{}", stream, sequence);
}

std::uint64_t disk_bytes(const Path& path) {
  const auto bytes_of_entry = [](const Path& entry) -> std::uint64_t {
    struct stat status{};
    if (lstat(entry.c_str(), &status) != 0) return 0;
    return (static_cast<std::uint64_t>(status.st_size) + raw_alignment - 1) / raw_alignment *
           raw_alignment;
  };
  std::uint64_t bytes = bytes_of_entry(path);
  for (const std::string& name : names_in(path)) bytes += bytes_of_entry(path / name);
  return bytes;
}

void allow_many_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::vector<ChunkName> list_chunks(const Path& folder) { return chunks_among(names_in(folder)); }

void LooseChunks::load(const Path& folder, std::optional<std::uint32_t> stream) {
  for (const ChunkName& name : chunks_among(names_in(folder, damage))) {
    if (name.stream != stream.value_or(name.stream)) continue;
    const auto file = File::open(name.in(folder), O_RDONLY | O_NONBLOCK);
    if (!file && access(name.in(folder).c_str(), F_OK) == 0) damage = file.error().message;
    RawStream::Place place;
    RawChunkHeader& header = place.header;
    // A writer that has claimed a chunk, and not yet started it, leaves nothing or zeros.
    if (!file || !file->read_object(0, header) || (header.magic == 0 && header.committed == 0))
      continue;
    if (!is_plausible(header) || name != ChunkName{header.stream, header.sequence}) {
      damage = fmt::format("its chunk {} is lost", file->path().filename().string());
      header = {.sequence = ~name.sequence};  // Its stream ends here.
    }
    place.records.resize(header.committed);
    place.records.resize(file->read_at(sizeof header, place.records.data(), header.committed));
    chunks_[name] = std::move(place);
  }
}

std::map<std::uint32_t, RawStream> LooseChunks::take_streams(const Progress& progress,
                                                             bool growing) {
  std::map<std::uint32_t, RawStream::Position> starts;
  for (const auto& [stream, sequence, events] : progress.streams)
    starts[stream] = {sequence, events};
  std::map<std::uint32_t, std::vector<RawStream::Place>> places;
  for (auto& [name, place] : std::exchange(chunks_, {})) {
    std::vector<RawStream::Place>& list = places[name.stream];
    // Its records carry their own numbers, so it may begin anywhere and have gaps.
    if (name.stream == passing_stream && place.header.magic != 0)
      place.header.sequence = static_cast<std::uint32_t>(list.size());
    if (name.sequence >= starts[name.stream].sequence) list.push_back(std::move(place));
  }
  std::map<std::uint32_t, RawStream> streams;
  for (auto& [number, list] : places)
    streams.try_emplace(number, std::move(list), starts[number], growing);
  return streams;
}

PackedPieces open_packed_pieces(const Path& folder) {
  PackedPieces pieces;
  // A listing may show a file that appears meanwhile, and miss the one before it.
  const std::vector<std::uint64_t> seen = segments_among(names_in(folder, pieces.damage));
  // Each segment stays open, so that it can be read after it has been removed.
  if (!seen.empty()) allow_many_files();
  for (const std::uint64_t number : segments_among(names_in(folder, pieces.damage))) {
    if (seen.empty() || number > seen.back()) break;
    if (auto segment = open_piece(segment_path(folder, number), pieces))
      pieces.segments.push_back(std::move(*segment));
  }
  if (auto file = open_piece(folder / checkpoint_file_name, pieces)) {
    pieces.checkpoint = decode_checkpoint(file->next().value_or(Chunk{}).payload);
  }
  return pieces;
}

}  // namespace accelscope::trace
