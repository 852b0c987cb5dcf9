#include "check/sink.h"

#include <cxxabi.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <ranges>

namespace accelscope::check {
namespace {

using trace::EventKind;

constexpr std::size_t most_notes = 50;

std::string demangled(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;
  // Before GCC 13 the library does not know `_Float16`. "Dh" is `half`.
  std::string known = name;
  for (std::size_t at = 0; (at = known.find("DF16_", at)) != std::string::npos;)
    known.replace(at, 5, "Dh");
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(known.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

std::string key_of(const Fault& fault) {
  std::string key = fmt::format("{} {}\n{}\n{}\n", name_of(fault.kind), name_of(fault.severity),
                                fault.kernel, fault.cause);
  if (!fault.place.lines.empty()) {
    const SourceLine& innermost = fault.place.lines.front();
    return key + fmt::format("{}:{}", innermost.file, innermost.line);
  }
  key += std::to_string(row(fault.place.stack));
  for (const RelatedPlace& other : fault.related) key += fmt::format(" {}", row(other.place.stack));
  return key;
}

}  // namespace

Sink::Sink(Settings settings, const Journal* journal)
    : settings_(std::move(settings)), journal_(journal) {
  write_detail(Detail::tools, text(settings_.tool_list()));
  // Only the report knows which lines the host's stacks are, so it applies the rules again.
  for (const Suppression& rule : settings_.suppressions) {
    if (!rule.file.empty()) write_detail(Detail::suppression, text(rule.text()));
  }
}

StackId Sink::host_stack() const { return journal_ != nullptr ? journal_->stack() : StackId::none; }

std::uint64_t Sink::text(std::string_view words) const {
  return journal_ != nullptr ? row(journal_->string(words)) : 0;
}

StackId Sink::stack_of(const Place& place) const {
  StackId stack = place.stack;
  if (journal_ == nullptr) return stack;
  for (const SourceLine& each : std::views::reverse(place.lines))
    stack = journal_->with_line(stack, each.file, each.line, each.function);
  return stack;
}

bool Sink::write(const trace::Event& event) {
  if (journal_ == nullptr || journal_->write(event)) return true;
  note("what was checked while nothing was being recorded is not in this report");
  return false;
}

void Sink::write_detail(Detail detail, std::uint64_t value, std::string_view name) {
  write({.address = text(name) << 8U | static_cast<std::uint8_t>(detail),
         .value = value,
         .kind = EventKind::check_detail});
}

bool Sink::selects(std::uint64_t number, std::string_view mangled, std::string_view name) const {
  const auto is_in_name = [&](const std::string& part) {
    return name.find(part) != std::string_view::npos || mangled == part;
  };
  return number >= settings_.launches.first && number <= settings_.launches.last &&
         (settings_.kernel_names.empty() ||
          std::ranges::any_of(settings_.kernel_names, is_in_name));
}

bool Sink::selects_next(std::string_view kernel) const {
  return selects(launches_ + 1, kernel, demangled(kernel));
}

Launch Sink::begin_launch(std::string_view kernel, std::optional<StackId> stack) {
  Launch launch{.number = ++launches_, .kernel = demangled(kernel)};
  launch.selected = selects(launch.number, kernel, launch.kernel);
  if (launch.selected) launch.stack = stack ? *stack : host_stack();
  write({.address = launch.number,
         .value = text(launch.kernel),
         .stack = launch.stack,
         .kind = EventKind::checked_launch});
  if (!launch.selected) end_launch(launch, unchecked, "left out by a filter");
  return launch;
}

void Sink::describe_launch(std::span<const LaunchRange> ranges) {
  for (const LaunchRange& range : ranges) {
    write({.address = range.address, .value = range.bytes, .kind = EventKind::launch_range});
    write({.address = static_cast<std::uint64_t>(range.argument) + 1,
           .value = text(range.role) << 8U | range.permission,
           .kind = EventKind::launch_detail});
  }
}

void Sink::end_launch(const Launch& launch, Depth depth, std::string_view why_not) {
  write({.address = launch.number,
         .value = text(why_not) << 8U | depth,
         .kind = EventKind::check_total});
}

bool Sink::suppresses(const Fault& fault) const {
  return std::ranges::any_of(settings_.suppressions, [&](const Suppression& rule) {
    const auto matches = [&](const SourceLine& at) {
      return rule.matches(fault.kind, fault.kernel, at.file, at.line);
    };
    return matches({}) || std::ranges::any_of(fault.place.lines, matches);
  });
}

bool Sink::describe(std::uint64_t number, const Fault& fault) {
  if (!write({.address = number,
              .value = text(name_of(fault.kind)),
              .stack = stack_of(fault.place),
              .kind = EventKind::fault}))
    return false;
  write_detail(Detail::severity, static_cast<std::uint64_t>(fault.severity));
  write_detail(Detail::kernel, text(fault.kernel));
  write_detail(Detail::cause, text(fault.cause));
  write_detail(Detail::message, text(fault.message));
  for (const std::string& sentence : fault.details) write_detail(Detail::sentence, text(sentence));
  write_detail(Detail::help, text(fault.help));
  if (fault.bytes) write_detail(Detail::bytes, *fault.bytes);
  write_detail(Detail::pool, text(fault.pool));
  write_detail(Detail::device, static_cast<std::uint32_t>(fault.device));
  for (const auto& [name, value] : fault.evidence) {
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      write_detail(Detail::integer, static_cast<std::uint64_t>(*integer), name);
    } else if (const auto* real = std::get_if<double>(&value)) {
      write_detail(Detail::real, std::bit_cast<std::uint64_t>(*real), name);
    } else {
      write_detail(Detail::text, text(std::get<std::string>(value)), name);
    }
  }
  for (const auto& [role, place] : fault.related)
    write({.value = text(role), .stack = stack_of(place), .kind = EventKind::fault_place});
  return true;
}

bool Sink::report(const Fault& fault) {
  const bool suppressed = suppresses(fault);
  const std::lock_guard lock(causes_mutex_);
  std::uint64_t number = suppressed_cause;
  if (!suppressed) {
    Cause& cause = causes_.try_emplace(key_of(fault), Cause{causes_.size() + 1}).first->second;
    cause.described = cause.described || describe(cause.number, fault);
    number = cause.number;
  }
  write({.address = number, .value = fault.count, .kind = EventKind::fault_count});
  return !suppressed;
}

void Sink::note(std::string_view text) {
  const std::lock_guard lock(notes_mutex_);
  if (journal_ == nullptr || notes_.size() > most_notes || std::ranges::count(notes_, text) != 0)
    return;
  notes_.emplace_back(text);
  journal_->note(notes_.size() > most_notes ? "check had more notes than these" : text);
}

}  // namespace accelscope::check
