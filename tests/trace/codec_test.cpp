#include <gtest/gtest.h>

#include "events.h"
#include "trace/catalog_codec.h"
#include "trace/event_codec.h"
#include "trace/metadata_codec.h"
#include "trace/raw_event.h"

namespace accelscope::trace {
namespace {

Catalog small_catalog() {
  Catalog catalog;
  const StringId file = catalog.add("caf\xe9.py");
  catalog.modules.push_back({"/lib/a.so", std::string("\0\1", 2)});
  catalog.frames.push_back({.kind = FrameKind::python, .file = file, .line = 70000});
  catalog.frames.push_back(
      {.library = true, .module = 1, .offset = UINT64_MAX, .inlined_into = FrameId{3}});
  catalog.frames.push_back({.module = 1});
  catalog.stacks.push_back({StackId::none, FrameId{1}});
  catalog.stacks.push_back({StackId{1}, FrameId{2}});
  return catalog;
}

TEST(RawEvents, ComeBackAsTheyWere) {
  const std::vector<Event> events = random_events(5000, 1);
  std::string bytes((events.size() + 1) * RawEventCoder::max_bytes, '\0');
  RawEventCoder writer;
  char* end = bytes.data();
  for (const Event& event : events) end = writer.put(end, event);

  RawEventCoder reader;
  const char* at = bytes.data();
  for (const Event& expected : events) {
    Event event{.thread = expected.thread};
    at = reader.get(at, event);
    ASSERT_EQ(event, expected);
  }
  EXPECT_EQ(at, end);
}

TEST(PackedEvents, EachChunkIsReadableAlone) {
  const std::vector<Event> events = random_events(max_chunk_events + 1000, 2);
  EventEncoder encoder;
  encoder.add(std::span(events).first(max_chunk_events));
  const std::string first = encoder.finish();
  encoder.add(std::span(events).last(1000));
  const std::string second = encoder.finish();

  std::vector<Event> read;
  EXPECT_EQ(EventDecoder().decode(second, read), max_chunk_events);
  EXPECT_EQ(read, std::vector(events.end() - 1000, events.end()));
  EXPECT_EQ(EventDecoder().decode(first, read), 0U);
  EXPECT_EQ(read, std::vector(events.begin(), events.end() - 1000));
}

// A checksum stops accidents. These are what is left: payloads that are wrong on purpose.
TEST(Payloads, AlteredBytesAreRefusedOrReadSafely) {
  EventEncoder encoder;
  encoder.add(random_events(40, 3));
  const std::array payloads{encoder.finish(), encode_catalog(small_catalog()).value(),
                            encode(host_process())};
  std::mt19937 random(4);
  EventDecoder decoder;
  std::vector<Event> events;
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::array altered = payloads;
    for (std::string& payload : altered)
      payload[random() % payload.size()] = static_cast<char>(random());
    refused += decoder.decode(altered[0], events) ? 0 : 1;
    refused += decode<ProcessInfo>(altered[2]) ? 0 : 1;
    const auto catalog = decode_catalog(altered[1]);
    for (std::size_t id = 1; catalog && id < catalog->stacks.size(); ++id) {
      ASSERT_LT(row(catalog->stacks[id].parent), id);
      ASSERT_LT(row(catalog->stacks[id].frame), catalog->frames.size());
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Catalog, ComesBackAsItWas) {
  EXPECT_EQ(decode_catalog(encode_catalog(small_catalog()).value()), small_catalog());
}

TEST(Catalog, InliningThatLoopsIsRefused) {
  Catalog catalog = small_catalog();
  catalog.frames[3].inlined_into = FrameId{2};
  EXPECT_EQ(decode_catalog(encode_catalog(catalog).value()), std::nullopt);
}

TEST(Metadata, ComesBackAsItWasEvenIfNotUtf8) {
  ProcessInfo process = host_process();
  process.name = "caf\xe9";
  process.exit_status = 3;
  process.launches.push_back({9, 100, Obstacle::static_binary, "/x"});
  EXPECT_EQ(decode<ProcessInfo>(encode(process)), process);
  const Session session{.program = "p", .memory_limit = 1, .signal = 9, .images = {"7-1"}};
  EXPECT_EQ(decode<Session>(encode(session)), session);
}

TEST(Metadata, EndlessNestingIsRefused) {
  EXPECT_EQ(decode<Session>(std::string(1'000'000, '\x81')), std::nullopt);
}

}  // namespace
}  // namespace accelscope::trace
