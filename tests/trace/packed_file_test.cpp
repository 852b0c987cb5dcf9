#include <gmock/gmock.h>

#include <algorithm>

#include "events.h"
#include "scratch.h"
#include "trace/packed_reader.h"
#include "trace/packed_writer.h"

namespace accelscope::trace {
namespace {

using testing::Contains;
using testing::HasSubstr;

class PackedFile : public testing::Test {
 protected:
  static constexpr std::size_t chunk_events = 10;

  PackedFile() {
    for (std::uint64_t index = 0; index < 3 * chunk_events; ++index) {
      events.push_back(allocation(index * 16, 16));
    }
    PackedWriter writer(path, host_process(), {}, chunk_events);
    writer.add(events);
    EXPECT_TRUE(writer.finish({}));
    bytes = read_file(path).value();
  }

  /// Copies the file, letting `edit` change its list of chunks.
  template <class Edit>
  std::unique_ptr<ProcessReader> open_edited(Edit edit) {
    std::vector<Chunk> chunks;
    ChunkReader reader = ChunkReader::open(path).value();
    while (auto chunk = reader.next()) chunks.push_back(*chunk);
    edit(chunks);
    ChunkWriter writer = ChunkWriter::create(path).value();
    for (const Chunk& chunk : chunks) EXPECT_TRUE(writer.write(chunk.type, chunk.payload));
    EXPECT_TRUE(writer.commit());
    return open_packed(path).value();
  }

  /// Whatever is read must be true, and the loss must be told.
  void expect_honest_about(const std::string& content) {
    const auto reader = open_packed(scratch.write("7-2.trace", content));
    if (!reader) return;
    std::vector<Event> read = read_all(**reader);
    std::erase_if(read, [](const Event& event) { return event.kind == EventKind::resume; });
    EXPECT_TRUE(std::ranges::includes(events, read, {}, &Event::address, &Event::address));
    EXPECT_FALSE((*reader)->losses.empty());
  }

  Scratch scratch;
  Path path = scratch.path() / "7-1.trace";
  std::vector<Event> events;
  std::string bytes;
};

TEST_F(PackedFile, IsReadWhole) {
  const auto reader = open_packed(path).value();
  EXPECT_EQ(reader->info, host_process());
  EXPECT_EQ(read_all(*reader), events);
  EXPECT_TRUE(reader->losses.empty());
}

TEST_F(PackedFile, DamageToAnyByteIsNoticed) {
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    SCOPED_TRACE(index);
    std::string damaged = bytes;
    damaged[index] ^= 0x10;
    expect_honest_about(damaged);
  }
}

TEST_F(PackedFile, TruncationAtAnyByteIsNoticed) {
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    SCOPED_TRACE(size);
    expect_honest_about(bytes.substr(0, size));
  }
}

TEST_F(PackedFile, ReadingGoesOnAfterAMissingChunk) {
  const auto reader = open_edited([](auto& chunks) { chunks.erase(chunks.begin() + 3); });
  std::vector<Event> expected = events;
  expected.erase(expected.begin() + chunk_events + 1, expected.begin() + 2 * chunk_events);
  expected[chunk_events] = {.kind = EventKind::resume};
  EXPECT_EQ(read_all(*reader), expected);
  EXPECT_THAT(reader->losses, Contains("10 of its events could not be read"));
}

TEST_F(PackedFile, CheckpointsAndUnknownChunksArePassedOver) {
  const auto reader = open_edited([](auto& chunks) {
    chunks.insert(chunks.begin() + 3, {{ChunkType::checkpoint, "live"}, {ChunkType{99}, "new"}});
  });
  EXPECT_EQ(read_all(*reader), events);
  EXPECT_TRUE(reader->losses.empty());
}

TEST_F(PackedFile, AnUnknownChunkMayStandBeforeAnyOther) {
  const Checkpoint checkpoint{.events = 500, .time = 0, .state = "state"};
  PackedWriter writer(path, host_process(), {}, chunk_events);
  writer.start_from(checkpoint);
  writer.add(events);
  ASSERT_TRUE(writer.finish({}));
  const auto reader = open_edited([](std::vector<Chunk>& chunks) {
    for (auto at = chunks.begin(); at != chunks.end(); at += 2)
      at = chunks.insert(at, {ChunkType{99}, "new"});
  });
  EXPECT_EQ(reader->info, host_process());
  EXPECT_EQ(reader->checkpoint, checkpoint);
  EXPECT_EQ(read_all(*reader), events);
  EXPECT_TRUE(reader->losses.empty());
}

TEST_F(PackedFile, ANewerVersionIsNamed) {
  bytes[offsetof(FileHeader, version)] = format_version + 1;
  EXPECT_THAT(open_packed(scratch.write("7-2.trace", bytes)).error().message,
              HasSubstr("has trace format 2"));
}

TEST_F(PackedFile, AnUnfinishedOneLeavesNothing) {
  PackedWriter(scratch.path() / "7-2.trace", host_process(), {}).add(events);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
}

}  // namespace
}  // namespace accelscope::trace
