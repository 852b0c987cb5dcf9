// An input is a byte that chooses the parser, and its text.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/sizes.h"
#include "base/text.h"
#include "check/settings.h"
#include "cli/job_directory.h"
#include "cli/summary_codec.h"
#include "cli/symbols_file.h"
#include "formats/otlp/receiver.h"
#include "fuzz/targets.h"
#include "kernel/driver/ascend_source.h"
#include "kernel/driver/options.h"
#include "kernel/driver/words.h"
#include "memory/options.h"
#include "memory/peak_budget.h"
#include "trace/checksum.h"
#include "trace/column.h"

namespace accelscope::fuzz {
namespace {

void require_json(const std::vector<cli::DeclaredHook>& hooks) {
  const auto encoded = cli::encode_symbols(hooks);
  require(!encoded || nlohmann::json::accept(*encoded), "the hooks do not reach Python as JSON");
}

void expression(std::string_view text) {
  if (auto parsed = cli::parse_hook_expression(text))
    require_json({{.attributes = {{"a", *parsed}}}});
}

void hooks(std::string_view text) {
  if (const auto parsed = cli::parse_symbols(text, "file")) require_json(*parsed);
}

/// Rules reach the program as text.
void suppressions(std::string_view text) {
  const std::string name(text.substr(text.rfind('\n') + 1));
  std::ignore = check::bare_kernel_name(name);
  const auto fields = [](const check::Suppression& rule) {
    return std::tie(rule.kind, rule.kernel, rule.file, rule.line);
  };
  for (const auto& rule :
       check::parse_suppressions(text).value_or(std::vector<check::Suppression>())) {
    std::ignore = rule.matches(FindingKind::race, name, "/src/a.cu", 12);
    const auto again = check::parse_suppressions(rule.text());
    require(again && again->size() == 1 && fields(again->front()) == fields(rule),
            "a suppression changes on its way to the program");
  }
}

void values(std::string_view text) {
  require(parse_bytes(text).value_or(0) <= std::uint64_t{1} << 60U, "a size is too large");
  if (const auto span = check::LaunchSpan::parse(text))
    require(span->first != 0 && span->first <= span->last, "no launch is chosen");
  if (const auto steps = memory::StepSelection::parse(text))
    require(steps->includes(steps->first()) && steps->includes(steps->last()), "no step is chosen");
  if (const auto budget = memory::PeakBudget::parse(text))
    std::ignore = memory::check_peak({&*budget, 1}, {}, std::uint64_t{1} << 40U);
  const std::string_view half = text.substr(text.size() / 2);
  require(!cli::is_naturally_before(text, half) || !cli::is_naturally_before(half, text),
          "two names are each before the other");
  const std::string shown = shorten(printable(text), 12);
  require(printable(shown) == shown && character_count(shown) <= 12, "a text is badly shortened");
}

void compiler_options(std::string_view text) {
  // The parser opens the files that it is told of. So named, there are none.
  std::string line(text);
  std::erase(line, '/');
  std::ignore = kernel::parse_options(kernel::split(line, " "));
}

void ascend_source(std::string_view text) {
  kernel::launch_headers_for(text);
  kernel::adapt_ascend_source(text);
}

/// A URL, and on the next line its headers. Opening makes no connection, and nothing is sent.
void collector(std::string_view text) {
  constexpr const char* variable = "OTEL_EXPORTER_OTLP_TRACES_HEADERS";
  const std::size_t end = text.find('\n');
  setenv(variable, std::string(text.substr(end + 1)).c_str(), 1);
  std::ignore = formats::otlp::open_endpoint(std::string(text.substr(0, end)));
  unsetenv(variable);
}

/// The fields of a message between nodes, which get this build's name and their checksum.
void message(std::string_view fields) {
  const std::string sound = cli::encode(memory::Options{});
  trace::ByteWriter out;
  out.text(trace::ByteReader(sound).text());
  out.varint(trace::checksum(fields.data(), fields.size()));
  trace::ColumnCompressor().put(out, fields, trace::Effort::quick);
  std::ignore = cli::decode_options(out.bytes());
  std::ignore = cli::decode_summary(out.bytes());
}

constexpr std::array parsers{expression,       hooks,         suppressions, values,
                             compiler_options, ascend_source, collector,    message};

}  // namespace

void fuzz_text(std::string_view input, const Path& folder) {
  const Path before = std::filesystem::current_path();
  std::filesystem::current_path(folder);
  const auto parse = parsers.at(take_byte(input) % parsers.size());
  parse(input);
  std::filesystem::current_path(before);
}

}  // namespace accelscope::fuzz
