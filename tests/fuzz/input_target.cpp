// An input is a byte that chooses the output, a byte of options, and files in their loose form.

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "cli/analyse.h"
#include "cli/input.h"
#include "cli/summary_codec.h"
#include "cli/workers.h"
#include "fuzz/loose_form.h"
#include "fuzz/targets.h"
#include "report/html.h"
#include "report/job.h"
#include "report/json.h"
#include "report/sarif.h"
#include "report/text.h"
#include "serving/request.h"

namespace accelscope::fuzz {
namespace {

namespace fs = std::filesystem;

/// The formats of `export` follow.
enum Output : unsigned { screen, everything, json, sarif, page, between_nodes, first_export };

enum Option : unsigned { packs = 1, some_steps = 2, deadline = 4, launches = 8, one_request = 16 };

/// A PyTorch snapshot is named by itself, and all else by its directory.
Path lay_out(const Sealed& sealed, const Path& directory) {
  fs::create_directory(directory);
  for (const auto& [name, bytes] : sealed.files) {
    std::error_code error;
    fs::create_directories((directory / name).parent_path(), error);
    put_file(directory / name, bytes);
  }
  if (!sealed.files.empty()) return directory;
  put_file(directory / "file", sealed.bytes);
  return directory / "file";
}

Result<report::TraceSummary> read(const Path& path, unsigned flags, const memory::Options& options,
                                  formats::Exporter* exporter) {
  auto directory = trace::Directory::open(path);
  if (!directory) {
    return cli::Input::open(path).and_then(
        [&](cli::Input input) { return input.read(options, exporter); });
  }
  auto rival = trace::Directory::open(path);
  if ((flags & packs) == 0) rival->claim();
  cli::Workers one_thread(1);
  return cli::analyse(*directory, options, exporter, &one_thread);
}

void require_plain(std::string text) {
  std::erase(text, '\n');
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  require(std::ranges::all_of(text, is_plain) || printable(text) == text,
          "the text report has bytes that a terminal would obey");
}

void render(const report::Report& report, unsigned output) {
  if (output == screen || output == everything) {
    require_plain(report::to_text(report, {.everything = output == everything}));
  } else if (output == page) {
    require(report::to_html(report).size() < 10'000'000, "the page is too large");
  } else if (output == between_nodes) {
    require(cli::decode_summary(cli::encode(report.traces[0])).has_value(),
            "a summary does not survive its way between nodes");
  } else {
    const std::string text = output == json ? report::to_json(report) : report::to_sarif(report);
    require(nlohmann::json::accept(text), "the report is not JSON");
  }
}

void finish_export(formats::Exporter& exporter, const report::Report& report) {
  const report::TraceSummary& trace = report.traces[0];
  formats::Conclusions conclusions{
      {{trace.path, &trace.session, {}, trace.serving.get()}}, report.findings(), report.notes()};
  for (const memory::ProcessSummary& process : trace.processes)
    conclusions.inputs[0].processes.push_back(&process);
  exporter.conclude(conclusions);
  std::ignore = exporter.commit();
}

}  // namespace

void fuzz_input(std::string_view input, const Path& folder) {
  const auto formats = formats::export_formats();
  const auto output = static_cast<unsigned>(take_byte(input) % (first_export + formats.size()));
  const unsigned flags = take_byte(input);
  const Path path = lay_out(seal(input), folder / "input");

  memory::Options options{.keeps_history = output == page, .launches = (flags & launches) != 0};
  if ((flags & some_steps) != 0) options.steps.spans = {{2, 3}, {5, 9}};
  if ((flags & deadline) != 0) options.freed_by = {"a", "b", "c"};
  std::unique_ptr<formats::Exporter> exporter;
  if (output >= first_export) {
    exporter = formats[output - first_export].open({folder / "output"}).value();
    exporter->begin_input({});
  }

  auto summary = read(path, flags, options, exporter.get());
  if (!summary) return require(!summary.error().message.empty(), "a refusal gives no reason");
  report::Report report{{std::move(*summary)}};
  report::join_ranks(report, report::Scope::whole_job);
  if (const auto& serving = report.traces[0].serving;
      (flags & one_request) != 0 && serving && !serving->requests.empty()) {
    report.requests.id = serving::request_at(*serving, 0).id;
  }
  if (exporter) return finish_export(*exporter, report);
  render(report, output);
}

}  // namespace accelscope::fuzz
