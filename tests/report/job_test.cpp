#include "report/job.h"

#include <gmock/gmock.h>

namespace accelscope::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::uint64_t mib = 1 << 20;

/// One trace for each rank, all with the same pid, as in containers.
Report job_with_peaks(const std::vector<std::uint64_t>& mebibytes) {
  Report report;
  for (const std::uint64_t peak : mebibytes) {
    memory::ProcessSummary process;
    process.info.pid = 7;
    process.info.rank = static_cast<std::int32_t>(report.traces.size());
    process.info.world_size = static_cast<std::int32_t>(mebibytes.size());
    process.info.launcher = "torchrun";
    process.pools.push_back(
        {.name = "torch.cuda", .device = process.info.rank.value_or(0), .peak = {1, peak * mib}});
    report.traces.push_back({.processes = {process}});
  }
  return report;
}

std::vector<std::int32_t> differing(Report report) {
  join_ranks(report, Scope::whole_job);
  std::vector<std::int32_t> ranks;
  for (const Difference& each : report.job->differences)
    ranks.insert(ranks.end(), each.ranks.begin(), each.ranks.end());
  return ranks;
}

TEST(Job, APeakDiffersOnlyIfTheOthersAgree) {
  EXPECT_THAT(differing(job_with_peaks({100, 101, 160, 99, 100})), ElementsAre(2));
  EXPECT_THAT(differing(job_with_peaks({100, 101, 20, 99, 100})), ElementsAre(2));
  EXPECT_THAT(differing(job_with_peaks({100, 200})), ElementsAre(1));
  EXPECT_THAT(differing(job_with_peaks({100, 100, 109, 100})), IsEmpty());
  // The stages of a pipeline.
  EXPECT_THAT(differing(job_with_peaks({400, 300, 200, 100})), IsEmpty());
}

TEST(Job, AFindingThatOneRankHasTwiceStaysTwo) {
  Report report = job_with_peaks({1, 1});
  const Finding leak{.kind = FindingKind::leak, .bytes = 8};
  report.traces[0].processes[0].findings = {leak};
  report.traces[1].processes[0].findings = {leak, leak};
  join_ranks(report, Scope::whole_job);
  ASSERT_EQ(report.findings().size(), 2U);
  EXPECT_THAT(report.findings()[0]->ranks, ElementsAre(0, 1));
  EXPECT_THAT(report.findings()[1]->ranks, ElementsAre(1));
}

TEST(Job, ClocksDifferByAtMostTheTwoLargestErrors) {
  Report report = job_with_peaks({1, 1, 1});
  report.traces[0].session = {.host_name = "a", .clock_error_ns = 1'000'000};
  report.traces[1].session = {.host_name = "b", .clock_error_ns = 4'000'000};
  report.traces[2].session = {.host_name = "c", .clock_error_ns = 2'000'000};
  join_ranks(report, Scope::whole_job);
  EXPECT_THAT(report.notes(), ElementsAre(HasSubstr("within 6.0 ms")));

  report.traces[1].session.clock_error_ns.reset();
  join_ranks(report, Scope::whole_job);
  EXPECT_FALSE(report.job->clock_offset_ns);
  EXPECT_THAT(report.notes(), ElementsAre(HasSubstr("that of b is not known")));
}

TEST(Job, LongListsOfRanksAreCounted) {
  const std::vector<std::int32_t> ranks{0, 1, 2, 5, 7, 8, 11, 13};
  EXPECT_EQ(rank_list(ranks), "ranks 0-2, 5, 7-8, 11, 13");
  EXPECT_EQ(rank_list(ranks, 2), "ranks 0-2, 5 and 4 more");
}

}  // namespace
}  // namespace accelscope::report
