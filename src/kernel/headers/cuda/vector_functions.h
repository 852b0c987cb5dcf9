/* make_char1 to make_double4. */
#ifndef __VECTOR_FUNCTIONS_H__
#define __VECTOR_FUNCTIONS_H__

#include <vector_types.h>

#define ACCELSCOPE_MAKER(Vector, parameters, ...)       \
  ACCELSCOPE_ANYWHERE Vector make_##Vector parameters { \
    Vector made = {__VA_ARGS__};                        \
    return made;                                        \
  }
#define ACCELSCOPE_MAKERS(name, Element)                                \
  ACCELSCOPE_MAKER(name##1, (Element x), x)                             \
  ACCELSCOPE_MAKER(name##2, (Element x, Element y), x, y)               \
  ACCELSCOPE_MAKER(name##3, (Element x, Element y, Element z), x, y, z) \
  ACCELSCOPE_MAKER(name##4, (Element x, Element y, Element z, Element w), x, y, z, w)
ACCELSCOPE_VECTOR_ELEMENTS(ACCELSCOPE_MAKERS)
#undef ACCELSCOPE_MAKERS
#undef ACCELSCOPE_MAKER

#endif
