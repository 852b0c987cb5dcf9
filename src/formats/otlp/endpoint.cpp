#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <charconv>
#include <thread>

#include "base/text.h"
#include "formats/otlp/http.h"
#include "formats/otlp/receiver.h"

namespace accelscope::formats::otlp {
namespace {

using protozero::pbf_wire_type;

struct Url {
  std::string scheme;
  std::string credentials;  ///< With their `@`.
  std::string host;
  std::string path;
  std::string query;

  /// Without the parts that may be secret.
  [[nodiscard]] std::string shown() const { return scheme + host + path; }
};

Url split_url(std::string_view text) {
  const auto take = [&](std::size_t length) {
    std::string part(text.substr(0, length));
    text.remove_prefix(part.size());
    return part;
  };
  Url url{.scheme = take(text.find("://") + 3)};
  const std::size_t at = text.substr(0, text.find_first_of("/?#")).rfind('@');
  if (at != std::string_view::npos) url.credentials = take(at + 1);
  url.host = take(text.find_first_of("/?#"));
  url.path = take(text.find_first_of("?#"));
  url.query = text;
  if (url.path.size() <= 1) url.path = "/v1/traces";
  return url;
}

std::string decode(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  std::string decoded;
  while (!text.empty()) {
    unsigned byte = 0;
    const bool escaped = text.size() >= 3 && text[0] == '%' &&
                         std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr == &text[2] + 1;
    decoded += escaped ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escaped ? 3 : 1);
  }
  return decoded;
}

/// Ours, and those that OpenTelemetry's own exporters would take from the environment.
Result<std::vector<std::string>> read_headers() {
  std::vector<std::string> headers{"Content-Type: application/x-protobuf", "Expect:"};
  const char* variable = "OTEL_EXPORTER_OTLP_TRACES_HEADERS";
  if (std::getenv(variable) == nullptr) variable = "OTEL_EXPORTER_OTLP_HEADERS";
  const char* setting = std::getenv(variable);
  for (std::string_view rest = setting != nullptr ? setting : ""; !rest.empty();) {
    const std::string_view pair = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), pair.size() + 1));
    const std::size_t equals = pair.find('=');
    const std::string header =
        decode(pair.substr(0, equals)) + ": " + decode(pair.substr(equals + 1));
    if (equals == std::string_view::npos || header.starts_with(':') || printable(header) != header)
      return fail("{} is not a list of NAME=VALUE, separated by commas", variable);
    headers.push_back(header);
  }
  return headers;
}

struct Refusal {
  std::uint64_t spans = 0;
  std::string reason;
};

/// A Status has its message in field 2, like the partial success that field 1 of a response holds.
Refusal read_refusal(protozero::pbf_reader message) {
  Refusal refusal;
  while (message.next()) {
    if (message.tag() == 1 && message.wire_type() == pbf_wire_type::varint) {
      refusal.spans = message.get_uint64();
    } else if (message.tag() == 2 && message.wire_type() == pbf_wire_type::length_delimited) {
      refusal.reason = message.get_string();
    } else {
      message.skip();
    }
  }
  return refusal;
}

Result<> judge(const HttpClient::Response& response) {
  constexpr std::size_t longest_reason = 200;
  const bool accepted = response.status / 100 == 2;
  Refusal refusal;
  try {
    protozero::pbf_reader message(response.body);
    if (!accepted) {
      refusal = read_refusal(message);
    } else if (message.next(1, pbf_wire_type::length_delimited)) {
      refusal = read_refusal(message.get_message());
    }
  } catch (const protozero::exception&) {
    // A proxy answers in text. A web interface answers every request with its page.
    if (accepted && response.body.starts_with('<'))
      return fail("it answered with a web page, so it is not a collector's OTLP port");
    refusal = {.reason = response.body};
  }
  if (accepted && refusal.spans == 0) return {};
  return fail("{}{}{}",
              accepted ? "it rejected " + count_of(refusal.spans, "span")
                       : fmt::format("HTTP status {}", response.status),
              refusal.reason.empty() ? "" : ": ",
              shorten(printable(refusal.reason), longest_reason));
}

bool asks_to_retry(long status) { return status == 429 || (status >= 502 && status <= 504); }

class Endpoint final : public Receiver {
 public:
  Endpoint(HttpClient client, std::string name)
      : client_(std::move(client)), name_(std::move(name)) {}

  Result<> send(std::string_view batch, std::uint64_t spans) override {
    constexpr int retries = 4;
    constexpr std::int64_t longest_wait_ms = 30'000;
    auto response = client_.post(batch);
    for (int retry = 0; retry < retries && response && asks_to_retry(response->status); ++retry) {
      const std::int64_t asked = std::min(response->retry_after_seconds, longest_wait_ms / 1000);
      std::this_thread::sleep_for(
          std::chrono::milliseconds(std::max<std::int64_t>(asked * 1000, 250 << retry)));
      response = client_.post(batch);
    }
    if (const auto judged = response.and_then(judge); !judged) {
      return fail("cannot send to {}: {}{}", name_, judged.error().message,
                  sent_ == 0 ? "" : fmt::format("; it had taken {}", count_of(sent_, "span")));
    }
    sent_ += spans;
    return {};
  }

  Result<> commit() override { return {}; }

 private:
  HttpClient client_;
  std::string name_;
  std::uint64_t sent_ = 0;
};

}  // namespace

Result<std::unique_ptr<Receiver>> open_endpoint(const std::string& url) {
  const Url parts = split_url(url);
  if ((parts.scheme != "http://" && parts.scheme != "https://") || parts.host.empty()) {
    return fail("cannot send to {}: name a collector's HTTP port, as in http://HOST:4318",
                parts.scheme + parts.host);
  }
  const auto headers = read_headers();
  if (!headers) return fail(headers.error());
  auto client = HttpClient::open(
      parts.scheme + parts.credentials + parts.host + parts.path + parts.query, *headers);
  if (!client) return fail(client.error());
  return std::make_unique<Endpoint>(std::move(*client), parts.shown());
}

}  // namespace accelscope::formats::otlp
