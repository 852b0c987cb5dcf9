#include "formats/encoding.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/text.h"

namespace accelscope::formats {

Decoder::Decoder(const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) != -1) state_.reset(opened);
}

std::size_t Decoder::decode(std::string_view bytes, std::string& into) {
  if (!state_) return 0;
  std::size_t in_left = bytes.size();
  std::size_t out_left = 2 * bytes.size();
  into.resize(into.size() + out_left);
  char* in = const_cast<char*>(bytes.data());
  char* out = into.data() + into.size() - out_left;
  iconv(state_.get(), &in, &in_left, &out, &out_left);
  into.resize(into.size() - out_left);
  return bytes.size() - in_left;
}

void decode_if_gbk(std::span<std::string* const> strings) {
  std::vector<std::string*> wide;
  std::size_t invalid = 0;
  for (std::string* text : strings) {
    if (std::ranges::all_of(*text, [](unsigned char byte) { return byte < 0x80; })) continue;
    wide.push_back(text);
    if (valid_utf8(*text) != *text) ++invalid;
  }
  if (invalid == 0 || 2 * invalid < wide.size()) return;
  Decoder decoder("GB18030");
  for (std::string* text : wide) {
    std::string decoded;
    if (decoder.decode(*text, decoded) == text->size()) *text = std::move(decoded);
  }
}

}  // namespace accelscope::formats
