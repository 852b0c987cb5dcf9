#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "memory/ledger.h"
#include "serving/script.h"

namespace accelscope::serving {
namespace {

using testing::ElementsAre;
using trace::EventKind;
using Phases = std::map<std::string_view, Time>;

const Attributes prefill{{"batch_type", "prefill"}};
const Attributes decode{{"batch_type", "decode"}};

class Requests : public testing::Test {
 protected:
  /// Forming takes 1 ms, the model all but the last, and the results that one.
  void batch(Time begin, Time end, const Ids& ids, const Attributes& attributes) {
    scheduler.span(begin, begin + 1, "batchFrameworkProcessing", ids, attributes);
    scheduler.span(begin + 1, end - 1, "modelExec", ids, attributes);
    scheduler.span(end - 1, end, "postprocess", ids, attributes);
  }

  void arrive(Time at, const std::string& id) {
    front.instant(at, "httpReq", {id});
    scheduler.instant(at, "recvReq", {id});
  }

  void chunk(Time at, const std::string& id, int tokens, const std::string& reason = "") {
    front.instant(at, "httpRes", {id},
                  {{"stream", 1},
                   {"recvTokenSize", 40},
                   {"replyTokenSize", tokens},
                   {"finishReason", reason}});
  }

  Request only() {
    verdict = script.analyse();
    EXPECT_EQ(verdict.summary.requests.size(), 1);
    return request_at(verdict.summary, 0, Timeline::with);
  }

