#include "cli/environment.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "trace/raw_format.h"

namespace accelscope::cli {
namespace {

/// The recorder builds file names in a buffer of 1,024 bytes.
constexpr std::size_t max_directory_bytes = 960;

constexpr std::string_view nvtx_variable = "NVTX_INJECTION64_PATH";
constexpr std::string_view checkers_name = "libaccelscope-check.so";

/// The kernel passes on no variable of more than 128 KiB.
constexpr std::size_t max_variable_bytes = 120'000;

std::string take(std::vector<std::string>& entries, std::string_view name) {
  const std::string start = fmt::format("{}=", name);
  const auto is_it = [&](const std::string& entry) { return entry.starts_with(start); };
  const auto found = std::ranges::find_if(entries, is_it);
  std::string value = found == entries.end() ? "" : found->substr(start.size());
  std::erase_if(entries, is_it);
  return value;
}

void set(std::vector<std::string>& entries, std::string_view name, std::string_view first,
         std::string_view rest) {
  entries.push_back(fmt::format("{}={}{}{}", name, first, rest.empty() ? "" : ":", rest));
}

void prepend(std::vector<std::string>& entries, std::string_view name, std::string_view value) {
  const std::string rest = take(entries, name);
  set(entries, name, value, rest);
}

/// Under an outer `run` there is a recorder in the list already, perhaps another installation's.
std::string without_recorders(std::string_view preloads) {
  std::string kept;
  while (!preloads.empty()) {
    const std::string_view library = preloads.substr(0, preloads.find_first_of(": "));
    preloads.remove_prefix(std::min(library.size() + 1, preloads.size()));
    const bool ours = base_name(library) == ACCELSCOPE_RECORDER_NAME ||
                      base_name(library) == checkers_name ||
                      library.ends_with(ACCELSCOPE_RECORDER_DIRECTORY "/" ACCELSCOPE_MARKER_NAME);
    if (library.empty() || ours) continue;
    kept += fmt::format("{}{}", kept.empty() ? "" : ":", library);
  }
  return kept;
}

/// Python runs the `sitecustomize` that it finds there. A build without Python has none.
void add_start_up_hook(std::vector<std::string>& entries, const Path& folder) {
  std::error_code error;
  if (std::filesystem::exists(folder, error)) prepend(entries, "PYTHONPATH", folder.string());
}

}  // namespace

Result<Path> find_recorder() {
  std::error_code error;
  const Path command = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return fail("cannot find this program through /proc: {}", error.message());
  Path recorder = command.parent_path().parent_path() / ACCELSCOPE_RECORDER_DIRECTORY /
                  ACCELSCOPE_RECORDER_NAME;
  if (access(recorder.c_str(), R_OK) != 0) {
    return fail("the recorder is missing from {}; install accelscope again", recorder.string());
  }
  return recorder;
}

Result<std::vector<std::string>> traced_environment(std::vector<std::string> inherited,
                                                    const Path& recorder, const Path& trace) {
  if (recorder.string().find_first_of(":;") != std::string::npos) {
    return fail("the loader cannot preload {}: install accelscope in a path without ':' or ';'",
                recorder.string());
  }
  if (trace.string().size() > max_directory_bytes) {
    return fail("the trace directory's path is longer than {} bytes", max_directory_bytes);
  }
  Path folder = recorder.parent_path();
  add_start_up_hook(inherited, folder / "python");
  if (folder.string().find(' ') != std::string::npos) {
    // LD_PRELOAD splits at spaces and has no escape, but the search path does not.
    prepend(inherited, "LD_LIBRARY_PATH", folder.string());
    folder.clear();
  }
  const std::string preload = fmt::format("{}:{}", (folder / recorder.filename()).string(),
                                          (folder / ACCELSCOPE_MARKER_NAME).string());
  // First, so that it stands in front of a preloaded allocator.
  const std::string others = without_recorders(take(inherited, "LD_PRELOAD"));
  set(inherited, "LD_PRELOAD", preload, others);
  take(inherited, check::tools_variable);
  take(inherited, trace::directory_variable);
  set(inherited, trace::directory_variable, trace.string(), "");
  // By its bare name, NVTX finds the recorder where it is preloaded, and loads it nowhere else.
  const std::string other_tool = take(inherited, nvtx_variable);
  set(inherited, nvtx_variable, other_tool.empty() ? ACCELSCOPE_RECORDER_NAME : other_tool, "");
  // AddressSanitizer would otherwise end a program whose first library is not its own.
  prepend(inherited, "ASAN_OPTIONS", "verify_asan_link_order=0");
  return inherited;
}

Result<std::vector<std::string>> checked_environment(std::vector<std::string> traced,
                                                     const Path& recorder,
                                                     const check::Settings& settings) {
  const std::string checkers = recorder.parent_path() / checkers_name;
  if (access(checkers.c_str(), R_OK) != 0)
    return fail("the checkers are missing from {}; install accelscope again", checkers);
  const std::string preload = take(traced, "LD_PRELOAD");
  set(traced, "LD_PRELOAD", preload,
      checkers.find(' ') == std::string::npos ? std::string_view(checkers) : checkers_name);
  std::vector<std::string> entries = settings.to_environment();
  if (settings.uses_guards() && !settings.keeps_caching) {
    // A pool hides an overflow from one tensor into the next.
    entries.emplace_back("PYTORCH_NO_CUDA_MEMORY_CACHING=1");
    entries.emplace_back("PYTORCH_NO_NPU_MEMORY_CACHING=1");
  }
  for (std::string& entry : entries) {
    if (entry.size() > max_variable_bytes)
      return fail("the suppressions or kernel names exceed {}", format_bytes(max_variable_bytes));
    take(traced, entry.substr(0, entry.find('=')));
    traced.push_back(std::move(entry));
  }
  return traced;
}

}  // namespace accelscope::cli
