// The unwinder against the one that exceptions use, on call chains that keep changing.

#include "record/native_stack.h"

#include <alloca.h>
#include <gtest/gtest.h>
#include <unwind.h>

#include <bitset>
#include <csignal>
#include <functional>
#include <map>
#include <random>
#include <thread>

#include "record/stack_shapes.h"
#include "scratch.h"

namespace accelscope::record {
namespace {

using Addresses = std::vector<std::uintptr_t>;

struct Walker {
  Walker() {
    file.create(scratch.path().string(), control, false);
    definitions.open(file);
    code.open(definitions, nullptr);
  }

  /// Innermost first.
  Addresses walk(const CallSite& site) {
    stack->walk(site, code);
    Addresses addresses;
    for (const auto& frame : stack->frames()) addresses.insert(addresses.begin(), frame.pc);
    return addresses;
  }

  Scratch scratch;
  trace::ControlBlock control;
  ImageFile file;
  Definitions definitions;
  CodeIndex code;
  std::unique_ptr<NativeStack> stack = std::make_unique<NativeStack>();
  std::unique_ptr<StackShapes> shapes = std::make_unique<StackShapes>();
  std::map<std::uint64_t, Addresses> known;
  int walked = 0;
  int recalled = 0;
};

[[gnu::noinline]] void compare(Walker& walker) {
  const CallSite site = caller();
  Addresses expected;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* out) {
        if (const auto pc = _Unwind_GetIP(context)) static_cast<Addresses*>(out)->push_back(pc);
        return _URC_NO_REASON;
      },
      &expected);
  expected.erase(expected.begin());
  const bool too_deep = expected.size() > NativeStack::max_depth;
  if (too_deep) expected.resize(NativeStack::max_depth);

  const auto is_known = [&](std::uint64_t fingerprint) {
    const auto found = walker.known.find(fingerprint);
    EXPECT_TRUE(found == walker.known.end() || found->second == expected);
    return found != walker.known.end();
  };
  if (walker.shapes->recognize(site, 0, is_known)) {
    ++walker.recalled;
    return;
  }
  ++walker.walked;
  ASSERT_EQ(walker.walk(site), expected);
  ASSERT_EQ(walker.stack->is_cut(), too_deep);
  if (const auto fingerprint = walker.shapes->learn(site, 0, *walker.stack)) {
    ASSERT_EQ(walker.known.try_emplace(fingerprint, expected).first->second, expected);
  }
}

void keep(void* value) { asm volatile("" : : "r"(value) : "memory"); }

// NOLINTBEGIN(misc-no-recursion): the path says when to stop.
void descend(Walker& walker, std::string_view path);

[[gnu::noinline]] void with_alloca(Walker& walker, std::string_view path) {
  keep(alloca(16 * path.size() + 16));
  descend(walker, path);
  keep(nullptr);
}

[[gnu::noinline, gnu::no_sanitize_address]] void with_realigned_stack(Walker& walker,
                                                                      std::string_view path) {
  alignas(256) std::array<char, 256> aligned{};
  keep(&aligned);
  keep(alloca(path.size() + 1));
  descend(walker, path);
  keep(nullptr);
}

[[gnu::noinline, gnu::no_sanitize_address]] void with_large_frame(Walker& walker,
                                                                  std::string_view path) {
  std::array<char, 70'000> large;
  keep(&large);
  descend(walker, path);
  keep(nullptr);
}

/// Two functions with frames of one size, so that different stacks share their addresses.
template <int Twin>
[[gnu::noinline]] void plain(Walker& walker, std::string_view path) {
  descend(walker, path);
  asm volatile("" : : "i"(Twin));
}

/// libc is compiled without frame pointers, and uses that register for data.
[[gnu::noinline]] void through_libc(Walker& walker, std::string_view path) {
  std::pair<Walker*, std::string_view> rest(&walker, path);
  std::array<char, 2> items{};
  qsort_r(
      items.data(), items.size(), 1,
      [](const void*, const void*, void* context) {
        const auto& [next_walker, next_path] = *static_cast<decltype(rest)*>(context);
        descend(*next_walker, next_path);
        return 0;
      },
      &rest);
}

void descend(Walker& walker, std::string_view path) {
  constexpr std::array steps{plain<0>,         plain<1>,    with_alloca, with_realigned_stack,
                             with_large_frame, through_libc};
  if (path.empty()) {
    compare(walker);
  } else {
    steps.at(static_cast<std::size_t>(path[0] - '0'))(walker, path.substr(1));
  }
  keep(nullptr);
}
// NOLINTEND(misc-no-recursion)

