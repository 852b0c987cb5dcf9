#pragma once

#include <optional>
#include <span>
#include <vector>

#include "serving/observations.h"
#include "serving/vocabulary.h"
#include "trace/catalog.h"
#include "trace/points.h"

namespace accelscope::serving {

/// Turns a catalog's strings into words, and into rows of `Texts`, where each text has only one.
class Lexicon {
 public:
  Lexicon(const trace::Catalog& catalog, Texts& texts) : catalog_(catalog), texts_(texts) {}

  Word word(StringId id);
  Text text(StringId id);
  [[nodiscard]] std::string_view spelling(StringId id) const { return catalog_.text(id); }

 private:
  Text intern(std::string_view text);
  Text& slot_of(std::string_view text);

  const trace::Catalog& catalog_;
  Texts& texts_;
  std::vector<Word> words_;
  std::vector<Text> rows_;
  /// An open hash table of the rows. It takes a tenth of the memory of a map from texts.
  std::vector<Text> slots_;
};

/// A point, in the vocabulary's terms. An attribute of the wrong type counts as absent.
class Reading {
 public:
  explicit Reading(Lexicon& lexicon) : lexicon_(lexicon) {}

  void load(const trace::Point& point);

  [[nodiscard]] std::optional<double> number(Word key) const;
  [[nodiscard]] Count count(Word key) const;
  [[nodiscard]] bool flag(Word key) const { return number(key).value_or(0) != 0; }
  [[nodiscard]] std::string_view spelling(Word key) const;
  [[nodiscard]] Text text(Word key) const;
  [[nodiscard]] BatchType batch_type() const;

  /// One for each request, or none. It lasts until the next call.
  [[nodiscard]] std::span<const std::uint32_t> list(Word key) const;

  /// Takes over the token counts that the point has.
  void update(Tokens& tokens) const;

  Word word{};
  Interval time;
  std::vector<Text> requests;
  std::span<const StringId> request_strings;

 private:
  [[nodiscard]] const trace::Attribute* find(Word key) const;

  Lexicon& lexicon_;
  std::span<const trace::Attribute> attributes_;
  std::vector<Word> keys_;
  mutable std::vector<std::uint32_t> list_;
};

/// The element for `index`, which is made if the vector is too short.
template <class Element>
Element& grown_at(std::vector<Element>& elements, std::size_t index) {
  if (index >= elements.size()) elements.resize(index + 1);
  return elements[index];
}

}  // namespace accelscope::serving
