#include "backends/device/annotations.h"

#include <cstdlib>

#include "record/annotations.h"
#include "record/recorder.h"

namespace accelscope::device {
namespace {

template <class Use>
void with_full_name(Domain domain, std::string_view name, Use use) {
  if (domain == nullptr) return use(name);
  record::PathText text;
  text << domain << ": " << name;
  use(text.view());
}

}  // namespace

void mark(Domain domain, std::string_view name) {
  with_full_name(domain, name, record::write_mark);
}

void begin_range(std::uint64_t range, Domain domain, std::string_view name) {
  if (name == "step start") record::write_step();
  with_full_name(domain, name, [&](std::string_view text) { record::begin_range(range, text); });
}

void fill_table(GetTable* get_table, int success, int module,
                std::initializer_list<void*> functions) {
  void*** table = nullptr;
  unsigned size = 0;
  if (get_table(module, &table, &size) != success || table == nullptr) return;
  unsigned id = 0;
  for (void* function : functions) {
    if (++id < size && table[id] != nullptr && function != nullptr) *table[id] = function;
  }
}

void note_other_tool(const char* api, const char* variable) {
  const std::string_view path = record::text_or_empty(std::getenv(variable));
  if (path.empty() || path.ends_with(ACCELSCOPE_RECORDER_NAME)) return;
  record::FixedText<256> text;
  text << api << " calls are not recorded: " << variable << " sends them to another tool";
  record::note(text.view());
}

}  // namespace accelscope::device
