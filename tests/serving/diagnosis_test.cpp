// Each finding, from a model of a server with one thing wrong, and from its twin with that mended.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "serving/comparison.h"
#include "serving/script.h"

namespace accelscope::serving {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Times are in milliseconds.
struct With {
  int requests = 40;
  Time interval = 30;
  int prompt = 100;
  int long_prompt = 0;  ///< Of every eighth request.
  int cached = 0;
  int hits_until = 1000;  ///< The number of the first request that finds nothing cached.
  int output = 10;
  int kv = 100'000;
  int max_batch = 64;
  Time tokenize = 1;
  Time scheduling = 1;
  Time forward = 10;
  Time jitter = 0;
  Time sample = 1;
  Time device_wait = 0;  ///< The start of `sample`.
  std::string device = "cpu";
  bool sees_device = true;
  Time gc = 0;
  Time gc_at = 500;
  int leak = 0;  ///< Tokens of request 7.
  int lost_in_cache = 0;
  int replica = 0;
  Time second_rank_delay = 0;
  bool varies = false;  ///< Half of the prompts are new, and answers have any length.
  unsigned seed = 1;
};

/// Prefills one request at a time, and decodes whenever it cannot.
class Server {
 public:
  Server(Script& script, With setup)
      : setup_(std::move(setup)),
        front_(script.add_process()),
        scheduler_(script.add_process()),
        rank_(script.add_process()) {
    for (int number = 0; number < setup_.requests; ++number) {
      const Time arrival = number * setup_.interval;
      const bool is_long = setup_.long_prompt != 0 && number % 8 == 7;
      Job job{std::to_string(setup_.replica * 1000 + number), arrival + setup_.tokenize,
              is_long ? setup_.long_prompt : setup_.prompt,
              number < setup_.hits_until ? setup_.cached : 0};
      job.output = setup_.varies ? 2 << random_() % 6 : setup_.output;
      if (setup_.varies && random_() % 2 == 0) job.cached = 0;
      front_.instant(arrival, "httpReq", {job.id});
      front_.span(arrival, job.sent, "tokenize", {job.id});
      coming_.push_back(job);
    }
    while (!coming_.empty() || !waiting_.empty() || !running_.empty()) turn();
    if (setup_.gc != 0) scheduler_.span(setup_.gc_at, setup_.gc_at + setup_.gc, "gc");
  }

 private:
  struct Job {
    std::string id;
    Time sent;
    int prompt;
    int cached;
    int output = 0;
    int tokens = 0;
  };

  void turn() {
    if (waiting_.empty() && running_.empty()) now_ = std::max(now_, coming_.front().sent);
    if (setup_.gc != 0 && now_ >= setup_.gc_at) {
      scheduler_.span(now_, now_ + setup_.gc, "gc");
      now_ += std::exchange(setup_.gc, 0);
    }
    for (; !coming_.empty() && coming_.front().sent <= now_; coming_.pop_front()) {
      scheduler_.instant(now_, "recvReq", {coming_.front().id});
      waiting_.push_back(coming_.front());
    }
    if (waiting_.empty() || !blocker().empty())
      return step(running_, "decode", setup_.forward + random_() % (setup_.jitter + 1));
    std::vector<Job> batch{waiting_.front()};
    waiting_.pop_front();
    const Job& job = batch[0];
    used_ += job.prompt + job.output;
    scheduler_.instant(now_, "HitCache", {job.id},
                       {{"promptTokens", job.prompt}, {"cachedTokens", job.cached}});
    scheduler_.instant(now_, "kvAllocate", {job.id}, {{"tokens", job.prompt + job.output}});
    step(batch, "prefill", setup_.forward * (1 + (job.prompt - job.cached) / 200));
    running_.insert(running_.end(), batch.begin(), batch.end());
  }

  [[nodiscard]] std::string blocker() const {
    if (waiting_.empty()) return "";
    if (used_ + waiting_.front().prompt + waiting_.front().output > setup_.kv) return "kv";
    return std::ssize(running_) >= setup_.max_batch ? "batch-size" : "";
  }

  void step(std::vector<Job>& batch, const std::string& type, Time forward) {
    Ids ids;
    for (const Job& job : batch) ids.push_back(job.id);
    const Attributes attributes{{"batch_type", type},
                                {"blockedBy", blocker()},
                                {"QueueSize", static_cast<int>(waiting_.size())},
                                {"device", setup_.device},
                                {"dp_rank", setup_.replica}};
    const Time begin = now_ + setup_.scheduling;
    const Time sampled = begin + forward + setup_.sample;
    scheduler_.span(now_, begin, "batchFrameworkProcessing", ids, attributes);
    scheduler_.span(begin, begin + forward, "forward");
    if (setup_.device != "cpu" && setup_.sees_device)
      scheduler_.event(begin + forward + setup_.device_wait, trace::EventKind::synchronize);
    scheduler_.span(begin + forward, sampled, "sample");
    scheduler_.span(begin, sampled, "modelExec", ids, attributes);
    rank_.span(begin + setup_.second_rank_delay, sampled, "modelExec", ids,
               {{"rank", 1}, {"dp_rank", setup_.replica}});
    now_ = sampled + 1;
    scheduler_.span(sampled, now_, "postprocess", ids, attributes);
    for (Job& job : batch) answer(job);
    std::erase_if(batch, [&](const Job& job) { return job.tokens == job.output; });
    scheduler_.instant(now_, "free", {},
                       {{"totalBlocks", setup_.kv},
                        {"FreeBlocks", setup_.kv - used_ - setup_.lost_in_cache},
                        {"tokenBytes", 8}});
  }

