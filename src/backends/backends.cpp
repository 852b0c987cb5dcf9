#include <array>

#include "backends/ascend/ascend.h"
#include "backends/cuda/cuda.h"
#include "backends/device/pools.h"
#include "backends/host/host.h"
#include "backends/python/python.h"
#include "backends/pytorch/pytorch.h"

namespace accelscope::record {

std::span<const Backend* const> backends() {
  // `host` comes last: its search for leaks should see the process as all others leave it.
  static constexpr std::array all{&python::backend, &pytorch::backend, &device::backend,
                                  &ascend::backend, &cuda::backend,    &host::backend};
  return all;
}

}  // namespace accelscope::record
