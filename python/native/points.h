/* The part of accelscope._native that writes spans, instants, counters and links. */
#ifndef ACCELSCOPE_NATIVE_POINTS_H
#define ACCELSCOPE_NATIVE_POINTS_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

/* Adds the functions and the type `Span`. -1 with an exception set. */
int add_points(PyObject* module);

#endif
