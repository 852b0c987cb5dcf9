#pragma once

#include <string>
#include <vector>

#include "formats/catalog_builder.h"
#include "formats/memscope/stack_text.h"
#include "trace/process.h"

namespace accelscope::formats::memscope {

/// The tables that one process's records refer to. It refers to itself, so it must not move.
struct DumpedProcess {
  trace::ProcessInfo info;
  trace::Catalog catalog;
  CatalogBuilder builder{catalog};
  StackParser stacks{builder};
};

/// Pools are numbered from 1, in order.
inline const trace::PoolInfo& pool_of(const trace::ProcessInfo& process, PoolId id) {
  return process.pools[row(id) - 1];
}

}  // namespace accelscope::formats::memscope
