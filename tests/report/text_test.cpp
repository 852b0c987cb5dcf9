#include "report/text.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "report/places.h"

namespace accelscope::report {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Origin at(std::uint32_t line) {
  return {
      .where = Frame{
          .python = true, .function = "f", .file = "/p/a.py", .line = line, .source = "x = f()"}};
}

/// Too much of everything.
Report crowded_report() {
  memory::ProcessSummary process{
      .info = {.pid = 1, .name = "python", .ending = trace::Ending::exit}};
  memory::PoolSummary pool{.name = "torch.cpu", .peak = {50, 5000}};
  for (std::uint32_t line = 1; line <= 50; ++line) {
    pool.peak_lines.push_back({{1, 100}, at(line), {{{1, 100}, {}, "aten::add"}}});
    process.findings.push_back({.kind = FindingKind::leak,
                                .severity = Severity::warning,
                                .bytes = line,
                                .origin = at(line)});
    process.info.notes.push_back("note " + std::to_string(line));
    process.marks.push_back({"mark"});
  }
  pool.live_lines = pool.peak_lines;
  pool.at_end.live = pool.peak;
  process.pools.assign(20, pool);
  TraceSummary trace{.path = "t", .session = {.working_directory = "/p"}};
  trace.processes.assign(30, process);
  trace.processes.back().findings.push_back(
      {.kind = FindingKind::double_free, .message = "twice", .origin = at(77)});
  return {{trace}};
}

TEST(TextReport, FitsTheScreenAndLeadsWithTheWorst) {
  for (const std::size_t rows : {24U, 30U, 40U, 60U}) {
    const std::string text = to_text(crowded_report(), {.columns = 80, .rows = rows});
    EXPECT_LT(std::ranges::count(text, '\n'), rows) << text;
    EXPECT_THAT(text, StartsWith("a.py:77: error: twice [double-free]\n    77 | x = f()\n"));
    EXPECT_THAT(text, HasSubstr("1,501 findings"));
    EXPECT_THAT(text, HasSubstr("other lines"));
  }
}

TEST(TextReport, CanShowEverything) {
  const std::string text = to_text(crowded_report(), {.everything = true});
  EXPECT_THAT(text, HasSubstr("note 50"));
  EXPECT_THAT(text, Not(HasSubstr("other line")));
}

TEST(TextReport, HasEscapesOnlyForColour) {
  Report report = crowded_report();
  report.traces[0].processes[0].info.name = "\x1b[2J";
  EXPECT_THAT(to_text(report, {}), Not(HasSubstr("\x1b")));
  EXPECT_THAT(to_text(report, {.colour = true}), HasSubstr("\x1b[1;31merror"));
}

TEST(Places, CppNamesAreBrief) {
  const auto brief = [](const char* function) {
    return Places("").position(Frame{.function = function, .module = "/x/a.so"});
  };
  EXPECT_EQ(brief("void ns::(anonymous namespace)::f<std::pair<int, int> >(int) const"),
            "ns::f (a.so)");
  EXPECT_EQ(brief("operator new(unsigned long)"), "operator new (a.so)");
  EXPECT_EQ(brief("A<int>::operator()(int)"), "A::operator() (a.so)");
  EXPECT_EQ(brief(""), "a.so+0x0");
}

}  // namespace
}  // namespace accelscope::report
