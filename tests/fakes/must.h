/* Comes first in every test program that uses a device. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif
#include <stdio.h>
#include <stdlib.h>

/* Ends the program unless the call gives the result that it gives without a profiler. */
#define GIVES(expected, call) must_give((long)(expected), (long)(call), #call)
#define OK(call) must_give(0, (long)(call), #call)

static inline void must_give(long expected, long result, const char* call) {
  if (result == expected) return;
  fprintf(stderr, "%s gave %ld, not %ld\n", call, result, expected);
  exit(70);
}
