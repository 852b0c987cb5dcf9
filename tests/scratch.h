#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "base/file.h"

namespace accelscope {

/// A directory that lasts as long as the object.
class Scratch {
 public:
  Scratch() {
    std::string name = testing::TempDir() + "accelscope-test-XXXXXX";
    EXPECT_NE(mkdtemp(name.data()), nullptr);
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch() {
    std::error_code error;
    std::filesystem::remove_all(path_, error);
  }

  [[nodiscard]] const Path& path() const { return path_; }

  [[nodiscard]] Path write(const std::string& name, const std::string& bytes) const {
    std::filesystem::remove(path_ / name);
    std::ofstream(path_ / name) << bytes;
    return path_ / name;
  }

 private:
  Path path_;
};

}  // namespace accelscope
