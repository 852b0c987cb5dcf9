#include "report/sarif.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "memory/account.h"
#include "report/text_findings.h"
#include "trace/checksum.h"

namespace accelscope::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* schema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr const char* root_id = "SRCROOT";

/// A viewer takes `{0}` for a placeholder, and `[text](target)` for a link.
Json message(std::string_view text) {
  const bool looks_like_link = text.find("](") != std::string_view::npos;
  std::string escaped;
  for (const char letter : valid_utf8(text)) {
    if (letter == '{' || letter == '}') escaped += letter;
    if (looks_like_link && (letter == '[' || letter == ']' || letter == '\\')) escaped += '\\';
    escaped += letter;
  }
  return {{"text", escaped}};
}

std::string percent_encode(std::string_view path) {
  std::string encoded;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(letter) != std::string_view::npos;
    encoded += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

/// Code scanning services match a result to a checkout's file only by a relative path.
class Locations {
 public:
  explicit Locations(const Report& report) {
    std::error_code error;
    roots_.push_back(std::filesystem::current_path(error).string());
    for (const TraceSummary& trace : report.traces) {
      if (std::ranges::count(roots_, trace.session.working_directory) == 0)
        roots_.push_back(trace.session.working_directory);
    }
    std::erase_if(roots_, [](const std::string& root) { return root.size() <= 1; });
  }

  Json of(const Frame& frame) {
    Json location = Json::object();
    // Such as `<string>`, which is no file.
    if (!frame.file.empty() && !frame.file.starts_with('<')) {
      Json& physical = location["physicalLocation"];
      physical["artifactLocation"] = artifact(frame.file);
      if (frame.line != 0) physical["region"]["startLine"] = frame.line;
      if (frame.line != 0 && !frame.source.empty())
        physical["region"]["snippet"]["text"] = valid_utf8(frame.source);
    } else if (!frame.file.empty()) {
      location["message"] = message(fmt::format("{}:{}", frame.file, frame.line));
    } else if (!frame.module.empty()) {
      location["message"] = message(fmt::format("{}+{:#x}", frame.module, frame.module_offset));
    }
    if (!frame.function.empty()) {
      location["logicalLocations"].push_back(
          {{"name", valid_utf8(frame.function)}, {"kind", "function"}});
    }
    return location;
  }

  [[nodiscard]] const Json& bases() const { return bases_; }

  Json artifact(const std::string& file) {
    const std::string path = Path(file).lexically_normal().string();
    if (!path.starts_with('/')) return {{"uri", percent_encode(path)}};
    for (std::size_t index = 0; index < roots_.size(); ++index) {
      const std::string& root = roots_[index];
      if (!is_under(path, root) || path.size() <= root.size() + 1) continue;
      const std::string id = index == 0 ? root_id : fmt::format("{}{}", root_id, index);
      bases_[id]["uri"] = fmt::format("file://{}/", percent_encode(root));
      return {{"uri", percent_encode(path.substr(root.size() + 1))}, {"uriBaseId", id}};
    }
    return {{"uri", "file://" + percent_encode(path)}};
  }

 private:
  std::vector<std::string> roots_;
  Json bases_ = Json::object();
};

const std::optional<Frame>& place_of(const Origin& origin) {
  return origin.where ? origin.where : origin.library;
}

std::string describe(const Finding& finding) {
  std::string text = finding.message;
  const auto add = [&](std::string_view line) {
    if (!line.empty()) text += fmt::format("\n{}", line);
  };
  add(holder_words(finding.holder));
  if (finding.account && finding.account->reason != finding.message) add(finding.account->reason);
  std::ranges::for_each(finding.details, add);
  if (!finding.help.empty()) add("help: " + finding.help);
  return text;
}

Json properties_of(const Finding& finding) {
  Json properties{{"count", finding.count}, {"pid", finding.pid}};
  if (finding.bytes) properties["bytes"] = *finding.bytes;
  if (!finding.pool.empty()) {
    properties["pool"] = valid_utf8(finding.pool);
    properties["device"] = finding.device;
  }
  if (!finding.kernel.empty()) properties["kernel"] = valid_utf8(finding.kernel);
  if (!finding.holder.path.empty()) properties["holder"] = valid_utf8(finding.holder.path);
  if (!finding.ranks.empty()) properties["ranks"] = finding.ranks;
  for (const std::string& id : finding.requests) properties["requests"].push_back(valid_utf8(id));
  for (const auto& [name, value] : finding.evidence) {
    Json& entry = properties["evidence"][valid_utf8(name)];
    if (const auto* integer = std::get_if<std::int64_t>(&value)) entry = *integer;
    if (const auto* real = std::get_if<double>(&value)) entry = *real;
    if (const auto* text = std::get_if<std::string>(&value)) entry = valid_utf8(*text);
  }
  return properties;
}

class Results {
 public:
  explicit Results(const Report& report) : locations_(report) {}

  void add(const Finding& finding, const std::string& input) {
    Json result{{"ruleId", name_of(finding.kind)},
                {"ruleIndex", rule_of(finding.kind)},
                {"level", name_of(finding.severity)},
                {"message", message(describe(finding))}};
    const auto& place = place_of(finding.origin);
    Json& first = result["locations"][0] = locations_.of(place.value_or(Frame{}));
    // Code scanning services refuse a result that is in no file.
    if (!first.contains("physicalLocation"))
      first["physicalLocation"]["artifactLocation"] = locations_.artifact(input);
    add_stack(result, finding.origin, "");
    for (const auto& [role, origin] : finding.related) {
      add_stack(result, origin, role);
      if (!place_of(origin)) continue;
      Json location = locations_.of(*place_of(origin));
      location["id"] = result["relatedLocations"].size();
      location["message"] = message(role);
      result["relatedLocations"].push_back(std::move(location));
    }
    result["partialFingerprints"]["accelscope/v1"] = fingerprint(finding, place.value_or(Frame{}));
    result["properties"] = properties_of(finding);
    results_.push_back(std::move(result));
  }

  [[nodiscard]] const Json& results() const { return results_; }
  [[nodiscard]] const Json& rules() const { return rules_; }
  [[nodiscard]] const Json& bases() const { return locations_.bases(); }

 private:
  std::size_t rule_of(FindingKind kind) {
    const auto [entry, added] = rule_indices_.try_emplace(kind, rules_.size());
    if (added) rules_.push_back({{"id", name_of(kind)}});
    return entry->second;
  }

  void add_stack(Json& result, const Origin& origin, std::string_view role) {
    if (origin.stack.empty()) return;
    Json stack = Json::object();
    if (!role.empty()) stack["message"] = message(role);
    for (const Frame& frame : origin.stack) {
      Json entry{{"location", locations_.of(frame)}};
      if (!frame.module.empty()) entry["module"] = valid_utf8(frame.module);
      stack["frames"].push_back(std::move(entry));
    }
    // The schema allows no two alike.
    Json& stacks = result["stacks"];
    if (std::find(stacks.begin(), stacks.end(), stack) == stacks.end())
      stacks.push_back(std::move(stack));
  }

  /// It outlasts a move of the line or the checkout, and a change in the figures.
  std::string fingerprint(const Finding& finding, const Frame& place) {
    const std::string cause =
        fmt::format("{}\n{}\n{}\n{}\n{}\n{}", name_of(finding.kind), finding.pool, finding.kernel,
                    base_name(place.file), place.function, place.source);
    const std::uint64_t hash = trace::checksum(cause.data(), cause.size());
    return fmt::format("{:016x}:{}", hash, ++alike_[hash]);
  }

  Locations locations_;
  Json results_ = Json::array();
  Json rules_ = Json::array();
  std::map<FindingKind, std::size_t> rule_indices_;
  std::map<std::uint64_t, std::uint64_t> alike_;
};

}  // namespace

std::string to_sarif(const Report& report) {
  Results results(report);
  std::map<const Finding*, std::string> inputs;
  for (const TraceSummary& trace : report.traces) {
    for (const memory::ProcessSummary& process : trace.processes) {
      for (const Finding& finding : process.findings) inputs[&finding] = trace.path;
    }
  }
  for (const Finding* finding : report.findings()) results.add(*finding, inputs[finding]);
  Json invocation{{"executionSuccessful", report.is_complete()}};
  for (const std::string& note : report.notes()) {
    invocation["toolExecutionNotifications"].push_back(
        {{"level", report.is_complete() ? "note" : "warning"}, {"message", message(note)}});
  }
  Json run;
  run["tool"]["driver"] = {
      {"name", "accelscope"}, {"version", ACCELSCOPE_VERSION}, {"rules", results.rules()}};
  run["invocations"].push_back(std::move(invocation));
  run["originalUriBaseIds"] = results.bases();
  run["results"] = results.results();
  Json log{{"$schema", schema}, {"version", "2.1.0"}};
  log["runs"].push_back(std::move(run));
  return log.dump(1) + '\n';
}

}  // namespace accelscope::report