  void answer(Job& job) {
    const bool is_done = ++job.tokens == job.output;
    front_.instant(
        now_, "httpRes", {job.id},
        {{"stream", 1}, {"replyTokenSize", job.tokens}, {"finishReason", is_done ? "length" : ""}});
    if (!is_done) return;
    const int freed = job.prompt + job.output - (job.id == "7" ? setup_.leak : 0);
    used_ -= freed;
    scheduler_.instant(now_, "Finish", {job.id});
    scheduler_.instant(now_, "kvRelease", {job.id}, {{"freedTokens", freed}});
  }

  With setup_;
  ScriptedProcess& front_;
  ScriptedProcess& scheduler_;
  ScriptedProcess& rank_;
  std::mt19937 random_{setup_.seed};
  std::deque<Job> coming_;
  std::deque<Job> waiting_;
  std::vector<Job> running_;
  Time now_ = 0;
  int used_ = 0;
};

Verdict serve(std::initializer_list<With> replicas) {
  Script script;
  for (const With& setup : replicas) const Server server(script, setup);
  return script.analyse();
}

std::vector<std::string_view> kinds(const Verdict& verdict) {
  std::vector<std::string_view> names;
  names.reserve(verdict.findings.size());
  for (const auto& [process, finding] : verdict.findings) names.push_back(name_of(finding.kind));
  return names;
}

std::vector<std::string_view> kinds(const With& setup) { return kinds(serve({setup})); }

Finding only(std::initializer_list<With> replicas, std::string_view kind) {
  const Verdict verdict = serve(replicas);
  EXPECT_THAT(kinds(verdict), ElementsAre(kind));
  return verdict.findings.empty() ? Finding{} : verdict.findings[0].second;
}

TEST(Diagnosis, AHealthyServerHasNone) { EXPECT_THAT(kinds(With{}), IsEmpty()); }

TEST(Diagnosis, KvShortage) {
  const Finding finding = only({{.kv = 250}}, "kv-shortage");
  EXPECT_THAT(finding.details.at(0), HasSubstr("88% of 250 tokens"));
  EXPECT_THAT(finding.help, HasSubstr("--max-total-tokens"));
  // It is as full, but nobody has to wait.
  EXPECT_THAT(kinds(With{.interval = 80, .kv = 250}), IsEmpty());
}

TEST(Diagnosis, Queueing) {
  const Finding finding = only({{.max_batch = 2}}, "queueing");
  EXPECT_THAT(finding.details.at(0), HasSubstr("the batch was full at 2 requests"));
  EXPECT_EQ(finding.requests.at(0), "39");
  EXPECT_THAT(kinds(With{.interval = 80, .max_batch = 2}), IsEmpty());
}

TEST(Diagnosis, KvLeak) {
  const Finding finding = only({{.leak = 3}}, "kv-leak");
  EXPECT_EQ(finding.message, "request 7 ended and never gave back 3 KV tokens");
  EXPECT_EQ(std::pair(finding.severity, finding.bytes),
            std::pair(Severity::error, std::optional<std::uint64_t>(24)));
}

TEST(Diagnosis, KvThatNoRequestHolds) {
  EXPECT_THAT(only({{.interval = 300, .lost_in_cache = 5}}, "kv-leak").message,
              HasSubstr("5 KV tokens stayed"));
  EXPECT_THAT(kinds(With{.interval = 300}), IsEmpty());
}

TEST(Diagnosis, SchedulerOverhead) {
  EXPECT_THAT(only({{.interval = 100, .scheduling = 15}}, "scheduler-overhead").message,
              HasSubstr("15.0 ms of each 27.0 ms step"));
  EXPECT_THAT(kinds(With{.interval = 200, .scheduling = 15, .forward = 40}), IsEmpty());
}

TEST(Diagnosis, SlowSampler) {
  EXPECT_THAT(only({{.interval = 100, .sample = 20}}, "slow-sampler").message,
              HasSubstr("20.0 ms of each 32.0 ms step"));
  only({{.interval = 100, .forward = 1, .sample = 30, .device_wait = 10, .device = "cuda"}},
       "slow-sampler");
}

TEST(Diagnosis, TheWaitForTheModelIsNotTheSamplers) {
  With setup{.interval = 100, .forward = 1, .sample = 30, .device_wait = 29, .device = "cuda"};
  EXPECT_THAT(kinds(setup), IsEmpty());
  setup.sees_device = false;
  const Verdict blind = serve({setup});
  EXPECT_THAT(kinds(blind), IsEmpty());
  EXPECT_THAT(blind.summary.notes, ElementsAre(HasSubstr("may be the wait for the model")));
}

TEST(Diagnosis, SlowTokenizer) {
  EXPECT_THAT(only({{.tokenize = 25}}, "slow-tokenizer").message,
              HasSubstr("tokenizing took 25.0 ms"));
  EXPECT_THAT(kinds(With{.interval = 400, .tokenize = 25, .forward = 100}), IsEmpty());
}

TEST(Diagnosis, GcPause) {
  const Finding finding = only({{.interval = 80, .gc = 300}}, "gc-pause");
  EXPECT_THAT(finding.message, HasSubstr("stopped the scheduler for 300 ms"));
  EXPECT_EQ(finding.window.value_or(Window{}).end - finding.window.value_or(Window{}).begin,
            300 * millisecond);
  EXPECT_THAT(kinds(With{.gc = 300, .gc_at = 9000}), IsEmpty());
  EXPECT_THAT(kinds(With{.gc = 20}), IsEmpty());
}

TEST(Diagnosis, LengthImbalance) {
  const Finding finding = only({{.interval = 80, .long_prompt = 4000}}, "length-imbalance");
  EXPECT_THAT(finding.requests, testing::UnorderedElementsAre("7", "15", "23", "31", "39"));
  // Prefills stall as long, but no prompt is short.
  EXPECT_THAT(kinds(With{.interval = 80, .prompt = 250, .long_prompt = 3990}), IsEmpty());
}

TEST(Diagnosis, PrefixMisses) {
  const With setup{.requests = 60, .interval = 100, .prompt = 600, .cached = 500, .hits_until = 30};
  const Finding finding = only({setup}, "prefix-misses");
  EXPECT_EQ(finding.severity, Severity::warning);
  EXPECT_THAT(finding.details.at(0), HasSubstr("at other times the hit rate was 83%"));
  EXPECT_THAT(kinds(With{.requests = 60, .interval = 100, .prompt = 600, .cached = 500}),
              IsEmpty());
  // Prompts that never hit may have nothing in common.
  EXPECT_EQ(only({{.interval = 200, .prompt = 2000, .output = 2}}, "prefix-misses").severity,
            Severity::note);
}

TEST(Diagnosis, ReplicaImbalance) {
  const With usual{.interval = 100};
  EXPECT_THAT(
      only({usual, {.interval = 100, .forward = 25, .replica = 1}}, "rank-imbalance").details.at(0),
      HasSubstr("slower"));
  EXPECT_THAT(only({usual, {.requests = 200, .interval = 20, .replica = 1}}, "rank-imbalance")
                  .details.at(0),
              HasSubstr("more requests"));
  EXPECT_THAT(
      only({usual, {.interval = 100, .prompt = 250, .output = 20, .replica = 1}}, "rank-imbalance")
          .details.at(0),
      HasSubstr("more tokens"));
  EXPECT_THAT(kinds(serve({usual, {.interval = 100, .replica = 1}})), IsEmpty());
}

TEST(Diagnosis, ChanceIsNeitherMissesNorImbalance) {
  for (unsigned seed = 1; seed < 12; ++seed) {
    With first{.requests = seed == 1 ? 1000 : 25,
               .interval = 200,
               .prompt = 300,
               .cached = 250,
               .varies = true,
               .seed = seed};
    With other = first;
    other.replica = 1;
    other.seed += 100;
    EXPECT_THAT(kinds(serve({first, other})), IsEmpty()) << seed;
  }
}

TEST(Diagnosis, ALateRank) {
  EXPECT_THAT(only({{.second_rank_delay = 5}}, "rank-imbalance").message,
              HasSubstr("rank 1 began each step 5.00 ms after"));
  EXPECT_THAT(kinds(With{.second_rank_delay = 1}), IsEmpty());
}

std::vector<std::string> changes(const With& before, const With& after) {
  const Verdict first = serve({before});
  const Verdict later = serve({after});
  std::vector<std::string> real;
  for (const StageChange& change : compare(&first.summary, &later.summary)) {
    if (change.verdict <= StageChange::Verdict::faster)
      real.push_back(change.label() + " " + std::string(name_of(change.verdict)));
  }
  return real;
}

TEST(Comparison, NamesTheStageThatChanged) {
  const auto real = changes({.interval = 400}, {.interval = 400, .sample = 6});
  EXPECT_THAT(real,
              testing::IsSupersetOf({"sample slower", "tpot slower", "modelExec (decode) slower"}));
  EXPECT_THAT(real, testing::Not(testing::Contains(HasSubstr("forward"))));
  EXPECT_THAT(changes({.interval = 400, .tokenize = 9}, {.interval = 400}),
              testing::Contains("tokenize faster"));
}

TEST(Comparison, TakesNoiseForNoise) {
  for (unsigned seed = 2; seed < 30; ++seed) {
    EXPECT_THAT(changes({.requests = 16, .interval = 700, .jitter = 80},
                        {.requests = 16, .interval = 700, .jitter = 80, .seed = seed}),
                IsEmpty());
  }
  EXPECT_THAT(changes({.requests = 3, .output = 2}, {.requests = 3, .output = 2, .forward = 50}),
              IsEmpty());
}

}  // namespace
}  // namespace accelscope::serving
