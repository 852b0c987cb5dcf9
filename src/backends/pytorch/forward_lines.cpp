#include "backends/pytorch/forward_lines.h"

#include "record/recording.h"

namespace accelscope::pytorch {
namespace {

struct Node {
  std::atomic<std::uint32_t> number;  ///< Plus 1.
  std::atomic<StackId> stack;
};

using Nodes = std::array<Node, std::size_t{1} << 17U>;

constinit std::atomic<Nodes*> nodes{nullptr};

}  // namespace

void note_node(std::uint64_t number, const record::CallSite& site) {
  record::Recording recording;
  if (!recording || record::settings().stacks == trace::StackMode::none) return;
  Nodes* ring = record::map_once(nodes, record::map_process_pages);
  if (ring == nullptr) return;
  Node& node = (*ring)[number % ring->size()];
  const auto key = static_cast<std::uint32_t>(number + 1);
  const bool taken = node.number.load(std::memory_order_relaxed) == key;
  node.stack.store(taken ? StackId::none : recording.stack({.site = site}),
                   std::memory_order_relaxed);
  node.number.store(key, std::memory_order_relaxed);
}

StackId stack_of_node(std::uint64_t number) {
  const Nodes* ring = nodes.load(std::memory_order_acquire);
  if (ring == nullptr) return StackId::none;
  const Node& node = (*ring)[number % ring->size()];
  return node.number == static_cast<std::uint32_t>(number + 1) ? node.stack.load() : StackId::none;
}

}  // namespace accelscope::pytorch
