// All the fuzzers are one program, which is linked once:
//   accelscope_fuzz --target=trace --scratch=DIR [libFuzzer's options] CORPUS_OR_INPUT...
// libFuzzer passes over options with two dashes. DIR/case keeps the files of the last input, so the
// command can be tried on them.

#include <fcntl.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "fuzz/targets.h"

namespace accelscope::fuzz {
namespace {

namespace fs = std::filesystem;

struct Target {
  std::string_view name;
  void (*run)(std::string_view input, const Path& folder);
};

// Traces and imports differ only in their seeds.
constexpr std::array targets{Target{"trace", fuzz_input}, Target{"imports", fuzz_input},
                             Target{"launch", fuzz_launch}, Target{"elf", fuzz_elf},
                             Target{"text", fuzz_text}};

constexpr int most_seconds = 10;

const Target* chosen = nullptr;
Path folder;

std::string_view option(std::span<char*> words, std::string_view lead) {
  for (const std::string_view word : words) {
    if (word.starts_with(lead)) return word.substr(lead.size());
  }
  return {};
}

/// libFuzzer's own limit is of wall time, which says nothing on a busy machine.
void limit_processor_time(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void give_up(int /*signal*/) { require(false, "one input takes too much processor time"); }

void choose(std::span<char*> words) {
  chosen = std::ranges::find(targets, option(words, "--target="), &Target::name);
  const Path scratch = option(words, "--scratch=");
  require(chosen != targets.end() && fs::is_directory(scratch),
          "give --target=trace|imports|launch|elf|text and --scratch=DIRECTORY");
  folder = fs::absolute(scratch) / "case";
  fs::create_directory(folder);
  struct sigaction action{};
  action.sa_handler = give_up;
  sigaction(SIGPROF, &action, nullptr);
}

void run(std::string_view input) {
  for (const auto& entry : fs::directory_iterator(folder)) fs::remove_all(entry.path());
  limit_processor_time(most_seconds);
  chosen->run(input, folder);
  limit_processor_time(0);
}

}  // namespace

void require(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "accelscope_fuzz: {}\n", what);
  std::abort();
}

void put_file(const Path& path, std::string_view bytes) {
  auto file = File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (file) require(file->write(bytes).has_value(), "the scratch directory is full");
}

}  // namespace accelscope::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  accelscope::fuzz::choose({*argv, *argv + *argc});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  accelscope::fuzz::run({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
