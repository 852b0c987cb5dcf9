/* accelscope._native: the C API for Python, on the stable ABI. */
#include "details.h"
#include "points.h"

/* A name that is not valid Unicode is kept, escaped. The caller releases the result. */
static PyObject* encode_name(PyObject* name) {
  if (!PyUnicode_Check(name)) {
    PyErr_SetString(PyExc_TypeError, "the name must be a str");
    return NULL;
  }
  return PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace");
}

/* Any integer, NumPy's included. False with an exception set. */
static int to_unsigned(PyObject* object, uint64_t* value) {
  PyObject* integer = PyNumber_Index(object);
  if (!integer) return 0;
  *value = PyLong_AsUnsignedLongLong(integer);
  Py_DECREF(integer);
  return *value != UINT64_MAX || !PyErr_Occurred();
}

static int to_unsigneds(PyObject* const* objects, Py_ssize_t count, uint64_t* values,
                        Py_ssize_t expected) {
  if (count != expected) {
    PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, count);
    return 0;
  }
  for (Py_ssize_t index = 0; index < count; ++index) {
    if (!to_unsigned(objects[index], &values[index])) return 0;
  }
  return 1;
}

static PyObject* is_recording(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  return PyBool_FromLong(accelscope_is_recording());
}

static PyObject* start(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  accelscope_start();
  Py_RETURN_NONE;
}

static PyObject* stop(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  accelscope_stop();
  Py_RETURN_NONE;
}

static PyObject* step(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  accelscope_step();
  Py_RETURN_NONE;
}

static PyObject* mark(PyObject* Py_UNUSED(module), PyObject* name) {
  PyObject* bytes = encode_name(name);
  if (!bytes) return NULL;
  accelscope_mark(PyBytes_AsString(bytes));
  Py_DECREF(bytes);
  Py_RETURN_NONE;
}

static PyObject* range_begin(PyObject* Py_UNUSED(module), PyObject* name) {
  PyObject* bytes = encode_name(name);
  if (!bytes) return NULL;
  const accelscope_range range = accelscope_range_begin(PyBytes_AsString(bytes));
  Py_DECREF(bytes);
  return PyLong_FromUnsignedLongLong(range);
}

static PyObject* range_end(PyObject* Py_UNUSED(module), PyObject* handle) {
  uint64_t range = 0;
  if (!to_unsigned(handle, &range)) return NULL;
  accelscope_range_end(range);
  Py_RETURN_NONE;
}

static PyObject* owner_begin(PyObject* Py_UNUSED(module), PyObject* name) {
  PyObject* bytes = encode_name(name);
  if (!bytes) return NULL;
  const accelscope_owner owner = accelscope_owner_begin(PyBytes_AsString(bytes));
  Py_DECREF(bytes);
  return PyLong_FromUnsignedLong(owner);
}

static PyObject* owner_end(PyObject* Py_UNUSED(module), PyObject* token) {
  uint64_t owner = 0;
  if (!to_unsigned(token, &owner)) return NULL;
  accelscope_owner_end((accelscope_owner)owner);
  Py_RETURN_NONE;
}

static PyObject* set_owner(PyObject* Py_UNUSED(module), PyObject* arguments) {
  PyObject* where = NULL;
  PyObject* name = NULL;
  uint64_t address = 0;
  if (!PyArg_ParseTuple(arguments, "OO", &where, &name) || !to_unsigned(where, &address))
    return NULL;
  PyObject* bytes = encode_name(name);
  if (!bytes) return NULL;
  accelscope_set_owner(address, PyBytes_AsString(bytes));
  Py_DECREF(bytes);
  Py_RETURN_NONE;
}

static PyObject* pool_open(PyObject* Py_UNUSED(module), PyObject* arguments) {
  PyObject* name = NULL;
  int device = 0;
  if (!PyArg_ParseTuple(arguments, "Oi", &name, &device)) return NULL;
  PyObject* bytes = encode_name(name);
  if (!bytes) return NULL;
  const accelscope_pool pool = accelscope_pool_open(PyBytes_AsString(bytes), device);
  Py_DECREF(bytes);
  return PyLong_FromUnsignedLong(pool);
}

static PyObject* pool_allocate(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                               Py_ssize_t count) {
  uint64_t values[3];
  if (!to_unsigneds(arguments, count, values, 3)) return NULL;
  accelscope_pool_allocate((accelscope_pool)values[0], values[1], values[2]);
  Py_RETURN_NONE;
}

static PyObject* pool_free(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                           Py_ssize_t count) {
  uint64_t values[2];
  if (!to_unsigneds(arguments, count, values, 2)) return NULL;
  accelscope_pool_free((accelscope_pool)values[0], values[1]);
  Py_RETURN_NONE;
}

static PyObject* watch_begin(PyObject* Py_UNUSED(module), PyObject* arguments) {
  PyObject* objects[2] = {NULL, NULL};
  PyObject* name = NULL;
  int device = 0;
  int dump = 0;
  uint64_t span[2];
  if (!PyArg_ParseTuple(arguments, "OOOpp", &objects[0], &objects[1], &name, &device, &dump) ||
      !to_unsigneds(objects, 2, span, 2))
    return NULL;
  PyObject* bytes = encode_name(name);
  if (!bytes) return NULL;
  const uint32_t flags =
      (device ? ACCELSCOPE_WATCH_DEVICE : 0) | (dump ? ACCELSCOPE_WATCH_DUMP : 0);
  const accelscope_watch watch =
      accelscope_watch_begin(span[0], span[1], PyBytes_AsString(bytes), flags);
  Py_DECREF(bytes);
  return PyLong_FromUnsignedLong(watch);
}

static PyObject* watch_end(PyObject* Py_UNUSED(module), PyObject* handle) {
  uint64_t watch = 0;
  if (!to_unsigned(handle, &watch)) return NULL;
  accelscope_watch_end((accelscope_watch)watch);
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"is_recording", is_recording, METH_NOARGS,
     "Whether this process runs under accelscope and is recording now."},
    {"start", start, METH_NOARGS, "Record in this process, and in those it forks from now on."},
    {"stop", stop, METH_NOARGS, "Stop recording in this process."},
    {"step", step, METH_NOARGS, "End one step of the program's main loop."},
    {"mark", mark, METH_O, "mark(name, /)\n--\n\nName this instant."},
    {"range_begin", range_begin, METH_O, NULL},
    {"range_end", range_end, METH_O, NULL},
    {"owner_begin", owner_begin, METH_O, NULL},
    {"owner_end", owner_end, METH_O, NULL},
    {"set_owner", set_owner, METH_VARARGS, NULL},
    {"pool_open", pool_open, METH_VARARGS, NULL},
    {"pool_allocate", (PyCFunction)(void (*)(void))pool_allocate, METH_FASTCALL, NULL},
    {"pool_free", (PyCFunction)(void (*)(void))pool_free, METH_FASTCALL, NULL},
    {"watch_begin", watch_begin, METH_VARARGS, NULL},
    {"watch_end", watch_end, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, add_points}, {Py_mod_exec, add_span}, {0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "accelscope._native",
                                 .m_methods = methods, .m_slots = slots};

/* NOLINTNEXTLINE(readability-identifier-naming): the name that Python looks for. */
PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
