#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/otlp/receiver.h"
#include "formats/spool.h"
#include "formats/timeline/sink.h"

namespace accelscope::formats::otlp {

/// An encoded Resource.
std::string encode_resource(std::span<const Field> attributes);

/// The fields of a Span other than its ids and times.
std::string encode_span(std::string_view name, std::span<const Field> attributes);

/// Makes a trace of each group of sorted records, under a root span that covers it. A record's
/// payload is from `encode_span`, and its owner is an index into the resources.
class Batcher {
 public:
  /// `encode_root` is given a group's name.
  Batcher(const std::vector<std::string>& resources, Receiver& receiver,
          std::function<std::string(std::string_view)> encode_root)
      : resources_(resources), receiver_(receiver), encode_root_(std::move(encode_root)) {}

  Result<> add(const Spool::Record& record);
  Result<> finish();

 private:
  struct Trace {
    std::string group;
    std::array<std::uint64_t, 2> id{};
    std::uint64_t owner = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t spans = 0;
  };

  void end_trace();
  void append(const Spool::Record& record, std::uint64_t number);
  Result<> send();

  const std::vector<std::string>& resources_;
  Receiver& receiver_;
  std::function<std::string(std::string_view)> encode_root_;
  std::optional<Trace> trace_;
  std::map<std::uint64_t, std::string> spans_by_owner_;
  std::uint64_t held_spans_ = 0;
  std::size_t held_bytes_ = 0;
};

}  // namespace accelscope::formats::otlp
