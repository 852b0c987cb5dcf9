#pragma once

// What calls that take and give back memory mean, whoever's they are.

#include "backends/device/call.h"

namespace accelscope::device {

inline Address handle(Word value) { return value == 0 ? 0 : value | trace::handle_bit; }

/// Runs an allocating call. True if it gave a block or ran out of memory: `add_block` must follow.
bool allocates(Call& call);

/// What the call put at `out`, or 0 if it failed.
inline Word output(Call& call, const Word* out) {
  return call.succeeds() && out != nullptr ? *out : 0;
}

/// If an inner layer gave the same block, it is that layer which knows the pool and the label.
void add_block(Call& call, Block&& block);

/// Runs a freeing call. `guess` is the pool of the thread's current device.
void free_block(Call& call, PoolId guess, Address address);

/// For the blocks of a call that frees several: `begin_free` before it runs, `end_free` after.
void begin_free(PoolId guess, Address address);
void end_free(Address address, trace::Outcome outcome);

/// Runs a call that maps or retains. True if that happened and no outer call will say so too.
bool shares(Call& call);

void retain(PoolId guess, Address handle);
void attach(PoolId guess, Address at, Address handle);

/// Runs a call that ends the mappings in a range.
void detach(Call& call, Address at, std::uint64_t bytes);

/// Whether this allocation makes it time to ask how full the device is, which is slow.
bool is_usage_due(Call& call, PoolId pool, std::uint64_t bytes);
void write_usage(PoolId pool, std::uint64_t free_bytes, std::uint64_t total_bytes);

}  // namespace accelscope::device
