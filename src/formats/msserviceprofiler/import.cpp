#include "formats/msserviceprofiler/import.h"

#include <fcntl.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "formats/input_files.h"
#include "formats/msserviceprofiler/database_reader.h"

namespace accelscope::formats::msserviceprofiler {
namespace {

bool has_their_name(const Path& file) {
  return file.filename().string().starts_with("ms_service_") && file.extension() == ".db";
}

/// Nothing if it is some other file.
Result<std::optional<RawDatabase>> recognise(const Path& path) {
  const auto file = File::open(path, O_RDONLY);
  if (!file) return fail(file.error());
  if (file->size() == 0) return fail("{} is empty", path.string());
  if (!is_database(*file)) return std::nullopt;
  return RawDatabase::open(path).map_error([&](const Error& error) {
    return Error{fmt::format("cannot read {}: {}", path.string(), error.message)};
  });
}

Result<RawDatabase> open(const Path& path) {
  auto database = recognise(path);
  if (!database) return fail(database.error());
  if (*database) return std::move(**database);
  return fail("{} is not a database with msServiceProfiler's table slice or Mstx", path.string());
}

std::vector<Survey> survey_all(std::span<const Path> files, ImportRemarks& remarks) {
  std::vector<Survey> surveys;
  std::uint64_t idle = 0;
  for (const Path& file : files) {
    auto database = open(file);
    if (!database) {
      remarks.losses.push_back(database.error().message);
      continue;
    }
    Survey found = survey(file, *database);
    if (found.end != 0) {
      surveys.push_back(std::move(found));
    } else if (!found.damage.empty()) {
      remarks.losses.push_back(fmt::format("{}: {}", file.string(), found.damage.front()));
    } else if (found.rows != 0) {
      remarks.losses.push_back(fmt::format("{}: none of its rows has a time", file.string()));
    } else {
      ++idle;
    }
  }
  if (idle != 0)
    remarks.notes.push_back(fmt::format("{} had no events", count_of(idle, "database")));
  std::ranges::stable_sort(surveys, [](const Survey& one, const Survey& other) {
    return std::tie(one.host_name, one.pid, one.begin, other.rows) <
           std::tie(other.host_name, other.pid, other.begin, one.rows);
  });
  return surveys;
}

/// Two files of one process that begin alike are copies. The longer comes first.
void drop_copies(std::vector<Survey>& surveys, ImportRemarks& remarks) {
  std::vector<Survey> kept;
  bool has_several_captures = false;
  for (Survey& each : surveys) {
    const bool is_same_process =
        !kept.empty() && kept.back().host_name == each.host_name && kept.back().pid == each.pid;
    if (is_same_process && each.begin == kept.back().begin) {
      remarks.notes.push_back(fmt::format("skipped {}, which is a copy of {}", each.path.string(),
                                          kept.back().path.string()));
      continue;
    }
    has_several_captures = has_several_captures || is_same_process;
    kept.push_back(std::move(each));
  }
  surveys = std::move(kept);
  if (!has_several_captures) return;
  remarks.notes.emplace_back(
      "it holds several captures of the same processes, which are read as one; name the folder of "
      "one to see it alone");
}

void note_limits(std::span<const Survey> surveys, ImportRemarks& remarks) {
  std::set<std::string_view> hosts;
  std::set<Dialect> dialects;
  for (const Survey& each : surveys) {
    hosts.insert(each.host_name);
    dialects.insert(each.role.dialect);
  }
  if (hosts.size() > 1) {
    remarks.notes.push_back(fmt::format(
        "times across its {} are only as good as their wall clocks, whose errors are not recorded",
        count_of(hosts.size(), "host")));
  }
  if (dialects.contains(Dialect::sglang)) {
    remarks.notes.emplace_back(
        "msServiceProfiler records no aborts, garbage collection or KV cache size of SGLang, so "
        "the "
        "findings that need them were not looked for");
  }
  if (dialects.contains(Dialect::vllm)) {
    remarks.notes.emplace_back(
        "msServiceProfiler does not record vLLM's block size, so KV amounts that are shown as "
        "tokens are blocks; it records no aborts or garbage collection either");
  }
  if (dialects.contains(Dialect::other)) {
    remarks.notes.emplace_back(
        "the events are not those of msServiceProfiler's hooks for SGLang or vLLM v1, so some "
        "figures of the requests may be missing");
  }
}

}  // namespace

std::vector<Path> find_databases(const Path& input) {
  std::vector<Path> files = files_of(input);
  std::erase_if(files, [](const Path& file) {
    return !has_their_name(file) && !recognise(file).value_or(std::nullopt);
  });
  return files;
}

ImportRemarks import_databases(std::span<const Path> files, const ImportListener& listener) {
  ImportRemarks remarks;
  std::vector<Survey> surveys = survey_all(files, remarks);
  if (surveys.empty()) return remarks;
  drop_copies(surveys, remarks);
  assign_roles(surveys);
  note_limits(surveys, remarks);
  const std::uint64_t start = std::ranges::min_element(surveys, {}, &Survey::begin)->begin;
  // Each is opened again, since there may be more of them than descriptors.
  for (const Survey& each : surveys) {
    if (auto database = open(each.path)) {
      DatabaseReader reader(each, std::move(*database), start);
      listener(reader, start);
    } else {
      remarks.losses.push_back(database.error().message);
    }
  }
  return remarks;
}

}  // namespace accelscope::formats::msserviceprofiler
