#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace accelscope::formats::otlp {

/// Posts to one URL, and follows no redirect. It loads the system's libcurl when it is made, so
/// that the command needs that only for this, and trusts the certificates that the system does.
class HttpClient {
 public:
  struct Response {
    long status = 0;
    std::string body;  ///< Its start, if it is long.
    std::int64_t retry_after_seconds = 0;
  };

  /// Each header is "Name: value".
  static Result<HttpClient> open(const std::string& url, const std::vector<std::string>& headers);

  /// Fails only if there was no answer.
  Result<Response> post(std::string_view body);

 private:
  struct Session;

  explicit HttpClient(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  std::shared_ptr<Session> session_;
};

}  // namespace accelscope::formats::otlp
