#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "backends/ascend/check/launch_decoder.h"

namespace accelscope::ascend {
namespace {

using check::LaunchRange;
using check::read_write;
using testing::ElementsAre;
using testing::HasSubstr;
using Form = Parameter::Form;
using Role = Parameter::Role;
using Word = std::uint64_t;
using Words = std::vector<Word>;

constexpr Word list = Word{1} << 56U;
constexpr Word list_with_shapes = Word{2} << 56U;
constexpr Word tiling = Word{3} << 56U;
constexpr Word workspace = Word{4} << 56U;

std::string bytes_of(const Words& words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word)};
}

Words table(Words entries, Word skipped = 0) {
  entries.insert(entries.begin(), {0, skipped << 32U | entries.size()});
  return entries;
}

LaunchRange range(Address address, Word bytes, const char* role, int argument = -1) {
  return {address, bytes, read_write, role, argument};
}

TEST(AscendLaunch, SizesBelongToTheSlotsAfterTheSkippedOnes) {
  const auto decoded = decode({.arguments = bytes_of({0xff75, 0x1000, 0, 0x3000, 0x1000, 0x5000}),
                               .size_info = table({0x10, 0x20, 0, 0x40, workspace | 0x50}, 1)});
  EXPECT_THAT(decoded.scope.arguments,
              ElementsAre(range(0x1000, 0x40, "tensor", 0), range(0x5000, 0x50, "workspace", 4)));
  EXPECT_TRUE(decoded.scope.sized && decoded.problems.empty());
}

TEST(AscendLaunch, MoreSizesThanSlotsAreNotRead) {
  const auto decoded = decode({.arguments = bytes_of({0x1000}), .size_info = table({8, 16})});
  EXPECT_THAT(decoded.scope.arguments, ElementsAre(range(0x1000, 8, "tensor", 0)));
  EXPECT_THAT(decoded.problems, ElementsAre("it has sizes for 2 arguments, and room for 1"));
}

TEST(AscendLaunch, TilingOffsetsBeyondTheArgumentsAreNotRead) {
  for (const Placeholder bad : {Placeholder{8, 0}, {1, 0}, {0, 9}, {UINT32_MAX, 0}}) {
    const auto decoded = decode({.arguments = bytes_of({0x1000}), .tiling = bad});
    EXPECT_THAT(decoded.scope.granted, ElementsAre());
    EXPECT_THAT(decoded.problems, ElementsAre(HasSubstr("tiling data lies outside")));
  }
}

TEST(AscendLaunch, TilingDataIsAsLongAsTheArgumentsOrTheTableSay) {
  RawLaunch launch{.arguments = bytes_of({0x1000, 0x9000, 1, 2, 3, 4, 5}), .tiling = {{8, 16}}};
  EXPECT_THAT(decode(launch).scope.granted, ElementsAre(range(0x9000, 64, "tiling")));
  EXPECT_THAT(decode(launch).unsized, ElementsAre(check::Slot{0x1000, 0}));
  launch.size_info = table({4, tiling | 100});
  EXPECT_THAT(decode(launch).scope.granted, ElementsAre(range(0x9000, 128, "tiling")));
}

TEST(AscendLaunch, APlaceholderInTheFirstSlotIsUsed) {
  RawLaunch launch{.arguments = bytes_of({0x9000, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5}),
                   .placeholders = {{0, 0x40}},
                   .is_acl = true};
  EXPECT_THAT(decode(launch).scope.granted, ElementsAre(range(0x9000, 64, "tiling")));
  launch.chip = Chip::ascend_310p;
  EXPECT_THAT(decode(launch).scope.granted, ElementsAre(range(0x9000, 32, "tiling")));
}

TEST(AscendLaunch, AListIsNotTakenForTilingData) {
  const KernelInfo kernel{.parameters = {{{Role::output, Form::direct, 8},
                                          {Role::input, Form::list_with_shapes, {}, 4}}}};
  constexpr Word one = Word{1} << 32U;
  const auto decoded = decode(
      {.arguments = bytes_of({0x1000, 0x9000, 48, one | 2, 3, 5, one | 1, 7, 0x2000, 0x3000}),
       .placeholders = {{8, 16}},
       .is_acl = true,
       .kernel = &kernel});
  EXPECT_THAT(decoded.scope.arguments,
              ElementsAre(range(0x1000, 8, "output", 0), range(0x2000, 60, "member", 1),
                          range(0x3000, 28, "member", 1)));
  EXPECT_THAT(decoded.scope.granted, ElementsAre());
}

