#include "serving/lexicon.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "serving/summary.h"

namespace accelscope::serving {
namespace {

std::optional<double> number_of(const trace::Attribute* attribute) {
  if (attribute == nullptr) return std::nullopt;
  if (const auto* integer = std::get_if<std::int64_t>(&attribute->value))
    return static_cast<double>(*integer);
  const auto* real = std::get_if<double>(&attribute->value);
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

/// Small enough that sums and differences of a few cannot overflow.
Count count_from(std::optional<double> number) {
  if (!number || *number < 0 || *number > 1e9) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

}  // namespace

Word Lexicon::word(StringId id) {
  if (row(id) >= catalog_.strings.size()) return Word::unknown;
  Word& word = grown_at(words_, row(id));
  if (word == Word::unresolved) word = word_of(catalog_.text(id));
  return word;
}

Text Lexicon::text(StringId id) {
  if (row(id) >= catalog_.strings.size()) return 0;
  Text& text = grown_at(rows_, row(id));
  if (text == 0 && !catalog_.text(id).empty()) text = intern(catalog_.text(id));
  return text;
}

Text& Lexicon::slot_of(std::string_view text) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>()(text) & mask;
  while (slots_[slot] != 0 && texts_.at(slots_[slot]) != text) slot = (slot + 1) & mask;
  return slots_[slot];
}

Text Lexicon::intern(std::string_view text) {
  if (2 * texts_.ends.size() > slots_.size()) {
    slots_.assign(std::max<std::size_t>(2 * slots_.size(), 64), 0);
    for (Text each = 1; each < texts_.ends.size(); ++each) slot_of(texts_.at(each)) = each;
  }
  Text& slot = slot_of(text);
  if (slot == 0) {
    slot = static_cast<Text>(texts_.ends.size());
    texts_.bytes += text;
    texts_.ends.push_back(texts_.bytes.size());
  }
  return slot;
}

void Reading::load(const trace::Point& point) {
  word = lexicon_.word(point.name);
  attributes_ = point.attributes;
  keys_.clear();
  for (const trace::Attribute& each : attributes_) keys_.push_back(lexicon_.word(each.key));
  request_strings = point.requests;
  requests.clear();
  for (const StringId id : point.requests) requests.push_back(lexicon_.text(id));
  const auto earlier =
      static_cast<Time>(std::clamp(number(Word::earlier).value_or(0), 0.0, 0x1p63));
  time = {point.begin - std::min(earlier, point.begin), point.end - std::min(earlier, point.begin)};
}

/// What a span was given at its end overrides what it began with.
const trace::Attribute* Reading::find(Word key) const {
  for (std::size_t index = keys_.size(); index-- != 0;) {
    if (keys_[index] == key) return &attributes_[index];
  }
  return nullptr;
}

std::optional<double> Reading::number(Word key) const { return number_of(find(key)); }

Count Reading::count(Word key) const { return count_from(number(key)); }

std::string_view Reading::spelling(Word key) const {
  const trace::Attribute* attribute = find(key);
  const auto* id = attribute != nullptr ? std::get_if<StringId>(&attribute->value) : nullptr;
  return id != nullptr ? lexicon_.spelling(*id) : "";
}

Text Reading::text(Word key) const {
  const trace::Attribute* attribute = find(key);
  const auto* id = attribute != nullptr ? std::get_if<StringId>(&attribute->value) : nullptr;
  return id != nullptr ? lexicon_.text(*id) : 0;
}

BatchType Reading::batch_type() const {
  const auto is_it = [given = spelling(Word::batch_type)](std::string_view name) {
    return std::ranges::equal(name, given, {}, {},
                              [](unsigned char letter) { return std::tolower(letter); });
  };
  const auto* found = std::ranges::find_if(batch_type_names, is_it);
  return static_cast<BatchType>(found == batch_type_names.end() ? 0
                                                                : found - batch_type_names.begin());
}

std::span<const std::uint32_t> Reading::list(Word key) const {
  list_.clear();
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    if (keys_[index] == key)
      list_.push_back(count_from(number_of(&attributes_[index])).value_or(0));
  }
  if (list_.size() != requests.size()) list_.clear();
  return list_;
}

void Reading::update(Tokens& tokens) const {
  if (const Count input = count(Word::input_tokens)) tokens.input = input;
  if (const Count input = count(Word::prompt_tokens)) tokens.input = input;
  if (const Count output = count(Word::output_tokens)) tokens.output = output;
  if (const Count cached = count(Word::cached_tokens)) tokens.cached = cached;
}

}  // namespace accelscope::serving
