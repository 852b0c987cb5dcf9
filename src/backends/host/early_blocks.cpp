#include "backends/host/early_blocks.h"

#include <sys/auxv.h>

#include "backends/host/blocks.h"

namespace accelscope::host {
namespace {

struct EarlyBlock {
  /// Inverted, so that the search for leaks does not take it for the program's pointer.
  std::uintptr_t inverted_address;
  std::size_t bytes;
  std::uintptr_t caller;
};

constinit std::array<EarlyBlock, 4096> blocks{};
constinit std::size_t block_count = 0;
constinit bool overflowed = false;

/// What the loader sets up for itself is never freed, and is no part of the program.
bool is_loaders(const EarlyBlock& block) {
  const auto object = record::LoadedObject::containing(block.caller);
  return object && object->base() != 0 && object->base() == getauxval(AT_BASE);
}

}  // namespace

void add_early_block(std::uintptr_t address, std::size_t bytes, std::uintptr_t caller) {
  overflowed = overflowed || block_count == blocks.size();
  if (!overflowed) blocks[block_count++] = {~address, bytes, caller};
}

void remove_early_block(std::uintptr_t address) {
  const std::span known(blocks.data(), block_count);
  block_count -= std::ranges::remove(known, ~address, &EarlyBlock::inverted_address).size();
}

void write_early_blocks() {
  const trace::Settings& settings = record::settings();
  if (settings.host == trace::HostMode::off) return;
  if (overflowed && settings.host == trace::HostMode::all)
    record::note_bypass(state.pool, "too many blocks were allocated before libc was initialised");
  for (const EarlyBlock& block : std::span(blocks.data(), block_count)) {
    const std::uintptr_t address = ~block.inverted_address;
    if (is_loaders(block) ||
        (settings.host == trace::HostMode::large &&
         (block.bytes < trace::large_block_bytes || !state.large_blocks.add(address)))) {
      continue;
    }
    record::Recording recording;
    if (!recording) return;
    const FrameId frame = settings.stacks == trace::StackMode::none
                              ? FrameId::none
                              : record::Recording::frame_at(block.caller);
    recording.write({.address = address,
                     .value = block.bytes,
                     .stack = record::Recording::definitions().on_top_of(StackId::none, frame),
                     .pool = state.pool,
                     .kind = trace::EventKind::allocate});
  }
}

}  // namespace accelscope::host
