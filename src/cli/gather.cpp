#include "cli/gather.h"

#include <mutex>

#include "cli/analyse.h"
#include "cli/host.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "cli/workers.h"

namespace accelscope::cli {

void Gathered::add(const ListedInput& input, Result<report::TraceSummary> summary) {
  if (summary) {
    ++read;
    report.traces.push_back(std::move(*summary));
  } else {
    if (input.name.empty()) unreadable.push_back(summary.error());
    report.traces.push_back({.losses = {summary.error().message}});
  }
  report.traces.back().path = input.path;
}

void read_each(std::span<const std::string> paths, const memory::Options& options,
               const std::function<void(std::size_t, Result<report::TraceSummary>)>& take) {
  Workers workers(usable_cores());
  const bool several = paths.size() > 1;
  Progress progress(paths.size(), several);
  std::mutex progress_mutex;
  std::size_t done = 0;
  std::mutex importing;
  const auto read = [&](const Path& path) {
    if (auto directory = trace::Directory::open(path))
      return analyse(*directory, options, nullptr, several ? &workers : nullptr);
    // An import shows its own progress, and sorts in a large buffer.
    const std::lock_guard guard(importing);
    return Input::open(path).and_then([&](Input input) { return input.read(options, nullptr); });
  };
  workers.for_each(paths.size(), [&](std::size_t index) {
    take(index, read(paths[index]));
    const std::lock_guard guard(progress_mutex);
    progress.show("reading the traces", ++done);
  });
}

Gathered gather(std::span<const ListedInput> inputs, const memory::Options& options) {
  std::vector<std::string> paths;
  paths.reserve(inputs.size());
  for (const ListedInput& input : inputs) paths.push_back(input.path);
  std::vector<Result<report::TraceSummary>> summaries(inputs.size());
  read_each(paths, options, [&](std::size_t index, Result<report::TraceSummary> summary) {
    summaries[index] = std::move(summary);
  });
  Gathered gathered;
  for (std::size_t index = 0; index < inputs.size(); ++index)
    gathered.add(inputs[index], std::move(summaries[index]));
  return gathered;
}

}  // namespace accelscope::cli
