/* What the dialects' headers are built on. It is not for programs to call. */
#ifndef ACCELSCOPE_DEVICE_H
#define ACCELSCOPE_DEVICE_H

/* The recorder intercepts the vendors' names, so the CPU's runtime has others. */
#define ACCELSCOPE_RUNTIME(name) __asm__("accelscope_" #name) __attribute__((visibility("default")))

/* A use of what is declared with this fails to compile, and names the feature. */
#ifdef __clang__
#define ACCELSCOPE_UNSUPPORTED(feature) \
  __attribute__((unavailable("accelscope cc does not support " feature)))
#else
#define ACCELSCOPE_UNSUPPORTED(feature) \
  __attribute__((deprecated("accelscope cc does not support " feature)))
#endif

#ifdef __CUDA__
#define ACCELSCOPE_DEVICE __attribute__((device))

/* Defines the function with this name in the host's libm. */
#define ACCELSCOPE_LIBM(name) __asm__("__accelscope_libm_" #name) __attribute__((const))

namespace __accelscope {

/* What the calling thread waits for, and what `__accelscope_wait` then returns. */
enum Wait : unsigned {
  turn = 3,      /* The other threads and blocks have had a chance to run. */
  block_barrier, /* The block's threads. */
  block_count,   /* The same. How many gave a `value` other than 0. */
  grid_barrier,  /* All threads of all blocks. */
  active_mask,   /* Nothing. The lanes of its warp that stand at the same place. */
  warp_barrier,  /* The lanes in `mask`, as do those below. */
  shuffle,       /* The `value` of `source_lane`, or its own if that lane takes no part. */
  ballot,        /* The lanes that gave a `value` other than 0. */
  match,         /* The lanes that gave the same `value`. */
};

struct Site;

}  // namespace __accelscope

extern "C" {
/* `wait` must be a constant once the headers' functions are inlined. */
ACCELSCOPE_DEVICE unsigned long long __accelscope_wait(__accelscope::Wait wait, unsigned mask = 0,
                                                       unsigned long long value = 0,
                                                       unsigned source_lane = 0);

/* The line of the user's that led here. */
ACCELSCOPE_DEVICE __accelscope::Site* __accelscope_site();

/* The pointer that `address` was computed from. */
ACCELSCOPE_DEVICE const void* __accelscope_root(const volatile void* address);

ACCELSCOPE_DEVICE void* __accelscope_malloc(__accelscope::Site* site, __SIZE_TYPE__ bytes);
ACCELSCOPE_DEVICE void __accelscope_free(__accelscope::Site* site, void* block);
ACCELSCOPE_DEVICE long long __accelscope_clock();

/* Prints CUDA's message and ends the launch. */
ACCELSCOPE_DEVICE __attribute__((noreturn)) void __accelscope_assert(const char* condition,
                                                                     const char* file,
                                                                     unsigned line,
                                                                     const char* function);
}
#endif

#endif
