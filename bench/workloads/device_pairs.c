/* device_pairs PAIRS: halMemAlloc/halMemFree pairs, 20 frames deep. Prints the loop's CPU time. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "ladder.h"

/* NOLINTBEGIN(readability-identifier-naming): the driver's names. */
int halMemAlloc(void** out, uint64_t size, uint64_t flag);
int halMemFree(void* address);
/* NOLINTEND(readability-identifier-naming) */

enum { live_blocks = 64 };
static const uint64_t applications_device_memory = UINT64_C(33) << 56 | 1 << 10;

struct Work {
  uint64_t random;
  void* blocks[live_blocks];
};

static __attribute__((noinline)) void level20(struct Work* work, uint64_t path) {
  void** slot = &work->blocks[(work->random >> 40) % live_blocks];
  const uint64_t bytes = 512 + (work->random >> 50) % 32 * 512;
  (void)path;
  if (*slot != NULL && halMemFree(*slot) != 0) abort();
  if (halMemAlloc(slot, bytes, applications_device_memory) != 0) abort();
}

int main(int count, char** words) {
  const long pairs = count > 1 ? strtol(words[1], NULL, 10) : 0;
  static struct Work work;
  const clock_t start = clock();
  for (long pair = 0; pair < pairs; ++pair) {
    work.random = next_random(work.random);
    level2(&work, 0);
  }
  for (int slot = 0; slot < live_blocks; ++slot) halMemFree(work.blocks[slot]);
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  return 0;
}
