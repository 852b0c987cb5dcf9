#include "formats/input_files.h"

#include <algorithm>
#include <array>

namespace accelscope::formats {
namespace {

namespace fs = std::filesystem;

/// Enough for msMemScope's RESULTS/RUN/device_N/dump/FILE, and for one folder around that.
constexpr int max_depth = 4;

std::vector<Path> files_below(const Path& directory) {
  std::vector<Path> files;
  std::error_code error;
  fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied,
                                         error);
  for (; entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    // Editors' copies and our own drafts are hidden.
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (hidden || entry.depth() == max_depth) entry.disable_recursion_pending();
    if (std::error_code gone; !hidden && entry->is_regular_file(gone))
      files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<Path> files_of(const Path& input) {
  std::error_code error;
  if (fs::is_directory(input, error)) return files_below(input);
  return fs::is_regular_file(input, error) ? std::vector{input} : std::vector<Path>();
}

bool is_database(const File& file) {
  std::array<char, 15> magic{};
  file.read_object(0, magic);
  return bytes_of(magic) == "SQLite format 3";
}

}  // namespace accelscope::formats
