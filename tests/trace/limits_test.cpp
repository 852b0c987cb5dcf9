#include "trace/limits.h"

#include <gtest/gtest.h>

#include "scratch.h"
#include "trace/catalog_codec.h"
#include "trace/chunk_file.h"
#include "trace/column.h"
#include "trace/metadata_codec.h"
#include "trace/raw_definitions.h"

namespace accelscope::trace {
namespace {

std::string frame_of_zeros(std::size_t bytes) {
  ByteWriter out;
  ColumnCompressor().put(out, std::string(bytes, '\0'), Effort::quick);
  return std::string(ByteReader(out.bytes()).text());
}

/// How much memory the reader took for it, or nothing if it was refused without any.
std::optional<std::size_t> expand(std::string_view frame) {
  ByteWriter out;
  out.text(frame);
  ByteReader in(out.bytes());
  std::string storage;
  ColumnDecompressor().get(in, storage, std::size_t{1} << 31U);
  if (in.failed() && storage.empty()) return std::nullopt;
  EXPECT_FALSE(in.failed());
  return storage.size();
}

TEST(Limits, ASmallColumnMayExpandWithoutBound) {
  const std::string frame = frame_of_zeros(small_column_bytes);
  EXPECT_LT(frame.size(), 1000);
  EXPECT_EQ(expand(frame), small_column_bytes);
}

TEST(Limits, ALargeColumnIsPaddedAndRefusedWithoutItsPadding) {
  const std::string frame = frame_of_zeros(small_column_bytes + 1);
  EXPECT_EQ(expand(frame), small_column_bytes + 1);
  EXPECT_EQ(expand(frame.substr(0, small_column_bytes / most_expansion)), std::nullopt);
}

TEST(Limits, AFewBytesCannotAskForTwoGibibytes) {
  EXPECT_EQ(expand({"\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x80\x01\x00\x00", 12}), std::nullopt);
}

/// One stack, whose every frame has `inlined` more around it.
Catalog catalog_with_stack(std::size_t rows, std::uint32_t inlined) {
  Catalog catalog;
  for (std::uint32_t id = 1; id <= inlined; ++id)
    catalog.frames.push_back({.inlined_into = FrameId{id + 1}});
  catalog.frames.emplace_back();
  for (std::uint32_t id = 0; id < rows; ++id) catalog.stacks.push_back({StackId{id}, FrameId{1}});
  return catalog;
}

TEST(Limits, APackedStackHasBoundedDepth) {
  for (const std::uint32_t inlined : {0, 127}) {
    const std::size_t rows = most_stack_frames / (inlined + 1);
    EXPECT_TRUE(decode_catalog(encode_catalog(catalog_with_stack(rows, inlined)).value()));
    EXPECT_FALSE(decode_catalog(encode_catalog(catalog_with_stack(rows + 1, inlined)).value()));
  }
}

TEST(Limits, ACatalogThatCouldNotBeReadIsNotWritten) {
  Catalog catalog;
  catalog.add(std::string(99, 'x'));
  EXPECT_TRUE(encode_catalog(catalog, 100));
  EXPECT_FALSE(encode_catalog(catalog, 99));
}

TEST(Limits, ARawStackHasBoundedDepth) {
  for (const std::size_t rows : {most_stack_frames, most_stack_frames + 1}) {
    ByteWriter records;
    for (std::size_t parent = 0; parent < rows; ++parent) {
      for (const std::size_t number : {static_cast<std::size_t>(Definition::stack), parent, 0UL})
        records.varint(number);
    }
    const RawChunkHeader header{.committed = static_cast<std::uint32_t>(records.bytes().size())};
    RawStream stream({{0, header, std::string(records.bytes())}}, {}, false);
    ProcessInfo info;
    Catalog catalog;
    PassingStrings passing;
    read_definitions(stream, {}, info, catalog, passing);
    EXPECT_EQ(stream.damaged(), rows > most_stack_frames);
    EXPECT_EQ(catalog.stacks.size(), rows > most_stack_frames ? 1 : rows + 1);
  }
}

TEST(Limits, MetadataIsNestedThirtyTwoDeep) {
  const auto nested = [](std::size_t depth) {
    return "\xa1\x61x" + std::string(depth - 1, '\x81') + "\x01";
  };
  EXPECT_TRUE(decode<Session>(nested(32)));
  EXPECT_FALSE(decode<Session>(nested(33)));
}

TEST(Limits, MetadataHasNoStringsInParts) {
  for (const char opening : {'\x5f', '\x7f'}) {
    const std::string endless(1'000'000, opening);
    EXPECT_FALSE(decode<Session>(endless));
    const Session session{.program = endless, .start_unix_ns = 0x7f5f'7f5f'7f5f'7f5f};
    EXPECT_EQ(decode<Session>(encode(session)), session);
  }
}

std::uint64_t bytes_read_by_process() {
  const std::string counts = read_file("/proc/self/io").value();
  return std::stoull(counts.substr(counts.find(' ')));
}

TEST(Limits, HeadersThatEachClaimMuchOfTheFileAreNotAllBelieved) {
  constexpr std::size_t megabyte = 1'000'000;
  constexpr std::size_t header_bytes = 24;
  const Scratch scratch;
  ChunkWriter writer = ChunkWriter::create(scratch.path() / "one").value();
  ASSERT_TRUE(writer.write(ChunkType::events, std::string(megabyte, 'x')) && writer.commit());
  const std::string one = read_file(scratch.path() / "one").value();
  std::string bytes = one.substr(0, sizeof(FileHeader));
  for (int copy = 0; copy < 1000; ++copy) bytes += one.substr(sizeof(FileHeader), header_bytes);
  bytes += std::string(megabyte, '\0') + one.substr(sizeof(FileHeader));

  ChunkReader reader = ChunkReader::open(scratch.write("many", bytes)).value();
  const std::uint64_t before = bytes_read_by_process();
  EXPECT_EQ(reader.next().value().payload.size(), megabyte);
  EXPECT_LT(bytes_read_by_process() - before, 5 * bytes.size());
}

TEST(Limits, ChunksAfterSeveralThatLostMostOfTheirBytesAreAllRead) {
  const Scratch scratch;
  const auto chunk_of = [&](std::size_t bytes) {
    ChunkWriter writer = ChunkWriter::create(scratch.path() / "one").value();
    EXPECT_TRUE(writer.write(ChunkType::events, std::string(bytes, 'x')) && writer.commit());
    return read_file(scratch.path() / "one").value();
  };
  const std::string torn = chunk_of(1000).substr(sizeof(FileHeader), 100);
  const std::string small = chunk_of(10).substr(sizeof(FileHeader));
  const std::string bytes =
      chunk_of(10) + torn + small + torn + small + chunk_of(2000).substr(sizeof(FileHeader));

  ChunkReader reader = ChunkReader::open(scratch.write("torn", bytes)).value();
  std::vector<std::size_t> sizes;
  while (const auto chunk = reader.next()) sizes.push_back(chunk->payload.size());
  EXPECT_EQ(sizes, (std::vector<std::size_t>{10, 10, 10, 2000}));
}

}  // namespace
}  // namespace accelscope::trace
