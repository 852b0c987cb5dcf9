#include "cli/summary_codec.h"

#include <gmock/gmock.h>

#include "memory/account.h"

namespace accelscope::cli {
namespace {

report::TraceSummary sample() {
  Finding finding{.kind = FindingKind::out_of_memory, .message = "\xff<b>\n", .device = -1};
  finding.bytes = UINT64_MAX;
  finding.growth = Growth{.seconds = 0.1};
  finding.evidence = {{"a", std::int64_t{-5}}, {"b", 2.5}, {"c", "text"}};
  finding.account = std::make_shared<memory::Account>(memory::Account{.reason = "full"});
  report::TraceSummary summary{.path = "job/node1.rank0", .processes = {{}}};
  summary.processes[0].findings.push_back(finding);
  return summary;
}

TEST(SummaryCodec, EveryKindOfFieldComesBack) {
  const auto summary = decode_summary(encode(sample()));
  ASSERT_TRUE(summary);
  EXPECT_EQ(encode(*summary), encode(sample()));
  const Finding& finding = summary->processes.at(0).findings.at(0);
  EXPECT_EQ(finding.message, "\xff<b>\n");
  EXPECT_EQ(finding.device, -1);
  EXPECT_EQ(finding.bytes, UINT64_MAX);
  EXPECT_EQ(finding.growth.value_or(Growth{}).seconds, 0.1);
  EXPECT_EQ(std::get<std::int64_t>(finding.evidence.at(0).value), -5);
  EXPECT_EQ(std::get<std::string>(finding.evidence.at(2).value), "text");
  EXPECT_EQ(finding.account->reason, "full");
  EXPECT_FALSE(finding.window);
}

TEST(SummaryCodec, NoCutOrChangedMessageGivesAnotherSummary) {
  const std::string whole = encode(sample());
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_FALSE(decode_summary(whole.substr(0, at))) << at;
    std::string changed = whole;
    changed[at] ^= 1;
    const auto summary = decode_summary(changed);
    EXPECT_TRUE(!summary || encode(*summary) == whole) << at;
  }
}

}  // namespace
}  // namespace accelscope::cli
