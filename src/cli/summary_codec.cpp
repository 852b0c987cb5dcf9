#include "cli/summary_codec.h"

#include <boost/pfr/core.hpp>

#include <bit>
#include <ranges>
#include <set>
#include <typeindex>
#include <variant>

#include "check/summary.h"
#include "memory/account.h"
#include "memory/history.h"
#include "serving/summary.h"
#include "trace/checksum.h"
#include "trace/column.h"

namespace accelscope::cli {
namespace {

using trace::ByteReader;
using trace::ByteWriter;

constexpr std::size_t max_decoded_bytes = std::size_t{16} << 30U;

template <class Type, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class Type>
concept Number = std::is_arithmetic_v<Type> || std::is_enum_v<Type>;
template <class Type>
concept Nullable = is_a<Type, std::optional> || is_a<Type, std::shared_ptr>;
template <class Type>
concept Container = requires(Type& values) { values.insert(values.end(), *values.begin()); };

template <Nullable Type>
using Pointee = std::remove_cvref_t<decltype(*std::declval<Type>())>;

/// A map's keys are constant only once they are in it.
template <Container Type>
auto blank_element() {
  if constexpr (requires { typename Type::mapped_type; }) {
    return std::pair<typename Type::key_type, typename Type::mapped_type>();
  } else {
    return typename Type::value_type();
  }
}

/// Of a struct, a pair, a tuple or an array.
template <class Value, class Visitor>
void for_each_field(Value& value, Visitor visit) {
  if constexpr (requires { std::tuple_size<std::remove_const_t<Value>>::value; }) {
    std::apply([&](auto&... fields) { (visit(fields), ...); }, value);
  } else if constexpr (!std::is_empty_v<Value>) {
    static_assert(std::is_aggregate_v<Value>, "what travels between nodes must be an aggregate");
    boost::pfr::for_each_field(value, [&](auto& field) { visit(field); });
  }
}

template <Number Value>
std::uint64_t bits_of(Value value) {
  if constexpr (std::is_floating_point_v<Value>) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

template <class Value>
void put(ByteWriter& out, const Value& value) {
  if constexpr (Number<Value>) {
    out.varint(bits_of(value));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    out.text(value);
  } else if constexpr (Nullable<Value>) {
    out.varint(value ? 1 : 0);
    if (value) put(out, *value);
  } else if constexpr (is_a<Value, std::variant>) {
    out.varint(value.index());
    std::visit([&](const auto& held) { put(out, held); }, value);
  } else if constexpr (Container<Value>) {
    out.varint(value.size());
    for (const typename Value::value_type& element : value) put(out, element);
  } else {
    for_each_field(value, [&](const auto& field) { put(out, field); });
  }
}

template <class Value>
void get(ByteReader& in, Value& value);

template <class... Choices>
void get_variant(ByteReader& in, std::variant<Choices...>& value) {
  const auto chosen = in.below<std::size_t>(sizeof...(Choices));
  std::size_t index = 0;
  ((index++ == chosen ? cli::get(in, value.template emplace<Choices>()) : void()), ...);
}

template <Container Value>
void get_container(ByteReader& in, Value& values) {
  values.clear();
  for (std::uint64_t left = in.varint(); left != 0 && !in.failed(); --left) {
    auto element = blank_element<Value>();
    cli::get(in, element);
    values.insert(values.end(), std::move(element));
  }
  if constexpr (is_a<Value, std::vector>) values.shrink_to_fit();
}

template <class Value>
void get(ByteReader& in, Value& value) {
  if constexpr (std::is_floating_point_v<Value>) {
    value = static_cast<Value>(std::bit_cast<double>(in.varint()));
  } else if constexpr (Number<Value>) {
    value = static_cast<Value>(in.varint());
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = in.text();
  } else if constexpr (is_a<Value, std::optional>) {
    value.reset();
    if (in.varint() != 0) cli::get(in, value.emplace(Pointee<Value>{}));
  } else if constexpr (is_a<Value, std::shared_ptr>) {
    auto pointee = in.varint() != 0 ? std::make_shared<Pointee<Value>>() : nullptr;
    if (pointee) cli::get(in, *pointee);
    value = std::move(pointee);
  } else if constexpr (is_a<Value, std::variant>) {
    get_variant(in, value);
  } else if constexpr (Container<Value>) {
    get_container(in, value);
  } else {
    for_each_field(value, [&](auto& field) { cli::get(in, field); });
  }
}

/// Spells out a type and all that it is made of.
struct Layout {
  std::string text;
  std::set<std::type_index> seen;

  template <class Value>
  void add(const Value& value) {
    text += typeid(Value).name();
    if (!seen.insert(typeid(Value)).second) return;
    if constexpr (Nullable<Value>) {
      add(Pointee<Value>{});
    } else if constexpr (is_a<Value, std::variant>) {
      [&]<class... Choices>(const std::variant<Choices...>&) { (add(Choices{}), ...); }(value);
    } else if constexpr (Container<Value>) {
      add(blank_element<Value>());
    } else if constexpr (!Number<Value>) {
      for_each_field(value, [&](const auto& field) { add(field); });
    }
    text += ';';
  }
};

std::uint64_t checksum_of(std::string_view bytes) {
  return trace::checksum(bytes.data(), bytes.size());
}

const std::string& this_build() {
  static const std::string name = [] {
    Layout layout;
    layout.add(memory::Options{});
    layout.add(report::TraceSummary{});
    for (const std::string_view kind : finding_kind_names) layout.text += kind;
    return fmt::format("{} ({:016x})", ACCELSCOPE_VERSION, checksum_of(layout.text));
  }();
  return name;
}

// Whatever else changes, the build's name must stay first.
template <class Value>
std::string seal(const Value& value) {
  ByteWriter fields;
  put(fields, value);
  ByteWriter out;
  out.text(this_build());
  out.varint(checksum_of(fields.bytes()));
  trace::ColumnCompressor().put(out, fields.bytes(), trace::Effort::quick);
  return std::string(out.bytes());
}

template <class Value>
Result<Value> unseal(std::string_view bytes) {
  ByteReader in(bytes);
  const std::string_view build = in.text();
  if (!in.failed() && build != this_build()) {
    return fail("accelscope {} cannot work with accelscope {}; install the same on every node",
                this_build(), build);
  }
  const std::uint64_t checksum = in.varint();
  std::string storage;
  ByteReader fields = trace::ColumnDecompressor().get(in, storage, max_decoded_bytes);
  Value value;
  const bool sound = !in.failed() && in.done() && checksum_of(storage) == checksum;
  if (sound) cli::get(fields, value);
  if (!sound || fields.failed() || !fields.done())
    return fail("a message between nodes is damaged");
  return value;
}

}  // namespace

std::string encode(const memory::Options& options) { return seal(options); }

Result<memory::Options> decode_options(std::string_view bytes) {
  return unseal<memory::Options>(bytes);
}

std::string encode(const report::TraceSummary& summary) { return seal(summary); }

Result<report::TraceSummary> decode_summary(std::string_view bytes) {
  return unseal<report::TraceSummary>(bytes);
}

}  // namespace accelscope::cli
