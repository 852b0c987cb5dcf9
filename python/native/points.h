/* The part of accelscope._native that writes spans, instants, counters and links. */
#ifndef ACCELSCOPE_NATIVE_POINTS_H
#define ACCELSCOPE_NATIVE_POINTS_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* Each adds its names to the module, or gives -1 with an exception set. */
int add_points(PyObject* module);
int add_span(PyObject* module);

#endif
