#include "backends/device/annotations.h"

#include <cstdlib>

#include "record/annotations.h"
#include "record/recorder.h"

namespace accelscope::device {
namespace {

/// "step start" is msMemScope's name. People write the others, often with a number.
bool names_a_step(std::string_view name) {
  name.remove_suffix(name.size() - (name.find_last_not_of("0123456789 _#:-") + 1));
  const auto is = [&](std::string_view word) {
    return std::ranges::equal(
        name, word, [](char given, char lower) { return (given | 0x20) == (lower | 0x20); });
  };
  return std::ranges::any_of(
      std::array{"step start", "step", "train_step", "training_step", "iter", "iteration"}, is);
}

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
  if (names_a_step(name)) record::write_step(trace::StepSource::range);
  with_full_name(domain, name, [&](std::string_view text) { record::begin_range(range, text); });
}

void fill_table(GetTable* get_table, int success, int module,
                std::initializer_list<void*> functions) {
  void*** table = nullptr;
  unsigned size = 0;
  if (get_table(module, &table, &size) != success || table == nullptr) return;
  unsigned id = 0;
  for (void* function : functions) {
    ++id;
    if (id < size && table[id] != nullptr && function != nullptr) *table[id] = function;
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