void wander(Walker& walker) {
  std::mt19937 random(7);
  std::string path;
  for (int round = 0; round < 4000 && !testing::Test::HasFailure(); ++round) {
    const auto step = static_cast<char>('0' + random() % 6);
    if (path.size() < 8 && random() % 4 == 0) path += step;
    if (!path.empty() && random() % 4 == 0) path.pop_back();
    if (!path.empty() && random() % 2 == 0) path[random() % path.size()] = step;
    descend(walker, path);
  }
  EXPECT_GT(walker.recalled, 100);
}

TEST(NativeStack, AgreesWithTheSystemsUnwinder) {
  Walker walker;
  wander(walker);
}

TEST(NativeStack, AgreesOnAnotherThread) {
  Walker walker;
  std::thread(wander, std::ref(walker)).join();
}

TEST(NativeStack, KeepsTheInnermostFramesOfADeepStack) {
  Walker walker;
  for (const std::size_t depth : {400U, 1200U, 1201U, 400U, 480U, 520U, 3U})
    descend(walker, std::string(depth, '0'));
  EXPECT_EQ(walker.walked, 7);
}

/// Each of the 256 paths through the twins, three times.
void take_twin_paths(Walker& walker) {
  for (unsigned number = 0; number < 3 * 256; ++number) {
    descend(walker, std::bitset<8>(number).to_string());
  }
}

TEST(StackShapes, StacksThatShareAShapeAreEachUnwoundOnce) {
  Walker walker;
  std::thread(take_twin_paths, std::ref(walker)).join();
  EXPECT_EQ(walker.walked, 256);
  EXPECT_EQ(walker.recalled, 512);
}

[[gnu::noinline]] std::uint64_t learn_here(Walker& walker) {
  const CallSite site = caller();
  walker.walk(site);
  return walker.shapes->learn(site, 0, *walker.stack);
}

/// The other stack lies just under the thread's guard page.
TEST(StackShapes, NoneIsKeptOfAStackThatMayBeUnmapped) {
  static constexpr std::size_t bytes = 1U << 19U;
  static constexpr std::size_t guard = 1U << 16U;
  static std::function<void()> on_signal;
  void* memory =
      mmap(nullptr, 2 * bytes + guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_EQ(mprotect(static_cast<char*>(memory) + bytes, guard, PROT_NONE), 0);
  const auto run = [](void* lower) -> void* {
    Walker walker;
    std::uint64_t on_other_stack = 1;
    on_signal = [&] { on_other_stack = learn_here(walker); };
    const stack_t other{.ss_sp = lower, .ss_size = bytes};
    stack_t before{};
    sigaltstack(&other, &before);
    struct sigaction action{};
    action.sa_flags = SA_ONSTACK | SA_RESETHAND;
    action.sa_handler = [](int) { on_signal(); };
    sigaction(SIGUSR1, &action, nullptr);
    EXPECT_EQ(raise(SIGUSR1), 0);
    sigaltstack(&before, nullptr);
    EXPECT_EQ(on_other_stack, 0U);
    EXPECT_NE(learn_here(walker), 0U);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, static_cast<char*>(memory) + bytes + guard, bytes);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, memory), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  munmap(memory, 2 * bytes + guard);
}

TEST(StackShapes, AnotherThreadStartsAfresh) {
  Walker walker;
  while (walker.walked + walker.recalled != 3) {
    if (walker.recalled == 1) walker.shapes->forget();
    descend(walker, "0");
  }
  EXPECT_EQ(walker.walked, 2);
  EXPECT_EQ(walker.recalled, 1);
}

[[gnu::noinline]] bool returns_through(Walker& walker, const std::uintptr_t* slot) {
  return walker.stack->returns_through(caller(), slot, walker.code);
}

TEST(NativeStack, TellsAReturnAddressFromACopyOfIt) {
  Walker walker;
  [&]() __attribute__((noinline, no_sanitize_address)) {
    const auto* real = static_cast<const std::uintptr_t*>(__builtin_frame_address(0)) + 1;
    const std::uintptr_t copy = *real;
    EXPECT_TRUE(returns_through(walker, real));
    EXPECT_FALSE(returns_through(walker, &copy));
  }();
}

TEST(NativeStack, StopsAtAFramePointerThatLeadsNowhere) {
  Walker walker;
  CallSite site = caller();
  void* hole = mmap(nullptr, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  site.sp = address_of(hole);
  site.fp = site.sp + 64;
  EXPECT_EQ(walker.walk(site), Addresses{site.pc});
  munmap(hole, 1 << 20);
}

}  // namespace
}  // namespace accelscope::record
