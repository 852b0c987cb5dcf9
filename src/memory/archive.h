#pragma once

// Values as varints, for a checkpoint. One list of fields serves to save a struct and to load it:
// `Layout::fields(archive, value)`. A list is a count and its elements, and an optional is a list.

#include <concepts>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "trace/column.h"

namespace accelscope::memory {

template <class Value>
concept ArchivedList = requires(Value& values) { values.insert(values.end(), *values.begin()); };

template <class Value>
concept ArchivedOptional = requires(Value& value) { value.has_value(); };

/// A map's keys are constant only once they are in it.
template <class List>
struct ElementOf {
  using Type = List::value_type;
};

template <class List>
  requires requires { typename List::mapped_type; }
struct ElementOf<List> {
  using Type = std::pair<typename List::key_type, typename List::mapped_type>;
};

template <class Layout>
class Saver {
 public:
  static constexpr bool loads = false;

  explicit Saver(Layout& layout) : layout_(layout) {}

  template <class... Values>
  void operator()(Values&... values) {
    (put(values), ...);
  }

  /// What a loader would refuse is never there to be saved.
  bool require(bool /*sound*/) { return true; }

  [[nodiscard]] std::string_view bytes() const { return out_.bytes(); }

 private:
  template <class Value>
  void put(Value& value) {
    if constexpr (requires { layout_.fields(*this, value); }) {
      layout_.fields(*this, value);
    } else if constexpr (std::integral<Value> || std::is_enum_v<Value>) {
      out_.varint(static_cast<std::uint64_t>(value));
    } else if constexpr (ArchivedOptional<Value>) {
      out_.varint(value ? 1 : 0);
      if (value) put(*value);
    } else if constexpr (ArchivedList<Value>) {
      out_.varint(value.size());
      for (typename ElementOf<Value>::Type element : value) put(element);
    } else {
      std::apply(*this, value);
    }
  }

  Layout& layout_;
  trace::ByteWriter out_;
};

/// After the first bad value it gives zeros and empty lists.
template <class Layout>
class Loader {
 public:
  static constexpr bool loads = true;

  Loader(Layout& layout, trace::ByteReader in) : layout_(layout), in_(in) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

  bool require(bool sound) {
    if (!sound) in_.reject();
    return sound;
  }

  [[nodiscard]] bool failed() const { return in_.failed(); }

 private:
  template <class Value>
  void get(Value& value) {
    if constexpr (requires { layout_.fields(*this, value); }) {
      layout_.fields(*this, value);
    } else if constexpr (std::integral<Value> || std::is_enum_v<Value>) {
      value = static_cast<Value>(in_.varint());
    } else if constexpr (ArchivedOptional<Value>) {
      value.reset();
      if (in_.below<bool>(2)) get(value.emplace(typename Value::value_type{}));
    } else if constexpr (ArchivedList<Value>) {
      value.clear();
      for (std::uint64_t left = in_.varint(); left != 0 && !in_.failed(); --left) {
        typename ElementOf<Value>::Type element{};
        get(element);
        value.insert(value.end(), std::move(element));
      }
    } else {
      std::apply(*this, value);
    }
  }

  Layout& layout_;
  trace::ByteReader in_;
};

}  // namespace accelscope::memory
