#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "memory/ledger.h"

namespace accelscope::trace {
struct Session;
}

namespace accelscope::memory {
struct ProcessSummary;
}

namespace accelscope::serving {
struct Summary;
}

namespace accelscope::formats {

/// What the analyses made of all the inputs. It lasts until `commit` has returned.
struct Conclusions {
  struct Input {
    std::string path;
    const trace::Session* session = nullptr;
    /// In the order they were replayed, less the forks that did nothing but exec.
    std::vector<const memory::ProcessSummary*> processes;
    const serving::Summary* serving = nullptr;  ///< Null if there was nothing to analyse.
  };

  std::vector<Input> inputs;
  std::vector<const Finding*> findings;  ///< Most important first.
  std::vector<std::string> notes;
  bool complete = true;
};

/// Writes another tool's file while processes are replayed, one after the other.
class Exporter {
 public:
  Exporter() = default;
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  Exporter(Exporter&&) = delete;
  Exporter& operator=(Exporter&&) = delete;
  virtual ~Exporter() = default;

  /// Before the processes of each input. Code under `own_paths` is the user's.
  virtual void begin_input(const std::vector<std::string>& /*own_paths*/) {}

  /// Both references last until `end_process`. The events' times count from `start_unix_ns`.
  virtual void begin_process(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                             memory::Ledger& ledger) = 0;

  /// Just before the ledger applies it.
  virtual void add(const trace::Event& event) = 0;

  virtual void end_process() = 0;

  /// After the last process.
  virtual void conclude(const Conclusions& /*conclusions*/) {}

  /// Makes the output appear, or reports the first error. Without this, nothing is left behind.
  virtual Result<> commit() = 0;

  /// What the user should know about the output.
  std::vector<std::string> notes;
};

enum class Instant : std::uint8_t { peak, end };

struct ExportOptions {
  Path output;                     ///< Or a URL, for a format that takes one.
  std::optional<Instant> instant;  ///< For a format that shows one.
};

enum class Destination : std::uint8_t { file, directory, file_or_url };

struct ExportFormat {
  std::string_view name;
  Destination destination = Destination::file;
  Result<std::unique_ptr<Exporter>> (*open)(const ExportOptions& options) = nullptr;
  bool shows_instant = false;
};

std::span<const ExportFormat> export_formats();

/// Whether it starts with a scheme, such as `http://`.
bool is_url(std::string_view output);

}  // namespace accelscope::formats
