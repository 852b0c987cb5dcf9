/* Steps in which 8,192 stacks allocate, and then free, with a load that varies and creeps up. It
 * prints the most bytes that were live at once, as it counted them itself. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { depth = 13, stacks = 1 << depth, blocks_per_stack = 32 };

static void* blocks[stacks * blocks_per_stack];
static long count;
static uint64_t live_bytes;
static uint64_t state = 1;

static uint64_t next_random(void) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 33;
}

/* Each level has two call sites. The asm keeps the calls apart and real. */
// NOLINTNEXTLINE(misc-no-recursion): the recursion is what makes the stacks.
static __attribute__((noinline)) void descend(int levels, uint64_t largest) {
  if (levels == 0) {
    for (int block = 0; block < blocks_per_stack; ++block) {
      const uint64_t bytes = 1 + next_random() % largest;
      blocks[count++] = malloc(bytes);
      live_bytes += bytes;
    }
    return;
  }
  descend(levels - 1, largest);
  __asm__ volatile("nop");
  descend(levels - 1, largest);
  __asm__ volatile("");
}

int main(int argc, char** argv) {
  uint64_t peak_bytes = 0;
  const long pairs = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  for (long done = 0, step = 0; done < pairs; ++step) {
    descend(depth, 64 + (uint64_t)step + next_random() % 128);
    if (live_bytes > peak_bytes) peak_bytes = live_bytes;
    for (done += count; count != 0; --count) free(blocks[count - 1]);
    live_bytes = 0;
  }
  printf("%llu\n", (unsigned long long)peak_bytes);
  return 0;
}
