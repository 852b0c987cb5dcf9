/* char1 to double4, and dim3. */
#ifndef __VECTOR_TYPES_H__
#define __VECTOR_TYPES_H__

#include <host_defines.h>

#define ACCELSCOPE_VECTOR_ELEMENTS(row)                                                          \
  row(char, signed char) row(uchar, unsigned char) row(short, short) row(ushort, unsigned short) \
      row(int, int) row(uint, unsigned int) row(long, long) row(ulong, unsigned long)            \
          row(longlong, long long) row(ulonglong, unsigned long long) row(float, float)          \
              row(double, double)

/* Those of two and four elements are aligned to their size, up to 16 bytes. */
#define ACCELSCOPE_VECTORS(name, Element)                                            \
  typedef struct name##1 { Element x; }                                              \
  name##1;                                                                           \
  typedef struct __align__(2 * sizeof(Element)) name##2 { Element x, y; }            \
  name##2;                                                                           \
  typedef struct name##3 { Element x, y, z; }                                        \
  name##3;                                                                           \
  typedef struct __align__(sizeof(Element) < 4 ? 4 * sizeof(Element) : 16) name##4 { \
    Element x, y, z, w;                                                              \
  }                                                                                  \
  name##4;
ACCELSCOPE_VECTOR_ELEMENTS(ACCELSCOPE_VECTORS)
#undef ACCELSCOPE_VECTORS

typedef struct dim3 {
  unsigned int x, y, z;
#ifdef __cplusplus
  __host__ __device__ constexpr dim3(unsigned int along_x = 1, unsigned int along_y = 1,
                                     unsigned int along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
  __host__ __device__ constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  __host__ __device__ constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;

#endif
