// The recorder's writer against the reader.

#include <gmock/gmock.h>

#include <thread>

#include "events.h"
#include "record/stack_builder.h"
#include "scratch.h"
#include "trace/raw_event.h"
#include "trace/raw_reader.h"

namespace accelscope::trace {
namespace {

class RawFileTest : public testing::Test {
 protected:
  RawFileTest() {
    file.create(scratch.path().string(), control, false);
    definitions.open(file);
    for (std::uint32_t index = 0; index < streams.size(); ++index) {
      streams.at(index).writer.open(file, first_event_stream + index);
    }
  }

  void write(const Event& event) {
    auto& [writer, coder] = streams.at(event.thread);
    if (!writer.fits(RawEventCoder::max_bytes)) {
      ASSERT_TRUE(writer.start_chunk(2 * RawEventCoder::max_bytes));
      coder = {};
      writer.commit(coder.put(writer.cursor(), {.value = event.thread}));
    }
    writer.commit(coder.put(writer.cursor(), event));
  }

  /// Three threads' events, no two at the same time.
  std::vector<Event> write_events(std::size_t count) {
    std::vector<Event> events = random_events(count, 5);
    std::uint64_t time = 0;
    for (Event& event : events) {
      event.time = ++time;
      // With that bit they would name passing strings, which the reader gives other numbers.
      if (is_point_event(event.kind)) {
        event.address &= ~std::uint64_t{passing_bit};
        event.value &= ~std::uint64_t{passing_bit};
      }
      write(event);
    }
    return events;
  }

  [[nodiscard]] Path path() const { return scratch.path() / (std::to_string(getpid()) + "-1.raw"); }

  /// A copy has no writer, like the file of a process that was killed.
  Result<std::unique_ptr<RawReader>> open_copy(const std::string& bytes) {
    return RawReader::open(scratch.write("1-2.raw", bytes), control);
  }

  struct Stream {
    record::StreamWriter writer;
    RawEventCoder coder;
  };

  Scratch scratch;
  ControlBlock control;
  record::ImageFile file;
  record::Definitions definitions;
  std::array<Stream, 3> streams;
};

TEST_F(RawFileTest, ThreadsAreMergedByTime) {
  const std::vector<Event> events = write_events(50'000);
  const auto reader = open_copy(read_file(path()).value()).value();
  EXPECT_EQ(reader->info.ending, Ending::killed);
  EXPECT_EQ(read_all(*reader), events);
  EXPECT_TRUE(reader->losses.empty());
}

TEST_F(RawFileTest, AGrowingFileIsReadUpToTheMomentItWasOpened) {
  std::vector<Event> events = write_events(100);
  Event later = allocation(1, 1);
  later.time = read_clock(Clock::monotonic) + 1'000'000'000'000;
  write(later);
  const auto reader = RawReader::open(path(), control).value();
  EXPECT_EQ(reader->info.ending, Ending::running);
  EXPECT_EQ(read_all(*reader), events);
}

TEST_F(RawFileTest, DamageToOneThreadEndsThemAll) {
  const std::vector<Event> events = write_events(5000);
  std::string bytes = read_file(path()).value();
  bytes[5 * raw_alignment + 100] ^= 1;  // In a thread's second chunk.
  const auto reader = open_copy(bytes).value();
  const std::vector<Event> read = read_all(*reader);
  ASSERT_GT(read.size(), 100U);
  ASSERT_LT(read.size(), events.size());
  EXPECT_TRUE(std::equal(read.begin(), read.end(), events.begin()));
  EXPECT_THAT(reader->losses, testing::ElementsAre(testing::HasSubstr("is damaged")));
}

TEST_F(RawFileTest, TruncationIsNamedAndProvesNothing) {
  write_events(5000);
  const auto reader = open_copy(read_file(path()).value().substr(0, 5 * raw_alignment)).value();
  EXPECT_TRUE(reader->info.has_holes);
  EXPECT_THAT(reader->losses, testing::Contains(testing::HasSubstr("is truncated")));
}

TEST_F(RawFileTest, RandomDamageIsReadSafely) {
  definitions.python_frame(definitions.string("a.py"), definitions.string("f"), 3);
  const std::size_t count = write_events(1500).size();
  const std::string bytes = read_file(path()).value();
  std::mt19937 random(6);
  for (int round = 0; round < 500; ++round) {
    std::string damaged = bytes;
    // Headers are where a wrong byte does the most harm.
    damaged[random() % (bytes.size() / raw_alignment) * raw_alignment + random() % 64] =
        static_cast<char>(random());
    if (const auto reader = open_copy(damaged)) {
      ASSERT_LT(read_all(**reader).size(), 2 * count);
    }
  }
}

TEST_F(RawFileTest, AStackIsStoredOnceWhicheverThreadsMeetIt) {
  constexpr std::uint32_t lines = 3000;
  std::array<std::vector<StackId>, 4> seen;
  std::vector<std::jthread> threads;
  threads.reserve(seen.size());
  for (std::vector<StackId>& ids : seen) {
    threads.emplace_back([&] {
      const auto builder = std::make_unique<record::StackBuilder>();
      for (std::uint32_t line = 1; line <= lines; ++line) {
        builder->clear();
        builder->push(definitions.operator_frame("root"));
        builder->push(definitions.python_frame(definitions.string("a.py"), StringId::none, line));
        ids.push_back(builder->name(definitions));
      }
    });
  }
  threads.clear();
  EXPECT_THAT(seen, testing::Each(seen[0]));

  const Catalog catalog = RawReader::open(path(), control).value()->catalog;
  EXPECT_EQ(catalog.stacks.size(), 2 + lines);
  const StackRow last = catalog.stack(seen[0].back());
  EXPECT_EQ(catalog.frame(last.frame).line, lines);
  EXPECT_EQ(catalog.text(catalog.frame(catalog.stack(last.parent).frame).function), "root");
}

}  // namespace
}  // namespace accelscope::trace
