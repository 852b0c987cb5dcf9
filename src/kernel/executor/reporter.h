#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "check/sink.h"

namespace accelscope::kernel {

/// Where the executor's results go: into the trace under `check`, and else to stderr. The ledger
/// gets its events under `run` too.
class Reporter {
 public:
  /// Looks for the recorder and the checkers in this process.
  Reporter();

  [[nodiscard]] check::Sink& sink() const { return *sink_; }

  /// That of the program's call into this library.
  [[nodiscard]] StackId caller() const;

  void record(trace::EventKind kind, std::string_view pool, StackId stack, Address address = 0,
              std::uint64_t bytes = 0) const;

  void report(const check::Fault& fault);
  void note(std::string_view text);

 private:
  void print_once(const std::string& cause, const std::string& text);

  const check::Journal* journal_ = nullptr;
  std::unique_ptr<check::Sink> own_sink_;
  check::Sink* sink_ = nullptr;
  std::mutex mutex_;
  std::set<std::string> printed_;
};

}  // namespace accelscope::kernel
