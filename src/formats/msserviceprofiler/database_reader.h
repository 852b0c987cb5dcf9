#pragma once

#include "formats/catalog_builder.h"
#include "formats/msserviceprofiler/translator.h"
#include "trace/process.h"

namespace accelscope::formats::msserviceprofiler {

/// One database as the events that our own hooks would have written.
class DatabaseReader final : public trace::ProcessReader {
 public:
  /// `survey` must outlive it. The events' times count from `start_unix_ns`.
  DatabaseReader(const Survey& survey, RawDatabase database, std::uint64_t start_unix_ns);

  std::span<const trace::Event> next() override;
  [[nodiscard]] std::uint64_t bytes_read() const override { return bytes_read_; }

 private:
  void add(const Row& row);
  void write(const Mark& mark);
  void finish();

  const Survey& survey_;
  RawDatabase database_;
  std::uint64_t start_;
  std::unique_ptr<Translator> translator_;
  CatalogBuilder builder_{catalog};
  std::vector<trace::Event> events_;
  bool is_finished_ = false;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t rows_read_ = 0;
  std::uint64_t unusable_ = 0;
  std::uint64_t unreadable_ = 0;
  std::uint64_t without_begin_ = 0;
};

}  // namespace accelscope::formats::msserviceprofiler
