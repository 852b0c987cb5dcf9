/* device_pairs PAIRS: halMemAlloc/halMemFree pairs, 20 frames deep. Prints the loop's CPU time. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* NOLINTBEGIN(readability-identifier-naming): the driver's names. */
int halMemAlloc(void** out, uint64_t size, uint64_t flag);
int halMemFree(void* address);
/* NOLINTEND(readability-identifier-naming) */

enum { live_blocks = 64 };
static const uint64_t applications_device_memory = UINT64_C(33) << 56 | 1 << 10;

static void* blocks[live_blocks];

static __attribute__((noinline)) void level20(uint64_t random) {
  void** slot = &blocks[(random >> 40) % live_blocks];
  if (*slot != NULL && halMemFree(*slot) != 0) abort();
  if (halMemAlloc(slot, 512 + (random >> 50) % 32 * 512, applications_device_memory) != 0) abort();
}

/* The asm keeps each call from becoming a jump. */
#define LEVEL(name, next)                                       \
  static __attribute__((noinline)) void name(uint64_t random) { \
    next(random);                                               \
    __asm__ volatile("");                                       \
  }
LEVEL(level19, level20)
LEVEL(level18, level19)
LEVEL(level17, level18)
LEVEL(level16, level17)
LEVEL(level15, level16)
LEVEL(level14, level15)
LEVEL(level13, level14)
LEVEL(level12, level13)
LEVEL(level11, level12)
LEVEL(level10, level11)
LEVEL(level9, level10)
LEVEL(level8, level9)
LEVEL(level7, level8)
LEVEL(level6, level7)
LEVEL(level5, level6)
LEVEL(level4, level5)
LEVEL(level3, level4)
LEVEL(level2, level3)

int main(int count, char** words) {
  const long pairs = count > 1 ? strtol(words[1], NULL, 10) : 0;
  uint64_t random = 0;
  const clock_t start = clock();
  for (long pair = 0; pair < pairs; ++pair) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    level2(random);
  }
  for (int slot = 0; slot < live_blocks; ++slot) halMemFree(blocks[slot]);
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  return 0;
}
