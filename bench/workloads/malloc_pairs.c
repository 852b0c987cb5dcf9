/* malloc/free pairs, 20 frames deep, on threads of their own. It is a library because memray can
 * only trace Python, and every tool must get the same program. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include "ladder.h"

enum { live_blocks = 64, max_threads = 8 };

struct Work {
  long pairs;
  int vary_stacks;
  uint64_t random;
  void* blocks[live_blocks];
};

static __attribute__((noinline)) void level20(struct Work* work, uint64_t path) {
  void** slot = &work->blocks[(work->random >> 40) % live_blocks];
  (void)path;
  free(*slot);
  *slot = malloc(16 + (work->random >> 50) % 32 * 16);
  __asm__ volatile("" : : "r"(*slot) : "memory");
}

static void* level1(void* argument) {
  struct Work* work = argument;
  for (long pair = 0; pair < work->pairs; ++pair) {
    work->random = next_random(work->random);
    level2(work, work->vary_stacks ? (work->random >> 28) % 1024 : 0);
  }
  for (int slot = 0; slot < live_blocks; ++slot) free(work->blocks[slot]);
  return NULL;
}

/* With `vary_stacks`, each pair takes one of 1,024 paths that part in the outermost frames. */
void malloc_pairs(long pairs, int thread_count, int vary_stacks) {
  static struct {
    _Alignas(128) struct Work work;
    pthread_t thread;
  } workers[max_threads];
  for (int index = 0; index < thread_count; ++index) {
    workers[index].work = (struct Work){pairs / thread_count, vary_stacks, (uint64_t)index, {NULL}};
    pthread_create(&workers[index].thread, NULL, level1, &workers[index].work);
  }
  for (int index = 0; index < thread_count; ++index) pthread_join(workers[index].thread, NULL);
}
