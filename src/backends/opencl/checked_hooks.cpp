// Calls that record nothing, and matter only to the checkers.

#include "backends/opencl/opencl.h"

namespace accelscope::opencl {

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_CHECK_HOOK(loader, Status, clGetMemObjectInfo,
                      (Word object, unsigned property, Word room, Word out, Word needed),
                      (object, property, room, out, needed))
ACCELSCOPE_CHECK_HOOK(loader, Status, clSetMemObjectDestructorCallback,
                      (Word object, Word callback, Word data), (object, callback, data))
ACCELSCOPE_CHECK_HOOK(loader, Status, clSetKernelArg,
                      (Word kernel, unsigned index, Word bytes, Word value),
                      (kernel, index, bytes, value))
ACCELSCOPE_CHECK_HOOK(loader, Status, clSetKernelArgSVMPointer,
                      (Word kernel, unsigned index, Word pointer), (kernel, index, pointer))
ACCELSCOPE_CHECK_HOOK(loader, void*, clCloneKernel, (Word kernel, Word status), (kernel, status))
ACCELSCOPE_CHECK_HOOK(loader, void*, clCreateUserEvent, (Word context, Word status),
                      (context, status))
ACCELSCOPE_CHECK_HOOK(loader, Status, clSetUserEventStatus, (Word event, int state), (event, state))
ACCELSCOPE_CHECK_HOOK(loader, Status, clSetEventCallback,
                      (Word event, int state, Word callback, Word data),
                      (event, state, callback, data))
ACCELSCOPE_CHECK_HOOK(loader, Status, clEnqueueNativeKernel,
                      (Word queue, Word function, Word values, Word bytes, unsigned count,
                       Word objects, Word places, unsigned waits, Word list, Word event),
                      (queue, function, values, bytes, count, objects, places, waits, list, event))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::opencl