  Script script;
  ScriptedProcess& front = script.add_process();
  ScriptedProcess& scheduler = script.add_process();
  ScriptedProcess& third = script.add_process();
  Verdict verdict;
};

TEST_F(Requests, EachMillisecondGoesToOnePhase) {
  front.instant(100, "httpReq", {"a"});
  front.span(101, 104, "tokenize", {"a"});
  front.span(104, 105, "send_to_scheduler.dispatch", {"a"});
  batch(90, 110, {"b"}, decode);
  scheduler.instant(110, "recvReq", {"a"});
  batch(110, 130, {"b"}, {{"batch_type", "decode"}, {"blockedBy", "batch-size"}});
  scheduler.instant(130, "HitCache", {"a"}, {{"promptTokens", 40}, {"cachedTokens", 10}});
  batch(130, 150, {"a"}, prefill);
  batch(150, 160, {"a", "b"}, decode);
  batch(160, 190, {"c"}, prefill);
  scheduler.span(192, 197, "gc");
  batch(190, 205, {"a", "b"}, decode);
  scheduler.instant(205, "Finish", {"a"});
  third.span(206, 208, "detokenize", {"a"});
  chunk(152, "a", 1);
  chunk(162, "a", 2);
  chunk(212, "a", 3, "length");

  verdict = script.analyse();
  const Request request = request_at(verdict.summary, find_requests(verdict.summary, "a").at(0));
  EXPECT_EQ(phases_of(request), (Phases{{"frontend", 2},
                                        {"tokenize", 3},
                                        {"transfer", 5},
                                        {"queue", 21},
                                        {"prefill", 19},
                                        {"decode", 18},
                                        {"other_batches", 29},
                                        {"schedule", 3},
                                        {"gc", 5},
                                        {"detokenize", 2},
                                        {"respond", 5}}));
  EXPECT_EQ(request.e2e, 112 * millisecond);
  EXPECT_EQ(request.ttft, 52 * millisecond);
  EXPECT_EQ(request.tpot, 30e6);
  EXPECT_EQ(request.max_itl, 50 * millisecond);
  EXPECT_EQ(request.cache_hit_rate, 0.25);
  ASSERT_EQ(request.waits.size(), 2);
  EXPECT_EQ(request.waits[0].reason, Reason::step);
  EXPECT_EQ(request.waits[1].reason, Reason::batch_size);
}

TEST_F(Requests, TheWaitAfterARetractionIsNeitherQueueNorWork) {
  arrive(0, "a");
  batch(0, 10, {"a"}, prefill);
  scheduler.instant(10, "Retract", {"a"});
  scheduler.instant(10, "Enqueue", {"a"});
  batch(50, 60, {"a"}, prefill);
  scheduler.instant(60, "Finish", {"a"});
  chunk(60, "a", 2, "stop");
  const Request request = only();
  EXPECT_EQ(phases_of(request), (Phases{{"queue", 1}, {"prefill", 18}, {"retracted", 41}}));
  EXPECT_EQ(request.retractions, 1);
  EXPECT_EQ(verdict.findings.at(0).second.kind, FindingKind::kv_shortage);
}

TEST_F(Requests, WithOverlapTheWaitForAResultCountsForItsOwnBatch) {
  arrive(0, "a");
  scheduler.span(0, 1, "batchFrameworkProcessing", {"a"}, prefill);
  scheduler.span(1, 2, "modelExec", {"a"}, prefill);
  scheduler.span(2, 3, "batchFrameworkProcessing", {"a"}, decode);
  scheduler.span(3, 4, "modelExec", {"a"}, decode);
  scheduler.span(4, 100, "postprocess", {"a"}, prefill);
  scheduler.span(100, 110, "postprocess", {"a"}, decode);
  scheduler.instant(110, "Finish", {"a"});
  front.instant(110, "httpRes", {"a"}, {{"replyTokenSize", 2}, {"finishReason", "length"}});
  const Request request = only();
  EXPECT_EQ(phases_of(request),
            (Phases{{"queue", 1}, {"prefill", 97}, {"schedule", 1}, {"decode", 11}}));
  // It did not stream, so only the scheduler knows of its first token, and nobody of its chunks.
  EXPECT_EQ(request.ttft, 100 * millisecond);
  EXPECT_EQ(request.max_itl, std::nullopt);
}

TEST_F(Requests, AModelInAnotherProcessIsWaitedForAndMakesNoSecondRow) {
  arrive(0, "a");
  scheduler.span(0, 1, "batchFrameworkProcessing", {"a"}, prefill);
  third.span(2, 29, "modelExec", {"a"}, prefill);
  scheduler.span(30, 31, "postprocess", {"a"}, prefill);
  scheduler.instant(31, "Finish", {"a"});
  chunk(31, "a", 1, "length");
  const Request request = only();
  EXPECT_EQ(phases_of(request), (Phases{{"queue", 1}, {"prefill", 30}}));
  EXPECT_EQ(request.tpot, std::nullopt);
}

TEST_F(Requests, AClientThatLeavesEndsItThoughTheSchedulerGoesOn) {
  arrive(0, "a");
  batch(0, 10, {"a"}, prefill);
  batch(10, 100, {"a"}, decode);
  scheduler.instant(100, "Finish", {"a"}, {{"finishReason", "length"}});
  front.instant(30, "Abort", {"a"}, {{"reason", "client"}});
  const Request request = only();
  EXPECT_EQ(std::tuple(request.status, request.finish_reason, request.e2e),
            std::tuple(Status::aborted, "client", 30 * millisecond));
  EXPECT_EQ(phases_of(request),
            (Phases{{"queue", 1}, {"prefill", 9}, {"schedule", 1}, {"decode", 19}}));
  EXPECT_EQ(verdict.summary.e2e.distribution.has_value(), false);
}

TEST_F(Requests, OneWhoseStartWasNotRecordedHasNoLatency) {
  batch(0, 10, {"a"}, decode);
  scheduler.instant(10, "Finish", {"a"});
  chunk(12, "a", 9, "length");
  const Request request = only();
  EXPECT_EQ(std::tuple(request.status, request.partial, request.tokens.output),
            std::tuple(Status::finished, true, 9));
  EXPECT_FALSE(request.e2e || request.ttft || request.tpot);
}

TEST_F(Requests, OneThatTheServerDiedUnderKeepsWhatWasSeen) {
  arrive(0, "a");
  batch(0, 10, {"a"}, prefill);
  chunk(11, "a", 1);
  const Request request = only();
  EXPECT_EQ(std::tuple(request.status, request.ttft, request.e2e),
            std::tuple(Status::unfinished, 11 * millisecond, std::nullopt));
}

TEST_F(Requests, AGapInTheRecordingIsAPhaseAndHidesTheFirstToken) {
  arrive(0, "a");
  batch(0, 10, {"a"}, prefill);
  for (ScriptedProcess* process : {&front, &scheduler}) {
    process->event(10, EventKind::pause);
    process->event(50, EventKind::resume);
  }
  batch(50, 60, {"a"}, decode);
  scheduler.instant(60, "Finish", {"a"});
  chunk(60, "a", 6, "length");
  const Request request = only();
  EXPECT_EQ(request[Phase::unrecorded], 40 * millisecond);
  EXPECT_EQ(verdict.summary.busy_time, 20 * millisecond);
  EXPECT_EQ(std::tuple(request.partial, request.ttft, request.e2e),
            std::tuple(true, std::nullopt, 60 * millisecond));
}

TEST_F(Requests, OneThatWasServedInAGapDoesNotWaitForEver) {
  arrive(0, "a");
  scheduler.event(10, EventKind::pause);
  scheduler.event(5000, EventKind::resume);
  EXPECT_EQ(phases_of(only()), (Phases{{"queue", 10}}));
}

TEST_F(Requests, APreemptionIsNoShortage) {
  arrive(0, "a");
  batch(0, 10, {"a"}, prefill);
  scheduler.instant(10, "Retract", {"a"}, {{"reason", "priority"}});
  batch(50, 60, {"a"}, prefill);
  EXPECT_EQ(only().waits.back().reason, Reason::admission);
  EXPECT_TRUE(verdict.findings.empty());
}

TEST_F(Requests, AnIdThatIsUsedAgainIsASecondRequest) {
  for (const Time start : {0, 100}) {
    arrive(start, "a");
    batch(start, start + 10 + start / 10, {"a"}, prefill);
    scheduler.instant(start + 10 + start / 10, "Finish", {"a"});
    chunk(start + 30, "a", 1, "length");
  }
  verdict = script.analyse();
  ASSERT_THAT(find_requests(verdict.summary, "a"), ElementsAre(0, 1));
  EXPECT_EQ(request_at(verdict.summary, 0)[Phase::prefill], 9 * millisecond);
  EXPECT_EQ(request_at(verdict.summary, 1)[Phase::prefill], 19 * millisecond);
}

TEST_F(Requests, ChildrenStartWithTheirParentAndProbesAreLeftOut) {
  front.instant(0, "httpReq", {"parent"});
  front.instant(1, "httpReq", {"health"}, {{"probe", 1}});
  scheduler.instant(2, "recvReq", {"health"});
  for (const char* child : {"one", "two"}) {
    front.link(5, "parent", child);
    chunk(20, child, 1, "stop");
  }
  verdict = script.analyse();
  EXPECT_THAT(find_requests(verdict.summary, "parent"), ElementsAre(0, 1));
  EXPECT_EQ(verdict.summary.requests.size(), 2);
  EXPECT_EQ(request_at(verdict.summary, 1).e2e, 20 * millisecond);
}

TEST_F(Requests, TheKvCacheIsAPoolThatRequestsAndPrefixesShare) {
  const Attributes size{{"totalBlocks", 100}, {"tokenBytes", 8}};
  const auto with_size = [&](Attributes more) {
    more.insert(more.end(), size.begin(), size.end());
    return more;
  };
  scheduler.instant(1, "kvAllocate", {"a", "b"}, with_size({{"tokens", 30}, {"tokens", 40}}));
  scheduler.instant(2, "kvRelease", {"a"}, {{"freedTokens", 5}, {"cachedTokens", 25}});
  // This needs 20 of the 25 that were cached.
  scheduler.instant(3, "kvAllocate", {"c"}, with_size({{"tokens", 55}}));
  scheduler.instant(4, "kvRelease", {"c"}, {{"freedTokens", 55}});
  scheduler.instant(5, "free", {}, with_size({{"FreeBlocks", 57}}));

  Gatherer gatherer(scheduler);
  memory::Ledger ledger(scheduler.info);
  ledger.apply(gatherer.apply(scheduler.events));
  ledger.apply(gatherer.flush());
  const memory::PoolLedger& pool = ledger.pools().at(0)->ledger;
  const auto by_owner = [&](const auto& portions) {
    std::map<std::string, std::uint64_t> tokens;
    for (const auto& portion : portions)
      tokens[scheduler.catalog.text(portion.tag.owner)] += portion.bytes / 8;
    std::erase_if(tokens, [](const auto& entry) { return entry.second == 0; });
    return tokens;
  };
  using Owners = std::map<std::string, std::uint64_t>;
  EXPECT_EQ(by_owner(pool.portions_at_peak()),
            (Owners{{"b", 40}, {"c", 55}, {"cached prefixes", 5}}));
  EXPECT_EQ(by_owner(pool.portions_at_end()), (Owners{{"b", 40}, {"cached prefixes", 3}}));
  EXPECT_TRUE(pool.faults().empty());
}

/// Users' hooks can write any name at any time.
TEST(RandomPoints, PhasesAlwaysAddUp) {
  const Ids names{"httpReq",    "tokenize",    "send_to_scheduler.dispatch",
                  "recvReq",    "Enqueue",     "Dequeue",
                  "HitCache",   "Queue",       "batchFrameworkProcessing",
                  "allocate",   "modelExec",   "forward",
                  "sample",     "postprocess", "DecodeEnd",
                  "detokenize", "httpRes",     "Finish",
                  "Retract",    "Abort",       "gc",
                  "kvAllocate", "kvRelease",   "mine"};
  const Ids keys{"tokens",        "freedTokens", "cachedTokens", "replyTokenSize",
                 "recvTokenSize", "stream",      "FreeBlocks",   "totalBlocks",
                 "tokenBytes",    "QueueSize",   "earlierNs"};
  const Ids types{"prefill", "decode", "mixed"};
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    Script script;
    const std::array processes{&script.add_process(), &script.add_process()};
    for (Time time = 300; time < 9000; time += random() % 60) {
      ScriptedProcess& process = *processes.at(random() % 2);
      Ids ids;
      while (random() % 3 != 0) ids.push_back(std::to_string(random() % 5));
      Attributes attributes{{"batch_type", types[random() % 3]}};
      while (random() % 4 != 0)
        attributes.emplace_back(keys[random() % keys.size()], static_cast<int>(random() % 600) - 9);
      if (random() % 4 == 0) attributes.emplace_back("finishReason", "stop");
      if (random() % 4 == 0) attributes.emplace_back("blockedBy", "kv");
      process.span(time - random() % 2 * (random() % 300), time, names[random() % names.size()],
                   ids, attributes);
      if (random() % 50 == 0)
        process.link(time, std::to_string(random() % 5), std::to_string(random() % 5));
      if (random() % 100 == 0)
        process.event(time, random() % 2 == 0 ? EventKind::pause : EventKind::resume);
    }
    const Summary summary = script.analyse().summary;
    ASSERT_FALSE(summary.requests.empty());
    for (std::size_t row = 0; row < summary.requests.size(); ++row) {
      const Request request = request_at(summary, row, Timeline::with);
      ASSERT_EQ(std::accumulate(request.phases.begin(), request.phases.end(), Time{0}),
                request.time.length())
          << seed;
      ASSERT_LE(request.ttft.value_or(0), request.time.length()) << seed;
      Time reached = request.time.begin;
      for (const Segment& segment : coarsen(request.timeline, 4))
        ASSERT_EQ(segment.time.begin, std::exchange(reached, segment.time.end));
      ASSERT_EQ(reached, request.time.end) << seed;
    }
  }
}

TEST(Histogram, AgreesWithTheExactPercentiles) {
  std::mt19937_64 random(1);
  Histogram histogram;
  std::vector<double> values;
  for (int count = 0; count < 20'000; ++count) {
    const std::uint64_t value = random() >> (30 + random() % 30);
    histogram.add(value);
    values.push_back(static_cast<double>(value));
  }
  const Distribution exact = distribution_of(values).value_or(Distribution{});
  const Distribution close = histogram.distribution().value_or(Distribution{});
  for (const auto figure : {&Distribution::p50, &Distribution::p90, &Distribution::p99})
    EXPECT_NEAR(close.*figure, exact.*figure, 0.004 * exact.*figure);
  EXPECT_EQ(std::pair(close.min, close.max), std::pair(exact.min, exact.max));
  EXPECT_DOUBLE_EQ(distribution_of({1, 2, 3, 10}).value_or(Distribution{}).p90, 7.9);
}

}  // namespace
}  // namespace accelscope::serving
