#include "kernel/driver/toolchain.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "kernel/device_code.h"

namespace accelscope::kernel {
namespace {

constexpr const char* clang_variable = "ACCELSCOPE_CLANG";

Result<Path> find_clang() {
  if (const char* chosen = std::getenv(clang_variable)) {
    if (access(chosen, X_OK) == 0) return chosen;
    return fail("{} is {}, which cannot be run: {}", clang_variable, chosen, describe_errno(errno));
  }
  const char* path = std::getenv("PATH");
  for (const char* name : {"clang++-19", "clang-19"}) {
    for (std::string_view left = path != nullptr ? path : ""; !left.empty();) {
      const std::string_view folder = left.substr(0, left.find(':'));
      left.remove_prefix(std::min(folder.size() + 1, left.size()));
      if (access((Path(folder) / name).c_str(), X_OK) == 0) return Path(folder) / name;
    }
  }
  return fail(
      "cc needs Clang 19, and clang++-19 is not on PATH. On Debian or Ubuntu: apt-get install "
      "clang-19. If it has another name, set {} to its path",
      clang_variable);
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  return pointers;
}

}  // namespace

Result<Toolchain> Toolchain::find(const Path& directory) {
  const auto clang = find_clang();
  if (!clang) return fail(clang.error());
  Toolchain found{*clang, directory / "libaccelscope-pass.so",
                  directory / "libaccelscope-kernel.so", directory / headers_folder};
  if (access(found.pass.c_str(), R_OK) != 0) {
    return fail(
        "this accelscope was built without LLVM, so it has no cc. Install LLVM 19's headers (on "
        "Debian or Ubuntu: apt-get install clang-19 llvm-19-dev), and build accelscope again");
  }
  return found;
}

Result<bool> run_tool(Words command, Words variables, bool is_verbose) {
  if (is_verbose) {
    for (const Words* words : {&variables, &command}) {
      for (const std::string& word : *words) fmt::print(stderr, "{} ", word);
    }
    fmt::print(stderr, "\n");
  }
  std::vector<char*> arguments = pointers_to(command);
  arguments.push_back(nullptr);
  std::vector<char*> environment = pointers_to(variables);
  for (char** each = environ; *each != nullptr; ++each) environment.push_back(*each);
  environment.push_back(nullptr);

  pid_t child = 0;
  if (const int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(),
                                     environment.data()))
    return fail("cannot run {}: {}", command[0], describe_errno(error));
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return fail("lost {}: {}", command[0], describe_errno(errno));
  }
  if (WIFSIGNALED(status))
    return fail("{} ended by a signal: {}", command[0], strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0;
}

}  // namespace accelscope::kernel
