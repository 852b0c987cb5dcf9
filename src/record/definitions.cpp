#include "record/definitions.h"

#include "trace/checksum.h"

namespace accelscope::record {
namespace {

using trace::Definition;

// The top bits of a frame's key say what kind it is.
constexpr std::uint64_t native_key = std::uint64_t{1} << 63U;
constexpr std::uint64_t operator_key = std::uint64_t{1} << 62U;
constexpr std::uint64_t python_key = std::uint64_t{1} << 61U;
constexpr std::uint64_t label_key = std::uint64_t{1} << 60U;
constexpr std::uint64_t context_key = std::uint64_t{1} << 59U;

/// 95 bits of hash stand for a text, so that the text itself need not be kept.
std::pair<std::uint64_t, std::uint32_t> fingerprint(std::string_view text, std::uint64_t seed = 0) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(text.data(), text.size(), seed);
  return {hash.low64 | 1U, static_cast<std::uint32_t>(hash.high64)};
}

}  // namespace

template <class Map, class... Fields>
std::uint32_t Definitions::intern(Map& map, std::uint32_t& count, std::uint64_t key,
                                  std::uint32_t tag, const Fields&... fields) {
  std::uint32_t known = 0;
  if (map.find(key, tag, known)) return known;
  const std::lock_guard guard(lock_);
  if (map.find(key, tag, known)) return known;
  if (!append(fields...)) return 0;
  map.insert(key, tag, ++count);
  return count;
}

StringId Definitions::string(std::string_view text) {
  if (text.empty()) return StringId::none;
  const auto [key, tag] = fingerprint(text);
  return StringId{intern(strings_, string_count_, key, tag, Definition::string, text)};
}

StringId Definitions::passing_string(std::string_view text) {
  if (text.empty()) return StringId::none;
  const auto [key, tag] = fingerprint(text);
  std::uint32_t id = 0;
  if (passing_strings_.find(key, tag + passing_chunk_.load(std::memory_order_relaxed), id))
    return StringId{id};
  const std::lock_guard guard(lock_);
  id = trace::passing_bit | ++passing_count_;
  if (!append_passing(Definition::passing_string, id, text)) return StringId::none;
  passing_strings_.insert(key, tag + passing_chunk_.load(std::memory_order_relaxed), id);
  return StringId{id};
}

std::uint32_t Definitions::module(std::string_view path, std::string_view build_id) {
  const auto [key, tag] = fingerprint(path, fingerprint(build_id).first);
  return intern(modules_, module_count_, key, tag, Definition::module, path, build_id);
}

FrameId Definitions::python_frame(StringId file, StringId function, std::uint32_t line) {
  const std::uint64_t key = python_key | std::uint64_t{row(file)} << 32U | row(function);
  return FrameId{
      intern(frames_, frame_count_, key, line, Definition::python_frame, file, function, line)};
}

FrameId Definitions::native_frame(std::uint32_t module, std::uint64_t offset) {
  return FrameId{intern(frames_, frame_count_, native_key | offset, module,
                        Definition::native_frame, module, offset)};
}

FrameId Definitions::operator_frame(std::string_view name) {
  const auto [hash, tag] = fingerprint(name);
  const std::uint64_t key = operator_key | hash >> 8U;
  if (std::uint32_t known = 0; frames_.find(key, tag, known)) return FrameId{known};
  return FrameId{intern(frames_, frame_count_, key, tag, Definition::operator_frame, string(name))};
}

FrameId Definitions::label_frame(const char* owner, const char* space, const char* pages) {
  // The recorder is far smaller than the 28 bits that are kept of each address.
  const auto low_bits = [](const char* text) { return address_of(text) & 0xfff'ffffU; };
  const std::uint64_t key = label_key | low_bits(owner) << 28U | low_bits(space);
  const auto tag = static_cast<std::uint32_t>(low_bits(pages));
  if (std::uint32_t known = 0; frames_.find(key, tag, known)) return FrameId{known};
  return FrameId{intern(frames_, frame_count_, key, tag, Definition::label_frame, string(owner),
                        string(space), string(pages))};
}

FrameId Definitions::context_frame(trace::FrameKind kind, std::string_view name,
                                   std::uint64_t offset) {
  const StringId text = string(name);
  const std::uint64_t key =
      context_key | std::uint64_t{static_cast<std::uint8_t>(kind)} << 56U | offset;
  return FrameId{
      intern(frames_, frame_count_, key, row(text), Definition::context_frame, kind, text, offset)};
}

StackId Definitions::on_top_of(StackId stack, FrameId frame) {
  // Even, where the hash of a whole stack is odd.
  const std::uint64_t key = (std::uint64_t{row(stack)} + 1) * 2;
  return frame == FrameId::none ? stack : this->stack(key, stack, frame);
}

StackId Definitions::stack(std::uint64_t hash, StackId parent, FrameId frame) {
  return StackId{intern(stacks_, stack_count_, hash, row(frame), Definition::stack, parent, frame)};
}

void Definitions::write_encoded(std::string_view record) {
  const std::lock_guard guard(lock_);
  if (make_room(record.size())) writer_.commit(std::ranges::copy(record, writer_.cursor()).out);
}

}  // namespace accelscope::record
