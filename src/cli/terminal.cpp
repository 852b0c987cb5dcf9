#include "cli/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <tuple>

#include "base/text.h"

namespace accelscope::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view clear_line = "\r\x1b[K";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_capable_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && variable("TERM") != "dumb";
}

}  // namespace

report::TextOptions text_options_for(std::FILE* stream) {
  report::TextOptions options;
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col != 0 && size.ws_row != 0) {
    options.columns = std::max<std::size_t>(size.ws_col, 60);
    options.rows = std::max<std::size_t>(size.ws_row, 24);
  }
  options.colour = is_capable_terminal(stream) && variable("NO_COLOR").empty();
  return options;
}

bool print(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

void ignore_write_signals() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
}

void say(std::string_view message) {
  print(stderr, fmt::format("accelscope: {}\n", printable(message)));
}

Progress::Progress(std::uint64_t total, bool wanted)
    : total_(std::max<std::uint64_t>(total, 1)),
      enabled_(wanted && is_capable_terminal(stderr)),
      next_draw_(std::chrono::steady_clock::now() + 300ms) {}

Progress::~Progress() {
  if (drawn_) print(stderr, clear_line);
}

void Progress::show(std::string_view activity, std::uint64_t done) {
  if (!enabled_ || std::chrono::steady_clock::now() < next_draw_) return;
  next_draw_ = std::chrono::steady_clock::now() + 100ms;
  drawn_ = true;
  print(stderr, fmt::format("{}accelscope: {}, {}%", clear_line, activity,
                            std::min(done, total_) * 100 / total_));
}

}  // namespace accelscope::cli
