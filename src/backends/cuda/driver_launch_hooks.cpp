// The driver's streams and kernels.

#include "backends/cuda/cuda.h"
#include "backends/cuda/driver_types.h"
#include "backends/cuda/reader.h"
#include "backends/device/name_table.h"
#include "record/annotations.h"

namespace accelscope::cuda {
namespace {

using device::output;
using trace::EventKind;

void name_kernel(Call& call, const Word* out, const char* name) {
  if (call.succeeds()) device::names.copy({output(call, out)}, record::text_or_empty(name));
}

/// The driver's own answer comes first, because a handle's value is reused after its module is
/// gone.
const char* name_of(const Call& call, Word kernel) {
  for (const char* query : {"cuFuncGetName", "cuKernelGetName"}) {
    auto* ask = call.sibling<Status(const char**, Word)>(query);
    if (const char* name = nullptr; ask != nullptr && ask(&name, kernel) == 0) return name;
  }
  return device::names.find({kernel});
}

void launch_kernel(Call& call, Word stream, Word kernel) {
  const device::WatchedWork watched(reader, stream, trace::EventKind::launch);
  if (call.succeeds()) launch(call, stream, name_of(call, kernel));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_HOOK(driver, Status, cuStreamCreate, (Word* out, unsigned flags), (out, flags),
                create_stream(call, out))
ACCELSCOPE_HOOK(driver, Status, cuStreamCreateWithPriority,
                (Word* out, unsigned flags, int priority), (out, flags, priority),
                create_stream(call, out))
ACCELSCOPE_HOOK(driver, Status, cuStreamDestroy_v2, (Word stream), (stream),
                act(call, stream, EventKind::stream_end))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuStreamSynchronize, _ptsz, (Word stream), (stream),
                     act(call, stream, EventKind::synchronize))
ACCELSCOPE_HOOK(driver, Status, cuCtxSynchronize, (), (), act(call, 0, EventKind::synchronize))
ACCELSCOPE_HOOK(driver, Status, cuCtxSynchronize_v2, (Word context), (context),
                act(call, 0, EventKind::synchronize))

ACCELSCOPE_HOOK(driver, Status, cuModuleGetFunction, (Word* out, Word module, const char* name),
                (out, module, name), name_kernel(call, out, name))
ACCELSCOPE_HOOK(driver, Status, cuLibraryGetKernel, (Word* out, Word library, const char* name),
                (out, library, name), name_kernel(call, out, name))
ACCELSCOPE_HOOK(driver, Status, cuKernelGetFunction, (Word* out, Word kernel), (out, kernel),
                share_name(output(call, out), kernel))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuLaunchKernel, _ptsz,
                     (Word kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                      unsigned bz, unsigned shared, Word stream, Word values, Word extra),
                     (kernel, gx, gy, gz, bx, by, bz, shared, stream, values, extra),
                     launch_kernel(call, stream, kernel))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuLaunchCooperativeKernel, _ptsz,
                     (Word kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                      unsigned bz, unsigned shared, Word stream, Word values),
                     (kernel, gx, gy, gz, bx, by, bz, shared, stream, values),
                     launch_kernel(call, stream, kernel))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuLaunchKernelEx, _ptsz,
                     (const DriverLaunch* config, Word kernel, Word values, Word extra),
                     (config, kernel, values, extra),
                     if (config != nullptr) launch_kernel(call, config->stream, kernel))
ACCELSCOPE_TWIN_HOOK(driver, Status, cuGraphLaunch, _ptsz, (Word graph, Word stream),
                     (graph, stream), if (call.succeeds()) device::note_graph_launch())
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::cuda
