#include "backends/device/blocks.h"

#include "backends/device/checker.h"
#include "record/recording.h"
#include "record/watch.h"

namespace accelscope::device {

constinit thread_local Descent descent;

namespace {

using record::Recording;
using trace::EventKind;
using trace::Outcome;

enum class Asker : std::uint8_t { program, runtime };

Asker asker_of_this_call() { return Call::is_outermost() ? Asker::program : Asker::runtime; }

bool is_handle(Address address) { return (address & trace::handle_bit) != 0; }

/// The outermost call's stack. It ends in the code that asked, whatever stacks the user chose,
/// because that is what tells a leak from memory that a library keeps.
StackId asking_stack(Recording& recording, Asker asker) {
  record::Definitions& definitions = Recording::definitions();
  StackId stack = recording.stack({.site = descent.site, .with_caller = true});
  if (stack == StackId::none)
    stack = definitions.on_top_of(stack, Recording::frame_at(descent.site.pc));
  if (asker == Asker::program) return stack;
  return definitions.on_top_of(stack, Recording::frame_at(descent.entry + 1));
}

void write_block(EventKind kind, const Block& block, Asker asker) {
  if (block.pool == PoolId::none) return;
  const auto& [owner, space, pages] = block.label;
  trace::Event event{
      .address = block.address, .value = block.bytes, .pool = block.pool, .kind = kind};
  if (Recording recording; recording) {
    record::Definitions& definitions = Recording::definitions();
    event.stack = definitions.on_top_of(asking_stack(recording, asker),
                                        definitions.label_frame(owner, space, pages));
    recording.write(event);
  }
  if (checker() != nullptr && kind != EventKind::out_of_memory) [[unlikely]] {
    tell_checker(event, asker == Asker::program ? space : "");
  }
}

void write_block(const Block& block, Asker asker) {
  write_block(is_handle(block.address) ? EventKind::create : EventKind::allocate, block, asker);
}

/// Removes the newest waiting block that passes `test`.
template <class Test>
std::optional<Block> take_waiting(Test test) {
  Block* const first = descent.waiting.data();
  for (std::size_t index = descent.waiting_count; index-- != 0;) {
    const Block found = first[index];
    if (!test(found)) continue;
    std::copy(first + index + 1, first + descent.waiting_count--, first + index);
    return found;
  }
  return std::nullopt;
}

void write_waiting() {
  for (std::size_t index = 0; index < descent.waiting_count; ++index) {
    write_block(descent.waiting[index], Asker::runtime);
  }
  descent.waiting_count = 0;
}

void wait_for_outer_call(const Block& block) {
  if (descent.waiting_count == descent.waiting.size()) write_waiting();
  descent.waiting[descent.waiting_count++] = block;
}

/// A layer may pad and align the block of the layer below, or wrap its handle.
void adopt_inner_block(Block& block) {
  const auto inner = take_waiting([&](const Block& each) {
    return is_handle(each.address) ? is_handle(block.address)
                                   : block.address - each.address < std::max<Word>(each.bytes, 1);
  });
  if (!inner) return;
  block.pool = inner->pool;
  block.label = inner->label;
}

}  // namespace

bool allocates(Call& call) {
  descent.purpose.allocating = true;
  if (call.succeeds() || call.library().is_out_of_memory(call.status())) return true;
  if (!call.outer_purpose().allocating) write_waiting();
  return false;
}

void add_block(Call& call, Block&& block) {
  if (block.address != 0 && descent.waiting_count != 0) adopt_inner_block(block);
  if (call.outer_purpose().allocating) {
    // A failure here may only be the first try of several.
    if (block.address != 0) wait_for_outer_call(block);
    return;
  }
  write_waiting();
  if (block.address != 0) {
    write_block(block, asker_of_this_call());
  } else if (!call.succeeds()) {
    write_block(EventKind::out_of_memory, block, asker_of_this_call());
  }
}

void begin_free(PoolId guess, Address address) {
  if (record::is_watching()) record::end_watches_in(address, 1, descent.site);
  if (guess == PoolId::none) return;
  trace::Event event{.address = address, .pool = guess, .kind = EventKind::release};
  if (Recording recording; recording) {
    event.stack = recording.stack({.site = descent.site, .freeing = true});
    recording.write(event);
  }
  tell_checker(event);
}

void end_free(Address address, Outcome outcome) {
  if (Recording recording; recording) {
    recording.append({.address = address, .value = word(outcome), .kind = EventKind::outcome});
  }
}

void free_block(Call& call, PoolId guess, Address address) {
  if (address == 0 || address == call.outer_purpose().freeing) return;
  // A driver may retain and release a handle while it maps or unmaps it.
  if (is_handle(address) && call.outer_purpose().mapping) return;
  if (const auto waiting =
          take_waiting([&](const Block& each) { return each.address == address; })) {
    write_block(*waiting, Asker::runtime);
  }
  descent.purpose.freeing = address;
  begin_free(guess, address);
  const Outcome outcome = call.library().outcome_of_free(call.status());
  end_free(address,
           Call::is_outermost() || outcome == Outcome::refused ? outcome : Outcome::trusted);
}

bool shares(Call& call) {
  descent.purpose.mapping = true;
  return call.succeeds() && !call.outer_purpose().mapping;
}

void retain(PoolId guess, Address handle) {
  if (Recording recording; recording && guess != PoolId::none) {
    recording.write({.address = handle, .pool = guess, .kind = EventKind::retain});
  }
}

void attach(PoolId guess, Address at, Address handle) {
  if (const auto waiting =
          take_waiting([&](const Block& each) { return each.address == handle; })) {
    write_block(*waiting, Asker::runtime);
  }
  if (Recording recording; recording && guess != PoolId::none) {
    recording.write({.address = at,
                     .value = handle,
                     .stack = recording.stack({.site = descent.site}),
                     .pool = guess,
                     .kind = EventKind::attach});
  }
}

void detach(Call& call, Address at, std::uint64_t bytes) {
  descent.purpose.mapping = true;
  if (call.outer_purpose().mapping) return;
  if (Recording recording; recording) {
    recording.write({.address = at, .value = bytes, .kind = EventKind::detach});
  }
}

bool is_usage_due(Call& call, PoolId pool, std::uint64_t bytes) {
  constexpr std::uint32_t interval = 16U << 20U;
  static constinit std::array<std::atomic<std::uint32_t>, trace::RawEventCoder::max_pool + 1>
      credits{};
  if (!Call::is_outermost()) return false;
  const std::uint32_t credit = credits[row(pool)].load(std::memory_order_relaxed);
  const bool due = bytes >= credit || !call.succeeds();
  credits[row(pool)].store(due ? interval : credit - static_cast<std::uint32_t>(bytes),
                           std::memory_order_relaxed);
  return due && record::is_recording();
}

void write_usage(PoolId pool, std::uint64_t free_bytes, std::uint64_t total_bytes) {
  if (Recording recording; recording && free_bytes <= total_bytes && total_bytes != 0) {
    recording.write({.address = total_bytes,
                     .value = total_bytes - free_bytes,
                     .pool = pool,
                     .kind = EventKind::device_usage});
  }
}

}  // namespace accelscope::device
