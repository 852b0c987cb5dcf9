#include <nlohmann/json.hpp>

#include <algorithm>

#include "formats/msserviceprofiler/mark.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

using Json = nlohmann::json;

constexpr int span_type = 2;
constexpr int link_type = 3;
/// Each element of a list gets a copy of its key.
constexpr std::size_t longest_key = 256;

Json parse(std::string_view text) {
  if (text.empty()) return Json::object();
  Json object = Json::parse(text, nullptr, false);
  if (object.is_object()) return object;
  // The older C++ API writes ^ for each quote, no braces, and a comma after the last value.
  std::string mended(text);
  std::ranges::replace(mended, '^', '"');
  if (mended.ends_with(',')) mended.pop_back();
  return Json::parse(mended.starts_with('{') ? mended : "{" + mended + "}", nullptr, false);
}

std::optional<Value> value_of(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  if (json.is_boolean()) return std::int64_t{json.get<bool>() ? 1 : 0};
  if (json.is_number_unsigned() && json.get<std::uint64_t>() > INT64_MAX) return json.get<double>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  return std::nullopt;
}

void add_id(const Json& id, Mark& mark) {
  if (id.is_number_unsigned()) {
    mark.requests.push_back(std::to_string(id.get<std::uint64_t>()));
  } else if (id.is_number_integer()) {
    mark.requests.push_back(std::to_string(id.get<std::int64_t>()));
  } else if (id.is_string() && !id.get_ref<const std::string&>().empty()) {
    mark.requests.push_back(id.get<std::string>());
  }
}

void add_detail(std::string_view key, const Json& json, Mark& mark) {
  constexpr std::string_view scope = "scope#";
  const bool is_gauge = key.ends_with('=');
  if (is_gauge) key.remove_suffix(1);
  if (key.starts_with(scope) && key != scope) key.remove_prefix(scope.size());
  const auto add = [&](const Json& one) {
    if (auto value = value_of(one))
      mark.details.push_back(
          {std::string(key.substr(0, longest_key)), std::move(*value), is_gauge});
  };
  if (!json.is_array()) return add(json);
  std::ranges::for_each(json, add);
}

/// A batch lists objects, which say what each request does in it.
void add_request(const Json& request, Mark& mark) {
  if (!request.is_object()) return add_id(request, mark);
  for (const auto& [key, value] : request.items()) {
    if (key == "rid") {
      add_id(value, mark);
    } else {
      add_detail("rid." + key, value, mark);
    }
  }
}

void add_members(const Json& object, Mark& mark) {
  const auto type = object.find("type");
  const int number = type != object.end() && type->is_number_integer() ? type->get<int>() : 0;
  if (number == span_type) mark.kind = Mark::Kind::span;
  // The C++ API gives its instants this type too.
  if (number == link_type && object.contains("from") && object.contains("to")) {
    add_id(object["from"], mark);
    add_id(object["to"], mark);
    if (mark.requests.size() == 2) mark.kind = Mark::Kind::link;
    return;
  }
  for (const auto& [key, value] : object.items()) {
    if (key == "rid" && value.is_array()) {
      for (const Json& request : value) add_request(request, mark);
    } else if (key == "rid") {
      add_request(value, mark);
    } else if (key != "type") {
      add_detail(key, value, mark);
    }
  }
}

std::optional<std::string> take_text(Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_string()) return std::nullopt;
  std::string text = found->get<std::string>();
  object.erase(found);
  return text;
}

}  // namespace

bool read_message(std::string_view message, Mark& mark) {
  Json object = parse(message);
  if (!object.is_object()) return false;
  if (mark.name.empty()) {
    mark.name = take_text(object, "name").value_or("");
    mark.domain = take_text(object, "domain").value_or(mark.domain);
    // A new Python package on an older library wraps all the rest in one string.
    const auto wrapped = object.size() == 1 ? take_text(object, "msg") : std::nullopt;
    if (wrapped) object = parse(*wrapped);
    if (!object.is_object()) return false;
  }
  add_members(object, mark);
  return true;
}

}  // namespace accelscope::formats::msserviceprofiler
