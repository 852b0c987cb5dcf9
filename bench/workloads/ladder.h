/* Calls the includer's level20 from 18 functions deep, through level2. Each has two call sites,
 * and a bit of `path` picks one. */
#pragma once

#include <stdint.h>

struct Work;

static void level20(struct Work* work, uint64_t path);

/* The asm keeps the calls apart and real. */
#define LEVEL(name, next)                                                        \
  static __attribute__((noinline)) void name(struct Work* work, uint64_t path) { \
    if (path & 1) {                                                              \
      next(work, path >> 1);                                                     \
      __asm__ volatile("nop");                                                   \
    } else {                                                                     \
      next(work, path >> 1);                                                     \
      __asm__ volatile("");                                                      \
    }                                                                            \
  }
// NOLINTBEGIN(bugprone-branch-clone): they differ in their return addresses.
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
// NOLINTEND(bugprone-branch-clone)

static inline uint64_t next_random(uint64_t random) {
  return random * 6364136223846793005U + 1442695040888963407U;
}
