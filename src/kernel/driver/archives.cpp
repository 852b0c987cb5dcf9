#include "kernel/driver/archives.h"

#include <unistd.h>

#include "kernel/device_code.h"

namespace accelscope::kernel {
namespace {

/// Empty if `input` is no archive.
Path archive_for(const std::string& input, const Words& inputs) {
  if (!input.starts_with('-')) return input.ends_with(".a") ? input : "";
  if (!input.starts_with("-l")) return {};
  for (const std::string& each : inputs) {
    if (!each.starts_with("-L")) continue;
    Path path = Path(each.substr(2)) / fmt::format("lib{}.a", input.substr(2));
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return {};
}

}  // namespace

std::string unit_symbol(std::string_view tag) {
  return fmt::format("__accelscope_unit_{}", tag.substr(tag.find(':') + 1));
}

Words flags_for_archived_units(const Words& inputs) {
  Words flags;
  for (const std::string& input : inputs) {
    const Path archive = archive_for(input, inputs);
    if (archive.empty()) continue;
    const std::string bytes = read_file(archive).value_or("");
    for (std::size_t at = 0; (at = bytes.find(device_code_mark, at)) != std::string::npos;) {
      at += device_code_mark.size();
      flags.push_back("-Wl,--undefined=" +
                      unit_symbol(bytes.substr(at, bytes.find('\n', at) - at)));
    }
  }
  return flags;
}

}  // namespace accelscope::kernel
