// Calls that record nothing, and matter only to the checkers.

#include "backends/ascend/ascend.h"

namespace accelscope::ascend {
namespace {

/// It has no memory of its own to run out of.
constinit const device::Library dump{"ascend.dump", "AdumpGetDFXInfoAddrForDynamic"};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-unused-parameters)
ACCELSCOPE_CHECK_HOOK(acl, Status, aclrtGetMemInfo, (int kind, Word free, Word total),
                      (kind, free, total))
ACCELSCOPE_CHECK_HOOK(acl, Status, aclrtIpcMemGetExportKey,
                      (Word block, Word bytes, Word key, Word room, Word flags),
                      (block, bytes, key, room, flags))
ACCELSCOPE_CHECK_HOOK(acl, Status, aclrtBinaryLoadFromData,
                      (Word image, Word bytes, Word options, Word out),
                      (image, bytes, options, out))
ACCELSCOPE_CHECK_HOOK(acl, Status, aclrtBinaryLoadFromFile, (Word path, Word options, Word out),
                      (path, options, out))
ACCELSCOPE_CHECK_HOOK(acl, Status, aclrtBinaryGetFunctionByEntry,
                      (Word binary, Word entry, Word out), (binary, entry, out))
ACCELSCOPE_CHECK_HOOK(acl, Status, aclmdlRICaptureBegin, (Word stream, int mode), (stream, mode))
ACCELSCOPE_CHECK_HOOK(acl, Status, aclmdlRICaptureEnd, (Word stream, Word model), (stream, model))
ACCELSCOPE_CHECK_HOOK(runtime, Status, rtIpcSetMemoryName,
                      (Word block, Word bytes, Word name, Word room), (block, bytes, name, room))
ACCELSCOPE_CHECK_HOOK(runtime, Status, rtDevBinaryRegister, (Word binary, Word out), (binary, out))
ACCELSCOPE_CHECK_HOOK(runtime, Status, rtSetExceptionExtInfo, (Word info), (info))
ACCELSCOPE_CHECK_HOOK(dump, void*, AdumpGetDFXInfoAddrForDynamic, (unsigned words, Word key),
                      (words, key))
// NOLINTEND(readability-identifier-naming,misc-unused-parameters)

}  // namespace accelscope::ascend
