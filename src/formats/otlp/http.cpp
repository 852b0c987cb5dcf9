#include "formats/otlp/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>

namespace accelscope::formats::otlp {
namespace {

constexpr long connect_seconds = 10;
constexpr long request_seconds = 60;

struct Curl {
  decltype(&curl_easy_init) init = nullptr;
  decltype(&curl_easy_cleanup) cleanup = nullptr;
  decltype(&curl_easy_setopt) set = nullptr;
  decltype(&curl_easy_getinfo) get = nullptr;
  decltype(&curl_easy_perform) perform = nullptr;
  decltype(&curl_easy_strerror) describe = nullptr;
  decltype(&curl_slist_append) append = nullptr;
  decltype(&curl_slist_free_all) free_list = nullptr;
};

Result<Curl> load_curl() {
  void* library = dlopen("libcurl.so.4", RTLD_NOW);
  if (library == nullptr) library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
  };
  Curl curl;
  if (library != nullptr && find(curl.init, "curl_easy_init") &&
      find(curl.cleanup, "curl_easy_cleanup") && find(curl.set, "curl_easy_setopt") &&
      find(curl.get, "curl_easy_getinfo") && find(curl.perform, "curl_easy_perform") &&
      find(curl.describe, "curl_easy_strerror") && find(curl.append, "curl_slist_append") &&
      find(curl.free_list, "curl_slist_free_all")) {
    return curl;
  }
  return fail("sending to a URL needs libcurl.so.4, from Debian's libcurl4; a file does not");
}

std::size_t keep_start(char* bytes, std::size_t size, std::size_t count, void* into) {
  constexpr std::size_t most_bytes = 65'536;
  auto& body = *static_cast<std::string*>(into);
  body.append(bytes, std::min(size * count, most_bytes - body.size()));
  return size * count;
}

}  // namespace

struct HttpClient::Session {
  Curl curl;
  std::unique_ptr<curl_slist, decltype(Curl::free_list)> headers{nullptr, curl.free_list};
  std::array<char, CURL_ERROR_SIZE> error{};
  std::unique_ptr<CURL, decltype(Curl::cleanup)> handle{curl.init(), curl.cleanup};
};

Result<HttpClient> HttpClient::open(const std::string& url,
                                    const std::vector<std::string>& headers) {
  const auto curl = load_curl();
  if (!curl) return fail(curl.error());
  auto session = std::make_shared<Session>(*curl);
  CURL* handle = session->handle.get();
  if (handle == nullptr) return fail("libcurl could not be started");
  for (const std::string& header : headers)
    session->headers.reset(curl->append(session->headers.release(), header.c_str()));
  curl->set(handle, CURLOPT_URL, url.c_str());
  curl->set(handle, CURLOPT_HTTPHEADER, session->headers.get());
  curl->set(handle, CURLOPT_USERAGENT, "accelscope/" ACCELSCOPE_VERSION);
  curl->set(handle, CURLOPT_NOSIGNAL, 1L);
  curl->set(handle, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl->set(handle, CURLOPT_TIMEOUT, request_seconds);
  curl->set(handle, CURLOPT_ERRORBUFFER, session->error.data());
  curl->set(handle, CURLOPT_WRITEFUNCTION, keep_start);
  if (const char* authorities = std::getenv("OTEL_EXPORTER_OTLP_CERTIFICATE"))
    curl->set(handle, CURLOPT_CAINFO, authorities);
  return HttpClient(std::move(session));
}

Result<HttpClient::Response> HttpClient::post(std::string_view body) {
  const Curl& curl = session_->curl;
  CURL* handle = session_->handle.get();
  Response response;
  curl.set(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl.set(handle, CURLOPT_POSTFIELDS, body.data());
  curl.set(handle, CURLOPT_WRITEDATA, &response.body);
  session_->error[0] = '\0';
  if (const CURLcode code = curl.perform(handle); code != CURLE_OK) {
    return fail("{}", session_->error[0] != '\0' ? session_->error.data() : curl.describe(code));
  }
  curl.get(handle, CURLINFO_RESPONSE_CODE, &response.status);
  curl_off_t seconds = 0;
  curl.get(handle, CURLINFO_RETRY_AFTER, &seconds);
  response.retry_after_seconds = seconds;
  return response;
}

}  // namespace accelscope::formats::otlp
