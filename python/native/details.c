#include "details.h"

void details_init(struct Details* details) {
  details->items = details->few;
  details->count = 0;
  details->capacity = sizeof details->few / sizeof details->few[0];
  details->kept = NULL;
}

void details_release(struct Details* details) {
  if (details->items != details->few) PyMem_Free(details->items);
  Py_XDECREF(details->kept);
}

/* On the stable ABI a check for a subclass is a call, and that for the class itself is not. */
static int is_text(PyObject* object) {
  return PyUnicode_CheckExact(object) || (!PyLong_CheckExact(object) && PyUnicode_Check(object));
}
static int is_integer(PyObject* object) {
  return PyLong_CheckExact(object) || PyLong_Check(object);
}

static void push(struct Details* details, accelscope_detail detail) {
  if (details->count == details->capacity) {
    accelscope_detail* more = PyMem_Malloc(4 * details->capacity * sizeof detail);
    if (!more) return;
    for (size_t index = 0; index < details->count; ++index) more[index] = details->items[index];
    if (details->items != details->few) PyMem_Free(details->items);
    details->items = more;
    details->capacity *= 4;
  }
  details->items[details->count++] = detail;
}

/* Takes over the reference. Gives `object`, or null if that is null or cannot be kept. */
static PyObject* keep(struct Details* details, PyObject* object) {
  if (object && !details->kept) details->kept = PyList_New(0);
  const int is_kept = object && details->kept && PyList_Append(details->kept, object) == 0;
  Py_XDECREF(object);
  if (!is_kept) PyErr_Clear();
  return is_kept ? object : NULL;
}

const char* details_text(struct Details* details, PyObject* text) {
  const char* bytes = text ? PyUnicode_AsUTF8AndSize(text, NULL) : "";
  if (bytes) return bytes;
  PyErr_Clear();
  PyObject* escaped = keep(details, PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace"));
  return escaped ? PyBytes_AsString(escaped) : "";
}

const char* details_id(struct Details* details, PyObject* id) {
  return details_text(details, is_text(id) ? id : keep(details, PyObject_Str(id)));
}

/* A copy of a list, tuple or set that no other code can change. Null for anything else. */
static PyObject* items_of(struct Details* details, PyObject* object) {
  if (PyTuple_Check(object)) return object;
  if (!PyList_Check(object) && !PyAnySet_Check(object)) return NULL;
  return keep(details, PySequence_Tuple(object));
}

static int is_numpy_scalar(PyObject* value) {
  PyObject* module = PyObject_GetAttrString((PyObject*)Py_TYPE(value), "__module__");
  const int is_numpys =
      module && PyUnicode_Check(module) && PyUnicode_CompareWithASCIIString(module, "numpy") == 0;
  Py_XDECREF(module);
  PyErr_Clear();
  return is_numpys && !PySequence_Check(value);
}

/* A tensor's value is left unread, since that could wait for its device. */
static accelscope_detail detail_of(struct Details* details, const char* key, PyObject* value) {
  if (is_text(value)) return accelscope_text(key, details_text(details, value));
  if (is_integer(value) || PyFloat_Check(value) || is_numpy_scalar(value)) {
    int overflow = 0;
    const long long integer =
        PyIndex_Check(value) ? PyLong_AsLongLongAndOverflow(value, &overflow) : (overflow = 1);
    if (!overflow && !PyErr_Occurred()) return accelscope_integer(key, integer);
    PyErr_Clear();
    const double real = PyFloat_AsDouble(value);
    if (!PyErr_Occurred()) return accelscope_real(key, real);
    PyErr_Clear();
  }
  PyObject* type = keep(details, PyObject_GetAttrString((PyObject*)Py_TYPE(value), "__name__"));
  PyObject* name = type ? keep(details, PyUnicode_FromFormat("<%S>", type)) : NULL;
  return accelscope_text(key, details_text(details, name));
}

void details_add_requests(struct Details* details, PyObject* requests) {
  if (requests == Py_None) return;
  PyObject* ids = is_text(requests) ? NULL : items_of(details, requests);
  const Py_ssize_t count = ids ? PyTuple_Size(ids) : 1;
  for (Py_ssize_t index = 0; index < count; ++index) {
    PyObject* id = ids ? PyTuple_GetItem(ids, index) : requests;
    push(details, accelscope_request(details_id(details, id)));
  }
}

void details_add_attribute(struct Details* details, const char* key, PyObject* value) {
  if (value == Py_None) return;
  PyObject* list = is_text(value) || is_integer(value) ? NULL : items_of(details, value);
  const Py_ssize_t count = list ? PyTuple_Size(list) : 1;
  for (Py_ssize_t index = 0; index < count; ++index) {
    push(details, detail_of(details, key, list ? PyTuple_GetItem(list, index) : value));
  }
}

void details_add(struct Details* details, PyObject* requests, PyObject* attributes) {
  const int has_requests = requests && requests != Py_None;
  const int has_attributes = attributes && PyDict_Check(attributes);
  if ((!has_requests && !has_attributes) || !accelscope_is_recording()) return;
  if (has_requests) details_add_requests(details, requests);
  PyObject* key = NULL;
  PyObject* value = NULL;
  for (Py_ssize_t at = 0; has_attributes && PyDict_Next(attributes, &at, &key, &value);) {
    details_add_attribute(details, details_id(details, key), value);
  }
}
