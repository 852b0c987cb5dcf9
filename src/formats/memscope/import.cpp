#include "formats/memscope/import.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.h"
#include "formats/encoding.h"
#include "formats/input_files.h"
#include "formats/memscope/dump_reader.h"
#include "formats/memscope/row_parser.h"

namespace accelscope::formats::memscope {
namespace {

Path run_of(const Path& file) {
  const Path device = file.parent_path().parent_path();
  const bool in_layout =
      file.parent_path().filename() == "dump" && device.filename().string().starts_with("device_");
  return in_layout ? device.parent_path() : file;
}

class Import {
 public:
  explicit Import(const ImportListener& listener) : listener_(listener) {}

  Result<> read(const Path& path) {
    const auto opened = read_table(path);
    if (!opened) return fail(opened.error());
    if (!*opened) return fail("{} has changed while it was read", path.string());
    TableReader& table = **opened;
    ReadRow row{};
    Record record;
    for (;;) {
      const Result<bool> more = table.next(row);
      if (more && !*more) break;
      if (table.cut_short) {
        cut_short_ = true;
        remarks_.losses.push_back(
            fmt::format("{} ends in the middle of row {}", path.string(), table.row_number));
        break;
      }
      const Result<bool> used = more ? parser_.parse(row, record) : more;
      if (!used)
        return fail("{}: row {}: {}", path.string(), table.row_number, used.error().message);
      if (table.row_number % 4096 == 0) listener_.progress(done_bytes_ + table.bytes_read);
      if (!*used) continue;
      if (record.time != 0) start_unix_ns_ = std::min(start_unix_ns_, record.time);
      if (auto added = sorter_.add(record); !added) return added;
    }
    done_bytes_ += table.bytes_read;
    return {};
  }

  Result<ImportRemarks> replay() {
    if (const auto sorted = sorter_.finish(); !sorted) return fail(sorted.error());
    decode_text();
    std::deque<DumpedProcess>& processes = parser_.processes;
    std::vector<std::uint32_t> order(processes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t index) { return processes[index].info.pid; });
    const std::uint64_t start = start_unix_ns_ == UINT64_MAX ? 0 : start_unix_ns_;
    for (const std::uint32_t index : order) {
      DumpReader reader(processes[index], sorter_, index, start);
      reader.info.has_holes = reader.info.has_holes || cut_short_;
      listener_.process(reader, start);
    }
    for (const auto& [event, count] : parser_.unknown_events) {
      remarks_.notes.push_back(
          fmt::format("skipped {} of the unknown event {}", count_of(count, "row"), event));
    }
    return std::move(remarks_);
  }

 private:
  void decode_text() {
    std::vector<std::string*> strings;
    for (DumpedProcess& process : parser_.processes) {
      for (std::string& text : process.catalog.strings) strings.push_back(&text);
      for (trace::ModuleRow& module : process.catalog.modules) strings.push_back(&module.path);
      for (trace::PoolInfo& pool : process.info.pools) strings.push_back(&pool.name);
    }
    decode_if_gbk(strings);
  }

  const ImportListener& listener_;
  RowParser parser_;
  RecordSorter sorter_;
  ImportRemarks remarks_;
  std::uint64_t start_unix_ns_ = UINT64_MAX;
  std::uint64_t done_bytes_ = 0;
  bool cut_short_ = false;
};

}  // namespace

Result<std::vector<Run>> find_dumps(const Path& input) {
  std::map<Path, Run> by_run;
  for (const Path& file : files_of(input)) {
    const auto table = read_table(file);
    if (!table) return fail(table.error());
    if (*table) by_run[run_of(file)].push_back(file);
  }
  std::vector<Run> runs;
  runs.reserve(by_run.size());
  for (auto& [place, run] : by_run) runs.push_back(std::move(run));
  return runs;
}

Result<ImportRemarks> import_run(const Run& run, const ImportListener& listener) {
  Import reading(listener);
  for (const Path& file : run) {
    if (const auto read = reading.read(file); !read) return fail(read.error());
  }
  return reading.replay();
}

}  // namespace accelscope::formats::memscope
