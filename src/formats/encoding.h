#pragma once

#include <iconv.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace accelscope::formats {

/// Turns text of one encoding into UTF-8.
class Decoder {
 public:
  explicit Decoder(const char* encoding);

  /// Appends as much of `bytes` as is valid, and returns how many bytes that was.
  std::size_t decode(std::string_view bytes, std::string& into);

 private:
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> state_{nullptr, iconv_close};
};

/// Converts the strings of one file from GBK, if that is what it was saved in. They are judged
/// together because a short GBK string can be valid UTF-8 too.
void decode_if_gbk(std::span<std::string* const> strings);

}  // namespace accelscope::formats
