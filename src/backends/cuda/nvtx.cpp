// NVTX: the program's headers open $NVTX_INJECTION64_PATH, which fills their tables of functions.

#include "backends/cuda/cuda.h"
#include "backends/device/annotations.h"
#include "backends/device/name_table.h"
#include "base/utf8.h"
#include "record/annotations.h"

namespace accelscope::cuda {
namespace {

using device::Domain;
using record::PathText;

/// `nvtxEventAttributes_t`.
struct Attributes {
  std::array<Word, 4> others;
  std::int32_t message_type;  ///< 1 narrow, 2 wide, 3 registered.
  const void* message;
};

struct Callbacks {
  std::size_t size;
  device::GetTable* get_table;
};

/// What a push and a pop return to a program that has no tool attached.
constexpr int untracked = -2;

PathText text_of(const char* text) {
  PathText copy;
  copy << record::text_or_empty(text);
  return copy;
}

PathText text_of(const wchar_t* text) {
  PathText utf8;
  for (; text != nullptr && *text != 0; ++text) {
    utf8 << Utf8(static_cast<std::uint32_t>(*text)).view();
  }
  return utf8;
}

PathText text_of(const Attributes* attributes) {
  if (attributes == nullptr || attributes->message_type < 1 || attributes->message_type > 3)
    return {};
  if (attributes->message_type == 2)
    return text_of(static_cast<const wchar_t*>(attributes->message));
  return text_of(static_cast<const char*>(attributes->message));
}

/// Each domain has its own stack of ranges in each thread. Only the depth is kept: the thread, the
/// domain and the depth together identify a range.
struct Nesting {
  Domain domain;
  Word depth;

  [[nodiscard]] Word range() const { return Word{1} << 63U | (device::word(this) ^ depth << 48U); }
};

[[gnu::tls_model("initial-exec")]] constinit thread_local std::array<Nesting, 16> nestings{};

Nesting* open_nesting(Domain domain) {
  auto* found = std::ranges::find_if(
      nestings, [&](const Nesting& each) { return each.depth != 0 && each.domain == domain; });
  return found == nestings.end() ? nullptr : found;
}

template <class Message>
void mark_in(Domain domain, Message message) {
  device::mark(domain, text_of(message).view());
}

template <class Message>
Word start_in(Domain domain, Message message) {
  const Word range = record::new_range();
  device::begin_range(range, domain, text_of(message).view());
  return range;
}

void end_in(Domain /*domain*/, Word range) { record::end_range(range); }

template <class Message>
int push_in(Domain domain, Message message) {
  Nesting* nesting = open_nesting(domain);
  if (nesting == nullptr) nesting = std::ranges::find(nestings, 0U, &Nesting::depth);
  if (nesting == nestings.end()) {
    record::note("NVTX ranges were dropped: a thread had them open in more than 16 domains");
    return untracked;
  }
  *nesting = {domain, nesting->depth + 1};
  device::begin_range(nesting->range(), domain, text_of(message).view());
  return untracked;
}

int pop_in(Domain domain) {
  if (Nesting* nesting = open_nesting(domain)) {
    record::end_range(nesting->range());
    --nesting->depth;
  }
  return untracked;
}

template <class Message>
void mark(Message message) {
  mark_in(nullptr, message);
}

template <class Message>
Word start(Message message) {
  return start_in(nullptr, message);
}

template <class Message>
int push(Message message) {
  return push_in(nullptr, message);
}

int pop() { return pop_in(nullptr); }

template <class Message>
const char* keep(Message message) {
  return device::names.intern(text_of(message).view());
}

template <class Message>
const char* keep_in(Domain /*domain*/, Message message) {
  return keep(message);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" ACCELSCOPE_EXPORT int InitializeInjectionNvtx2(
    const void* (*get_export)(std::uint32_t)) {
  using device::slot;
  using Full = const Attributes*;
  using Narrow = const char*;
  using Wide = const wchar_t*;
  const auto* callbacks = static_cast<const Callbacks*>(get_export(1));
  if (callbacks == nullptr || !record::start()) return 0;
  constexpr int core = 1;
  constexpr int domains = 5;
  device::fill_table(callbacks->get_table, 1, core,
                     {slot(mark<Full>), slot(mark<Narrow>), slot(mark<Wide>), slot(start<Full>),
                      slot(start<Narrow>), slot(start<Wide>), slot(record::end_range),
                      slot(push<Full>), slot(push<Narrow>), slot(push<Wide>), slot(pop)});
  device::fill_table(callbacks->get_table, 1, domains,
                     {slot(mark_in<Full>), slot(start_in<Full>), slot(end_in), slot(push_in<Full>),
                      slot(pop_in), nullptr, nullptr, nullptr, nullptr, slot(keep_in<Narrow>),
                      slot(keep_in<Wide>), slot(keep<Narrow>), slot(keep<Wide>)});
  return 1;
}

}  // namespace accelscope::cuda
