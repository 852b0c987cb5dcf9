#include "formats/memscope/table.h"

#include <fcntl.h>

#include <algorithm>
#include <cctype>

#include "formats/input_files.h"

namespace accelscope::formats::memscope {
namespace {

constexpr std::array required{column::id,      column::event,  column::type,    column::time,
                              column::process, column::device, column::pointer, column::attributes};

std::string essence(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  }
  // The unit in the header has been wrong, so it is taken from the values.
  return letters.starts_with("timestamp") ? "timestamp" : letters;
}

}  // namespace

std::optional<Layout> Layout::match(std::span<const std::string_view> header) {
  if (header.size() < required.size() - 2) return std::nullopt;
  Layout layout;
  for (std::size_t index = 0; index < column::count; ++index) {
    const auto found = std::ranges::find(header, essence(column_names.at(index)), essence);
    layout.positions.at(index) = found == header.end() ? absent : found - header.begin();
  }
  const auto missing = std::ranges::count_if(
      required, [&](column::Index index) { return layout.positions.at(index) == absent; });
  return missing <= 2 ? std::optional(layout) : std::nullopt;
}

Result<> Layout::check(const Path& path) const {
  for (const column::Index index : required) {
    if (positions.at(index) != absent) continue;
    return fail("{}: this msMemScope dump has no column '{}'", path.string(),
                column_names.at(index));
  }
  return {};
}

Result<std::unique_ptr<TableReader>> read_table(const Path& path) {
  auto file = File::open(path, O_RDONLY);
  if (!file) return fail(file.error());
  return is_database(*file) ? read_database(path) : read_csv(std::move(*file));
}

}  // namespace accelscope::formats::memscope
