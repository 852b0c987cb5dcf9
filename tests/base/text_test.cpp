#include "base/text.h"

#include <gtest/gtest.h>

#include "base/statm.h"

namespace accelscope {
namespace {

TEST(Text, SizesNeverRoundUpToTheNextUnit) {
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
  EXPECT_EQ(format_bytes(1024 * 1024 - 1), "1.0 MiB");
  EXPECT_EQ(format_bytes(UINT64_MAX), "16.0 EiB");
}

TEST(Text, CountsAreGroupedAndAgree) {
  EXPECT_EQ(count_of(1, "block"), "1 block");
  EXPECT_EQ(count_of(1234567, "block"), "1,234,567 blocks");
  EXPECT_EQ(count_of(100, "process"), "100 processes");
}

TEST(Text, ValidUtf8IsKeptAndTheRestEscaped) {
  EXPECT_EQ(valid_utf8("训练 é 🔥\n"), "训练 é 🔥\n");
  EXPECT_EQ(valid_utf8("a\xff"), "a\\xff");
  EXPECT_EQ(valid_utf8("\xe8\xae"), "\\xe8\\xae");
  EXPECT_EQ(valid_utf8("\xc0\xaf"), "\\xc0\\xaf");           // Overlong.
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\\xed\\xa0\\x80");  // A surrogate.
}

TEST(Text, NothingPrintableSteersATerminal) {
  EXPECT_EQ(printable("\x1b[2J\r\n\xc2\x9b训"), "\\x1b[2J\\x0d\\x0a\\xc2\\x9b训");
}

TEST(Text, ShorteningKeepsCharactersWhole) {
  EXPECT_EQ(shorten("训练训练训", 5), "训练训练训");
  EXPECT_EQ(shorten("训练训练训练", 5), "训练...");
}

TEST(Text, APathIsUnderWholeFoldersOnly) {
  EXPECT_TRUE(is_under("/a/b/c", "/a/b"));
  EXPECT_TRUE(is_under("/a/b/c", "/a/b/"));
  EXPECT_TRUE(is_under("/a/b", "/a/b"));
  EXPECT_FALSE(is_under("/a/bc", "/a/b"));
  EXPECT_FALSE(is_under("/a", ""));
}

TEST(Statm, GivesBytesOrNothing) {
  const auto page = static_cast<std::uint64_t>(getpagesize());
  EXPECT_EQ(parse_statm("90 30 10 1 0 5 0\n"), (ResidentSize{30 * page, 10 * page}));
  EXPECT_EQ(parse_statm("0 0 0 0 0 0 0\n"), std::nullopt);
  EXPECT_EQ(parse_statm("90 30"), std::nullopt);
}

}  // namespace
}  // namespace accelscope
