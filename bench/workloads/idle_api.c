/* Prints the nanoseconds that one API call takes when the recorder is not loaded. */
#include <stdio.h>
#include <time.h>

#include "accelscope/accelscope.h"

int main(void) {
  const long calls = 500000000;
  const clock_t start = clock();
  for (long call = 0; call < calls; ++call) accelscope_mark("idle");
  printf("%f\n", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)calls);
  return 0;
}
