#pragma once

#include "formats/pytorch/snapshot.h"
#include "trace/process.h"

namespace accelscope::formats::pytorch {

/// A snapshot as the events of a process that is still running.
class SnapshotReader final : public trace::ProcessReader {
 public:
  SnapshotReader(Snapshot snapshot, std::string name);

  std::span<const trace::Event> next() override;
  [[nodiscard]] std::uint64_t bytes_read() const override { return 0; }

  /// 0 if the snapshot has no times.
  [[nodiscard]] std::uint64_t start_unix_ns() const { return start_unix_ns_; }

 private:
  void add_device(std::int32_t number, const Device& device, bool has_history);
  void add_annotations(const std::vector<Annotation>& annotations);

  std::uint64_t start_unix_ns_ = 0;
  std::vector<trace::Event> events_;
  std::size_t given_ = 0;
};

}  // namespace accelscope::formats::pytorch
