#include "cli/replay.h"
#include "cli/source.h"
#include "formats/pytorch/snapshot_reader.h"

namespace accelscope::cli {
namespace {

namespace pytorch = formats::pytorch;

class SnapshotSource final : public Source {
 public:
  explicit SnapshotSource(Path path) : path_(std::move(path)) {}

  Result<report::TraceSummary> read(const memory::Options& options,
                                    formats::Exporter* exporter) override {
    auto snapshot = pytorch::read_snapshot(path_);
    if (!snapshot) return fail(snapshot.error());
    if (snapshot->devices.empty()) {
      return fail(
          "{} is a PyTorch memory snapshot with no segments and no history: it was taken "
          "before the first tensor on a device",
          path_.string());
    }
    pytorch::SnapshotReader reader(std::move(*snapshot), path_.filename().string());
    // No option of ours could have recorded more, so the report must not suggest one.
    report::TraceSummary summary{
        .path = path_,
        .session = {.start_unix_ns = reader.start_unix_ns(), .host = trace::HostMode::all}};
    Replay replay(reader, options, reader.start_unix_ns(), exporter);
    for (auto events = reader.next(); !events.empty(); events = reader.next()) replay.apply(events);
    std::vector<ProcessResult> results;
    results.emplace_back(replay.conclude(summary.session)).summary.is_command = true;
    join(std::move(results), summary);
    return summary;
  }

  [[nodiscard]] std::vector<Path> files() const override { return {path_}; }

 private:
  Path path_;
};

}  // namespace

OpenedSource open_pytorch_snapshot(const Path& path) {
  if (!pytorch::is_pickle(path)) return nullptr;
  return std::make_unique<SnapshotSource>(path);
}

}  // namespace accelscope::cli
