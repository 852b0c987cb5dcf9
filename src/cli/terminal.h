#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string_view>

#include "report/text.h"

namespace accelscope::cli {

/// The size and colours that suit `stream`. Honours NO_COLOR.
report::TextOptions text_options_for(std::FILE* stream);

/// False if the text could not be written.
bool print(std::FILE* stream, std::string_view text);

/// Makes a closed pipe or a size limit an error to report, instead of the end of this process.
/// Programs that are started afterwards would inherit that.
void ignore_write_signals();

/// One line on stderr, with our name in front.
void say(std::string_view message);

/// One line on stderr that shows how far long work has come. Only a terminal gets it.
class Progress {
 public:
  explicit Progress(std::uint64_t total, bool wanted = true);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  Progress(Progress&&) = delete;
  Progress& operator=(Progress&&) = delete;
  ~Progress();

  void show(std::string_view activity, std::uint64_t done);

 private:
  std::uint64_t total_;
  bool enabled_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace accelscope::cli
