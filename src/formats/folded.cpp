#include "formats/folded.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/buffered_file.h"
#include "formats/labels.h"

namespace accelscope::formats {
namespace {

using trace::FrameKind;

/// The format has no quoting. A semicolon ends a frame, a last word of digits would be taken for
/// the count, and some tools skip a line that starts with `#`.
std::string escape(std::string_view name) {
  std::string text = printable(name);
  const std::size_t before_number = text.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && text[before_number] == ' ')
    text.replace(before_number, 1, "\\x20");
  if (text.starts_with('#')) text.replace(0, 1, "\\x23");
  for (std::size_t at = text.find(';'); at != std::string::npos; at = text.find(';', at))
    text.replace(at, 1, "\\x3b");
  return text;
}

/// Empty for a frame that says nothing of the calls.
std::string name_of(const trace::FrameRow& frame, const trace::Catalog& catalog) {
  const std::string& function = catalog.text(frame.function);
  if (frame.kind == FrameKind::label) return function.empty() ? "" : "[" + function + "]";
  if (frame.kind != FrameKind::native && frame.kind != FrameKind::python) return function;
  const std::string_view module = base_name(catalog.modules[frame.module].path);
  std::string name = function.empty() ? fmt::format("{}+{:#x}", module, frame.offset) : function;
  if (frame.line == 0) return name;
  return fmt::format("{} ({}:{})", name, catalog.text(frame.file), frame.line);
}

std::string fold(StackId stack, const trace::Catalog& catalog) {
  std::vector<std::string> names;
  for (; stack != StackId::none; stack = catalog.stack(stack).parent) {
    for (FrameId id = catalog.stack(stack).frame; id != FrameId::none;
         id = catalog.frame(id).inlined_into) {
      if (const std::string name = name_of(catalog.frame(id), catalog); !name.empty())
        names.push_back(escape(name));
    }
  }
  std::string folded;
  std::ranges::reverse(names);
  for (const std::string& name : names) folded.append(";").append(name);
  return folded.empty() ? ";[no stack]" : folded;
}

class FoldedExporter final : public Exporter {
 public:
  FoldedExporter(BufferedFile file, Instant instant) : file_(std::move(file)), instant_(instant) {}

  void begin_process(const trace::ProcessReader& process, std::uint64_t /*start_unix_ns*/,
                     memory::Ledger& ledger) override {
    process_ = &process;
    ledger_ = &ledger;
  }

  void add(const trace::Event& /*event*/) override {}

  void end_process() override {
    std::string label = process_label(process_->info);
    if (const std::uint64_t uses = ++labels_[label]; uses > 1) label += fmt::format(" #{}", uses);
    for (const memory::Pool* pool : ledger_->pools()) {
      const std::string root = escape(label) + ";" + escape(pool_label(pool->info));
      const memory::PoolLedger& ledger = pool->ledger;
      for (const auto& [stack, usage] :
           instant_ == Instant::peak ? ledger.sites_at_peak() : ledger.sites_at_end()) {
        if (usage.bytes == 0) continue;
        file_.write(fmt::format("{}{} {}\n", root, fold(stack, process_->catalog), usage.bytes));
        any_line_ = true;
      }
    }
  }

  Result<> commit() override {
    if (any_line_) return file_.commit();
    return fail("there is nothing to export: no block was {}",
                instant_ == Instant::peak ? "recorded" : "live at the end");
  }

 private:
  BufferedFile file_;
  Instant instant_;
  const trace::ProcessReader* process_ = nullptr;
  const memory::Ledger* ledger_ = nullptr;
  std::map<std::string, std::uint64_t> labels_;
  bool any_line_ = false;
};

}  // namespace

Result<std::unique_ptr<Exporter>> export_folded(const ExportOptions& options) {
  auto file = BufferedFile::create(options.output);
  if (!file) return fail(file.error());
  return std::make_unique<FoldedExporter>(std::move(*file),
                                          options.instant.value_or(Instant::peak));
}

}  // namespace accelscope::formats
