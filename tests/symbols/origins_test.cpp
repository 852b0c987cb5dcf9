#include "symbols/origins.h"

#include <gtest/gtest.h>

#include "symbols/libraries.h"

namespace accelscope::symbols {
namespace {

/// The origin of a Python stack whose files are given outermost first. Lines count from 1.
Origin origin_of(const std::vector<std::string>& files, const std::vector<std::string>& own = {}) {
  trace::Catalog catalog;
  for (const std::string& file : files) {
    const auto number = static_cast<std::uint32_t>(catalog.frames.size());
    catalog.frames.push_back({.kind = trace::FrameKind::python,
                              .library = is_library_source(file),
                              .file = catalog.add(file),
                              .line = number});
    catalog.stacks.push_back({StackId{number - 1}, FrameId{number}});
  }
  return Origins(catalog, own).describe(static_cast<StackId>(files.size()));
}

constexpr const char* linear = "/env/lib/python3.12/site-packages/torch/linear.py";

TEST(Origins, WhereIsTheInnermostOwnFrameAndLibraryTheInnermostBelowIt) {
  const Origin origin = origin_of({"/p/train.py", linear, "/p/model.py", linear, linear});
  EXPECT_EQ(origin.where->line, 3U);
  EXPECT_EQ(origin.library->line, 5U);
  EXPECT_EQ(origin.stack.front().line, 5U);
  EXPECT_FALSE(origin_of({linear, "/p/model.py"}).library);
}

TEST(Origins, ALibraryCanBeNamedAsOwn) {
  EXPECT_EQ(
      origin_of({"/p/train.py", linear}, {"/env/lib/python3.12/site-packages/torch"}).where->line,
      2U);
  EXPECT_FALSE(origin_of({linear}).where);
}

TEST(Origins, GeneratedCodeIsOwnOnlyWhenTyped) {
  EXPECT_EQ(origin_of({"/p/train.py", "<string>"}).where->line, 1U);
  EXPECT_EQ(origin_of({"<string>", "<string>", linear, "<string>"}).where->line, 2U);
  EXPECT_FALSE(
      origin_of({"<string>", "/usr/lib/python3.11/multiprocessing/spawn.py", linear, "<string>"})
          .where);
}

TEST(Libraries, AreToldFromTheUsersCode) {
  for (const char* file : {linear, "/usr/lib/python3.11/json/decoder.py", "<frozen runpy>",
                           "/usr/include/c++/12/vector"}) {
    EXPECT_TRUE(is_library_source(file)) << file;
  }
  for (const char* file : {"/home/me/lib/model.py", "/usr/src/app/main.py", "/library/a.c",
                           "/home/me/lib/python3_tools/a.py"}) {
    EXPECT_FALSE(is_library_source(file)) << file;
  }
  EXPECT_TRUE(is_library_module("/opt/py/bin/pypy", "/opt/py/bin/pypy"));
  EXPECT_TRUE(is_library_module("/home/me/sysroot/lib64/libc.so.6", ""));
  EXPECT_FALSE(is_library_module("/home/me/build/libc_parser.so", ""));
  EXPECT_FALSE(is_library_module("/home/me/build/libmine.so", "/usr/bin/python3"));
}

}  // namespace
}  // namespace accelscope::symbols
