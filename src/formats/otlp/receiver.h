#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace accelscope::formats::otlp {

/// Where batches of spans go. Each is an encoded ExportTraceServiceRequest.
class Receiver {
 public:
  Receiver() = default;
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  Receiver(Receiver&&) = delete;
  Receiver& operator=(Receiver&&) = delete;
  virtual ~Receiver() = default;

  virtual Result<> send(std::string_view batch, std::uint64_t spans) = 0;
  virtual Result<> commit() = 0;
};

/// A collector that speaks OTLP over HTTP. Nothing is sent before the first batch.
Result<std::unique_ptr<Receiver>> open_endpoint(const std::string& url);

}  // namespace accelscope::formats::otlp
