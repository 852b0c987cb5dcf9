#pragma once

// What the hooks of CUDA's runtime and driver share. The runtime is often linked statically, and is
// then seen only through the driver's functions that it asks `cuGetProcAddress` for.

#include "backends/device/blocks.h"
#include "backends/device/hook.h"
#include "backends/device/work.h"

namespace accelscope::cuda {

using device::Call;
using device::Status;
using device::Word;

extern const record::Backend backend;

extern const device::Library runtime;
extern const device::Library driver;

/// Of the calling thread's current device, as the library that is being called knows it.
PoolId current_pool(const Call& call);
PoolId pool_on(std::int32_t device);
PoolId pinned_pool();

/// After an allocation. Only the current device can be asked.
void sample_usage(Call& call, PoolId pool, Word bytes);

void allocate(Call& call, const Word* out, Word bytes, const char* space = "device");

/// `pitch` is where the call says how long it made each row.
void allocate_rows(Call& call, const Word* out, const Word* pitch, Word width, Word rows);
void allocate_in_stream(Call& call, const Word* out, Word bytes, Word stream);
void allocate_pinned(Call& call, const Word* out, Word bytes);
void register_host(Call& call, Address at, Word bytes);

/// For memory that must be freed like any other, but whose bytes are another process's or API's.
void import_memory(Call& call, const Word* out, Address handle_bit = 0);

struct ArrayShape {
  Word element_bytes = 0;
  Word width = 0;
  Word height = 0;  ///< 0 in one dimension.
  Word depth = 0;   ///< 0 in one or two.
  unsigned flags = 0;
  unsigned levels = 1;
};

void create_array(Call& call, const Word* out, const ArrayShape& shape);

void free_device(Call& call, Address address);
void free_pinned(Call& call, Address address);
void reset(Call& call, PoolId pool);

void transfer(Call& call, Word stream, const device::Transfer& transfer);
void act(Call& call, Word stream, trace::EventKind kind);
void create_stream(Call& call, const Word* out);
void launch(Call& call, Word stream, const char* kernel);

/// Gives `handle` the name that `other` has.
void share_name(Word handle, Word other);

}  // namespace accelscope::cuda
