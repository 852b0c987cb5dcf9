#include "cli/input.h"

#include <algorithm>
#include <array>

#include "cli/analyse.h"
#include "cli/job_directory.h"

namespace accelscope::cli {
namespace {

namespace fs = std::filesystem;

struct Reader {
  OpenedSource (*open)(const Path& path);
  std::string_view reads;  ///< Goes on from "Nor is it".
};

/// Other tools' files, in the order they are tried.
constexpr std::array readers{
    Reader{open_pytorch_snapshot, "a PyTorch memory snapshot"},
    Reader{open_msserviceprofiler, "a raw database of msServiceProfiler"},
    Reader{open_memscope, "an msMemScope dump, which has the columns ID, Event, Event Type, ..."},
};

class TraceSource final : public Source {
 public:
  explicit TraceSource(trace::Directory directory) : directory_(std::move(directory)) {}

  Result<report::TraceSummary> read(const memory::Options& options,
                                    formats::Exporter* exporter) override {
    return analyse(directory_, options, exporter);
  }

  [[nodiscard]] std::vector<Path> files() const override { return {}; }

 private:
  trace::Directory directory_;
};

}  // namespace

Result<Input> Input::open(const Path& path) {
  auto directory = trace::Directory::open(path);
  if (directory) return Input(std::make_unique<TraceSource>(std::move(*directory)));
  std::string kinds;
  for (const Reader& reader : readers) {
    auto source = reader.open(path);
    if (!source) return fail(source.error());
    if (*source) return Input(std::move(*source));
    kinds += fmt::format("{}{}", kinds.empty() ? "" : ", or ", reader.reads);
  }
  std::error_code error;
  if (!fs::exists(path, error) || fs::is_directory(path, error)) return fail(directory.error());
  if (!fs::is_regular_file(path, error)) {
    return fail("cannot read {}: it is not a regular file", path.string());
  }
  if (fs::is_empty(path, error)) return fail("{} is empty", path.string());
  return fail("{}. Nor is it {}", directory.error().message, kinds);
}

Result<> Input::check_spared(std::span<const Path> outputs) const {
  for (const Path& file : source_->files()) {
    for (const Path& output : outputs) {
      if (std::error_code error; fs::equivalent(file, output, error))
        return fail("{} is an input, which is never overwritten", output.string());
    }
  }
  return {};
}

void add_own_paths(const Path& path, std::vector<std::string>& own_paths) {
  for (const ListedInput& input : list_inputs({path})) {
    const auto session =
        trace::Directory::open(input.path).and_then([](const trace::Directory& directory) {
          return directory.read_session();
        });
    for (const std::string& own : session.value_or(trace::Session{}).own_paths) {
      if (std::ranges::count(own_paths, own) == 0) own_paths.push_back(own);
    }
  }
}

}  // namespace accelscope::cli
