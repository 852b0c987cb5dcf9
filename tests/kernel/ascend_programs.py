"""Builds Ascend C programs that hold many cases, so that one compile serves many tests."""

import textwrap

from harness import COMMAND, Lab, Source, check

PRELUDE = """\
#include <cstring>
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;

template <class T> __aicore__ inline GlobalTensor<T> global(GM_ADDR address) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer((__gm__ T*)address);
  return tensor;
}
template <HardEvent event> __aicore__ inline void hand_over() {
  SetFlag<event>(EVENT_ID0);
  WaitFlag<event>(EVENT_ID0);
}
"""


def build(directory, text, *flags, name="program.asc"):
    path = Lab(directory).write(name, PRELUDE + textwrap.dedent(text)).path
    check(COMMAND, "cc", path, "-o", path.with_suffix(""), *flags)
    return Source(path, path.with_suffix(""))
