#pragma once

#include "record/backend.h"
#include "record/recorder.h"

namespace accelscope::device {

extern const record::Backend backend;

/// Like `record::open_pool`, but without a lock. The name's text must last, and never change.
PoolId pool(const record::PoolKind& kind, std::int32_t device);

/// Says of every driver's pool, now and later, that some of its calls go unseen.
void distrust_drivers(std::string_view reason);

}  // namespace accelscope::device
