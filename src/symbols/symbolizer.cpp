#include "symbols/symbolizer.h"

#include <sys/stat.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "symbols/libraries.h"
#include "trace/limits.h"

namespace accelscope::symbols {
namespace {

using trace::Catalog;
using trace::FrameKind;
using trace::FrameRow;

constexpr std::size_t max_source_file_bytes = std::size_t{32} << 20U;
constexpr std::size_t max_source_line_characters = 200;

class StringTable {
 public:
  explicit StringTable(Catalog& catalog) : catalog_(catalog) {}

  StringId add(const std::string& text) {
    if (text.empty()) return StringId::none;
    const auto [entry, added] = known_.try_emplace(text);
    if (added) entry->second = catalog_.add(text);
    return entry->second;
  }

 private:
  Catalog& catalog_;
  std::unordered_map<std::string, StringId> known_;
};

/// The frame keeps its number and becomes the innermost; the calls it was inlined into follow.
void expand(Catalog& catalog, StringTable& strings, std::size_t index, const InlineChain& chain) {
  for (const SourcePosition& position : chain) {
    if (&position != chain.data()) {
      const FrameRow outer = catalog.frames[index];
      catalog.frames[index].inlined_into = static_cast<FrameId>(catalog.frames.size());
      index = catalog.frames.size();
      catalog.frames.push_back(outer);
    }
    FrameRow& frame = catalog.frames[index];
    frame.function = strings.add(position.function);
    frame.file = strings.add(position.file);
    frame.line = position.line;
  }
}

/// 0 if there is no such file.
std::uint64_t changed_time(const std::string& path) {
  struct stat status{};
  if (!path.starts_with('/') || stat(path.c_str(), &status) != 0) return 0;
  return static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
}

std::vector<std::string> read_lines(const std::string& path) {
  std::error_code error;
  if (!path.starts_with('/') || std::filesystem::file_size(path, error) > max_source_file_bytes)
    return {};
  const std::string text = read_file(path).value_or("");
  std::vector<std::string> lines;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::size_t begin = text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  while (begin < text.size()) {
    const std::size_t end = std::min(text.find_first_of("\r\n", begin), text.size());
    lines.push_back(text.substr(begin, end - begin));
    begin = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

std::string tidy(std::string line) {
  std::ranges::replace(line, '\t', ' ');
  line.erase(0, line.find_first_not_of(' '));
  line.erase(line.find_last_not_of(' ') + 1);
  return shorten(valid_utf8(line), max_source_line_characters);
}

}  // namespace

bool Symbolizer::is_named_own(std::string_view path) const {
  return std::ranges::any_of(own_paths_,
                             [&](const std::string& own) { return is_under(path, own); });
}

const Symbolizer::Module& Symbolizer::look_up(const trace::ModuleRow& row,
                                              const std::vector<std::uint64_t>& offsets,
                                              bool wants_lines) {
  Module& module = modules_[{row.path, row.build_id}];
  // A return address may be on the line after the call, or in the next function.
  std::vector<std::uint64_t> calls;
  for (const std::uint64_t offset : offsets) {
    if (module.chains.try_emplace(offset).second) calls.push_back(offset - 1);
  }
  if (calls.empty()) return module;
  std::ranges::sort(calls);
  const auto file = ElfFile::open(row.path);
  module.usable = file && file->build_id() == row.build_id;
  if (!file || !module.usable) return module;

  const auto debug_file = file->debug_file();
  std::vector<std::string> names(calls.size());
  file->name_functions(calls, names);
  if (debug_file) debug_file->name_functions(calls, names);
  // A system library's separate information is large and compressed, for lines of little use.
  std::vector<InlineChain> chains =
      find_positions(debug_file && wants_lines ? *debug_file : *file, calls);
  for (std::size_t index = 0; index < calls.size(); ++index) {
    InlineChain& chain = chains[index];
    if (chain.empty()) chain.emplace_back();
    if (chain.size() > trace::most_inlined_calls) {
      chain.erase(chain.begin() + trace::most_inlined_calls / 2,
                  chain.end() - trace::most_inlined_calls / 2);
    }
    if (chain.back().function.empty()) chain.back().function = names[index];
    module.chains[calls[index] + 1] = std::move(chain);
  }
  return module;
}

void Symbolizer::complete(Catalog& catalog, trace::ProcessInfo& info,
                          std::uint64_t loaded_unix_ns) {
  const auto python = std::ranges::find(info.components, "python", &trace::Component::name);
  const std::string interpreter = python == info.components.end() ? "" : python->path;

  std::vector<std::vector<std::uint64_t>> offsets(catalog.modules.size());
  for (const FrameRow& frame : catalog.frames) offsets[frame.module].push_back(frame.offset);
  std::vector<const Module*> modules(catalog.modules.size());
  std::vector<bool> library_module(catalog.modules.size(), true);
  for (std::size_t index = 1; index < modules.size(); ++index) {
    const trace::ModuleRow& row = catalog.modules[index];
    library_module[index] = is_library_module(row.path, interpreter);
    modules[index] =
        &look_up(row, offsets[index], !library_module[index] || is_named_own(row.path));
    if (!modules[index]->usable && !offsets[index].empty() && !library_module[index]) {
      info.notes.push_back(row.path +
                           " has changed or gone since it ran, so its frames have no names");
    }
  }

  StringTable strings(catalog);
  const std::size_t recorded = catalog.frames.size();
  for (std::size_t index = 1; index < recorded; ++index) {
    const FrameRow frame = catalog.frames[index];
    if (frame.module == 0) continue;
    expand(catalog, strings, index, modules[frame.module]->chains.at(frame.offset));
  }

  for (FrameRow& frame : catalog.frames) {
    const std::string& file = catalog.text(frame.file);
    const bool native = frame.kind == FrameKind::native;
    frame.library =
        (native ? library_module[frame.module] : file.empty()) || is_library_source(file);
  }
  add_sources(catalog, info, loaded_unix_ns);
}

void Symbolizer::add_sources(Catalog& catalog, trace::ProcessInfo& info,
                             std::uint64_t loaded_unix_ns) const {
  StringTable strings(catalog);
  std::unordered_map<StringId, std::vector<std::string>> sources;
  for (FrameRow& frame : catalog.frames) {
    const std::string& file = catalog.text(frame.file);  // Until a string is added, below.
    const bool shown =
        !frame.library || is_named_own(file) || is_named_own(catalog.modules[frame.module].path);
    if (!shown || frame.line == 0) continue;
    const auto [lines, unread] = sources.try_emplace(frame.file);
    if (unread && changed_time(file) > loaded_unix_ns) {
      info.notes.push_back(file +
                           " has changed since the process started, so its text is not shown");
    } else if (unread) {
      lines->second = read_lines(file);
    }
    if (frame.line <= lines->second.size()) {
      frame.source = strings.add(tidy(lines->second[frame.line - 1]));
    }
  }
}

}  // namespace accelscope::symbols
