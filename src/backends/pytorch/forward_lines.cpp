#include "backends/pytorch/forward_lines.h"

#include <utility>

#include "record/recording.h"

namespace accelscope::pytorch {
namespace {

struct Node {
  std::atomic<std::uint32_t> number;  ///< Plus 1.
  std::atomic<StackId> stack;
};

using Nodes = std::array<Node, std::size_t{1} << 17U>;

constinit std::atomic<Nodes*> nodes{nullptr};
constinit record::Next<std::uint64_t()> next_number("_ZN2at15sequence_number4peekEv");

[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t first_unnoted = 0;

}  // namespace

void note_new_nodes() {
  const std::uint64_t end = next_number.get() != nullptr ? next_number() : 0;
  if (end == first_unnoted) return;
  const std::uint64_t first = std::exchange(first_unnoted, end);
  record::Recording recording;
  Nodes* ring = recording ? record::map_once(nodes, record::map_process_pages) : nullptr;
  if (ring == nullptr || end - first > ring->size()) return;
  const StackId stack = recording.stack({.site = record::caller()});
  for (std::uint64_t number = first; number != end; ++number) {
    Node& node = (*ring)[number % ring->size()];
    const auto key = static_cast<std::uint32_t>(number + 1);
    const bool taken = node.number.load(std::memory_order_relaxed) == key;
    node.stack.store(taken ? StackId::none : stack, std::memory_order_relaxed);
    node.number.store(key, std::memory_order_relaxed);
  }
}

StackId stack_of_node(std::uint64_t number) {
  const Nodes* ring = nodes.load(std::memory_order_acquire);
  if (ring == nullptr) return StackId::none;
  const Node& node = (*ring)[number % ring->size()];
  return node.number == static_cast<std::uint32_t>(number + 1) ? node.stack.load() : StackId::none;
}

}  // namespace accelscope::pytorch
