#include "kernel/executor/reporter.h"

#include <link.h>
#include <unwind.h>

#include <cstdio>

#include "base/text.h"

extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
[[gnu::visibility("hidden")]] extern const char __ehdr_start[];
[[gnu::visibility("hidden")]] extern const char __etext[];
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

// The recorder's and the checkers'. Each is null unless its library was preloaded.
[[gnu::weak, gnu::visibility("default")]] const accelscope::check::Journal*
accelscope_check_journal();
[[gnu::weak, gnu::visibility("default")]] accelscope::check::Sink* accelscope_check_sink(
    const char* version);
}

namespace accelscope::kernel {
namespace {

constexpr std::size_t most_printed = 20;

#if defined(__aarch64__)
constexpr int frame_pointer_register = 29;
#else
constexpr int frame_pointer_register = 6;
#endif

_Unwind_Reason_Code stop_outside_library(_Unwind_Context* frame, void* found) {
  const std::uintptr_t pc = _Unwind_GetIP(frame);
  if (pc >= reinterpret_cast<std::uintptr_t>(__ehdr_start) &&
      pc <= reinterpret_cast<std::uintptr_t>(__etext)) {
    return _URC_NO_REASON;
  }
  *static_cast<record::CallSite*>(found) = {pc, _Unwind_GetCFA(frame),
                                            _Unwind_GetGR(frame, frame_pointer_register)};
  return _URC_END_OF_STACK;
}

}  // namespace

Reporter::Reporter() {
  const bool is_checked = accelscope_check_sink != nullptr;
  if (is_checked) sink_ = accelscope_check_sink(ACCELSCOPE_VERSION);
  if (accelscope_check_journal != nullptr && is_checked == (sink_ != nullptr)) {
    journal_ = accelscope_check_journal();
  }
  if (sink_ != nullptr) return;

  check::Settings settings = check::Settings::from_environment();
  if (!is_checked) settings.tools = {"memcheck", "synccheck"};
  own_sink_ = std::make_unique<check::Sink>(std::move(settings), nullptr);
  sink_ = own_sink_.get();
  if (is_checked) {
    note("this program was built by accelscope " ACCELSCOPE_VERSION
         ", so its findings are printed here and not reported; build it again");
  }
}

StackId Reporter::caller() const {
  if (journal_ == nullptr) return StackId::none;
  record::CallSite site;
  _Unwind_Backtrace(stop_outside_library, &site);
  return site.pc != 0 ? journal_->stack_at(site) : StackId::none;
}

void Reporter::record(trace::EventKind kind, std::string_view pool, StackId stack, Address address,
                      std::uint64_t bytes) const {
  if (journal_ == nullptr) return;
  journal_->write({.address = address,
                   .value = bytes,
                   .stack = stack,
                   .pool = journal_->pool(pool),
                   .kind = kind});
}

void Reporter::print_once(const std::string& cause, const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (printed_.size() > most_printed || !printed_.insert(cause).second) return;
  const std::string line = printed_.size() > most_printed
                               ? "there are more faults; `accelscope check` reports them all"
                               : printable(text);
  std::ignore = std::fprintf(stderr, "accelscope: %s\n", line.c_str());
}

void Reporter::report(const check::Fault& fault) {
  if (!sink_->report(fault) || !own_sink_) return;
  std::string place;
  if (!fault.place.lines.empty()) {
    const check::SourceLine& line = fault.place.lines.front();
    place = fmt::format("{}:{}: ", base_name(line.file), line.line);
  }
  print_once(fmt::format("{}{} {}", place, name_of(fault.kind), fault.cause),
             fmt::format("{}{}: {} [{}]", place, name_of(fault.severity), fault.message,
                         name_of(fault.kind)));
}

void Reporter::note(std::string_view text) {
  if (own_sink_) return print_once(std::string(text), std::string(text));
  sink_->note(text);
}

}  // namespace accelscope::kernel