TEST(AscendLaunch, EveryKindOfEntryTakesOneSlot) {
  const auto expected =
      ElementsAre(range(0x1000, 0x10, "tensor", 1), range(0x4000, 0x20, "workspace", 2),
                  range(0x2000, 0x40, "member", 0), range(0x3000, 0x80, "member", 0));
  for (const Word head : {list | 2, list_with_shapes | 2, Word{0} - 2}) {
    const Words data = head == (list | 2) ? Words{0x2000, 0x3000} : Words{8, 0x2000, 0x3000};
    const auto decoded = decode({.arguments = bytes_of({0, 0x1000, 0x4000}) + bytes_of(data),
                                 .placeholders = {{0, 24}},
                                 .size_info = table({head, 0x40, 0x80, 0x10, workspace | 0x20})});
    EXPECT_THAT(decoded.scope.arguments, expected) << head;
  }
}

TEST(AscendLaunch, DynamicSizesOverrideTheFiles) {
  KernelInfo kernel{.parameters = {{{Role::ffts}, {Role::input, Form::direct, 8}, {Role::output}}}};
  RawLaunch launch{.arguments = bytes_of({0xff75, 0x1000, 0x2000, 0, 0xa5a5'a5a5'0000'0001, 77}),
                   .tiling = {{24, 32}},
                   .kernel = &kernel};
  EXPECT_THAT(decode(launch).scope.arguments, ElementsAre(range(0x1000, 8, "input", 0)));
  EXPECT_THAT(decode(launch).unsized, ElementsAre(check::Slot{0x2000, 1, true}));
  launch.dynamic_sizes = [](Word key) { return key == 77 ? Words{16, 32} : Words{1, 2}; };
  EXPECT_THAT(decode(launch).scope.arguments,
              ElementsAre(range(0x1000, 16, "input", 0), range(0x2000, 32, "output", 1)));
  kernel.is_tik = true;
  EXPECT_THAT(decode(launch).scope.arguments,
              ElementsAre(range(0x1000, 1, "input", 0), range(0x2000, 2, "output", 1)));
}

TEST(AscendLaunch, AMixedKernelSkipsASlotOnlyOnSomeChips) {
  const KernelInfo kernel{.is_mixed = true, .parameters = {{{Role::input, Form::direct, 8}}}};
  RawLaunch launch{.arguments = bytes_of({0x1000, 0x2000}), .kernel = &kernel};
  EXPECT_EQ(decode(launch).scope.arguments.at(0).address, 0x2000);
  launch.chip = Chip::ascend_950;
  EXPECT_EQ(decode(launch).scope.arguments.at(0).address, 0x1000);
}

DecodedLaunch decode_mc2(Word rank, Word ranks, bool dynamic, bool multi_host = false) {
  Words context(8888 / 8);
  context[2] = ranks << 32U | rank;
  context[3] = 0x100;
  for (Word index = 0; index < 64; ++index) context[4 + index] = 0x10000 + 0x1000 * index;
  context[8872 / 8] = multi_host ? 1 : 0;
  const KernelInfo kernel{.parameters = {{{Role::mc2}}}};
  RawLaunch launch{.arguments = bytes_of({0x5000, 0, 7}), .tiling = {{8, 16}}, .kernel = &kernel};
  if (dynamic) launch.dynamic_sizes = [](Word) { return Words{0}; };
  launch.read_device = [&](Address from, std::span<std::byte> to) {
    std::memcpy(to.data(), context.data(), to.size());
    return from == 0x5000;
  };
  return decode(launch);
}

TEST(AscendLaunch, Mc2WindowsAreThoseOfTheOtherRanks) {
  EXPECT_THAT(decode_mc2(1, 2, false).scope.granted,
              ElementsAre(range(0x10000, 0x100, "mc2", 0), range(0x30000, 0x100, "mc2", 0)));
  EXPECT_THAT(decode_mc2(1, 2, true).scope.arguments, testing::SizeIs(5));
  EXPECT_THAT(decode_mc2(1, 2, true, true).scope.arguments,
              ElementsAre(range(0x5000, 8888, "mc2", 0)));
  const auto too_many = decode_mc2(0, 33, false);
  EXPECT_THAT(too_many.scope.granted, ElementsAre());
  EXPECT_THAT(too_many.problems, ElementsAre("its MC2 context claims rank 0 of 33"));
}

TEST(AscendLaunch, SectionsLieAfterTheCodeStartIfThereIsOne) {
  const KernelFile file{.sections = {range(0x40, 0x10, "section")}};
  EXPECT_THAT(
      decode({.file = &file, .code_start = 0x7000, .overflow_buffer = 0x8000}).scope.granted,
      ElementsAre(range(0x7040, 0x10, "section"), range(0x8000, 512, "overflow")));
  EXPECT_THAT(decode({.file = &file}).scope.granted, ElementsAre());
}

TEST(AscendLaunch, ADamagedTableIsNotUsed) {
  for (const Words& bad :
       {Words{}, Words{0, 5, 8}, table({list | 9, 8}), table({Word{9} << 56U})}) {
    const auto decoded = decode({.arguments = bytes_of({0x1000}), .size_info = bad});
    EXPECT_FALSE(decoded.scope.sized);
    EXPECT_THAT(decoded.problems, ElementsAre(HasSubstr("its size table")));
  }
}

TEST(AscendLaunch, AListHasAtMost65536Members) {
  for (const Word members : {65'536, 65'537}) {
    const KernelInfo kernel{.parameters = {{{.form = Form::list, .member_bytes = Words(members)}}}};
    const auto decoded =
        decode({.arguments = bytes_of({0x1000}),
                .kernel = &kernel,
                .read_device = [](Address, std::span<std::byte>) { return true; }});
    EXPECT_EQ(decoded.problems.empty(), members == 65'536);
  }
}

/// Every section but the first describes the same kernel, with the same 4,000 bytes.
std::string file_that_repeats(Elf64_Half descriptions) {
  constexpr Word names_at = sizeof(Elf64_Ehdr);
  constexpr Word records_at = names_at + 16;
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3},
                          .e_shoff = records_at + 4000,
                          .e_shnum = static_cast<Elf64_Half>(1 + descriptions)};
  std::vector sections(header.e_shnum, Elf64_Shdr{.sh_offset = records_at, .sh_size = 4000});
  sections[0] = {.sh_name = 15, .sh_offset = names_at, .sh_size = 16};
  std::string image(reinterpret_cast<const char*>(&header), sizeof header);
  image.append(".ascend.meta.k").resize(header.e_shoff);
  return image.append(reinterpret_cast<const char*>(sections.data()),
                      sections.size() * sizeof(Elf64_Shdr));
}

TEST(AscendLaunch, DescriptionsMayOverlapOnlyAFewTimes) {
  EXPECT_NE(KernelFile::parse(file_that_repeats(4)).find("k", {}), nullptr);
  EXPECT_THAT(KernelFile::parse(file_that_repeats(5)).damage, HasSubstr("over and over"));
}

/// The unit tests run under AddressSanitizer, which would see a read past an end.
TEST(AscendLaunch, NonsenseGivesOnlyRangesThatAreNotEmpty) {
  std::mt19937_64 random(1);
  const auto any = [&] {
    const std::array choices{random() % 8, 8 * (random() % 12), Word{random()},
                             random() % 5 << 56U | random() % 4, Word{0} - random() % 3};
    return choices.at(random() % choices.size());
  };
  const auto some = [&] {
    Words words(random() % 12);
    std::ranges::generate(words, any);
    return words;
  };
  const auto placeholder = [&] {
    return Placeholder{static_cast<std::uint32_t>(any()), static_cast<std::uint32_t>(any())};
  };
  for (int round = 0; round < 20'000; ++round) {
    KernelInfo kernel{round % 2 == 0, round % 3 == 0, std::vector<Parameter>(random() % 5)};
    for (Parameter& each : *kernel.parameters)
      each = {static_cast<Role>(random() % 14), static_cast<Form>(random() % 5), any(), any()};
    RawLaunch launch{
        bytes_of(some()), {placeholder(), placeholder()}, round % 5 == 0, placeholder()};
    if (round % 4 == 0) launch.size_info = table(some(), random() % 2 == 0 ? 0 : any());
    launch.kernel = &kernel;
    launch.dynamic_sizes = [&](Word) { return some(); };
    for (const LaunchRange& each : decode(launch).scope.arguments)
      ASSERT_TRUE(each.address != 0 && each.bytes != 0);
  }
}

}  // namespace
}  // namespace accelscope::ascend
