#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "memory/ledger.h"

namespace accelscope::formats {

/// Writes another tool's file while processes are replayed, one after the other.
class Exporter {
 public:
  Exporter() = default;
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  Exporter(Exporter&&) = delete;
  Exporter& operator=(Exporter&&) = delete;
  virtual ~Exporter() = default;

  /// Both references last until `end_process`. The events' times count from `start_unix_ns`.
  virtual void begin_process(const trace::ProcessReader& process, std::uint64_t start_unix_ns,
                             memory::Ledger& ledger) = 0;

  /// Just before the ledger applies it.
  virtual void add(const trace::Event& event) = 0;

  virtual void end_process() = 0;

  /// Makes the output appear, or reports the first error. Without this, nothing is left behind.
  virtual Result<> commit() = 0;

  /// What the user should know about the output.
  std::vector<std::string> notes;
};

struct ExportFormat {
  std::string_view name;
  Result<std::unique_ptr<Exporter>> (*open)(const Path& output);
};

std::span<const ExportFormat> export_formats();

}  // namespace accelscope::formats
