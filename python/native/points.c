#include "points.h"

#include <stddef.h>

#include "details.h"

/* False with an exception set, unless there are `expected` arguments and those from `first_text`
 * up to `end_text` are strings. */
static int check_arguments(PyObject* const* arguments, Py_ssize_t count, Py_ssize_t expected,
                           Py_ssize_t first_text, Py_ssize_t end_text) {
  if (count != expected) {
    PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, count);
    return 0;
  }
  for (Py_ssize_t index = first_text; index < end_text; ++index) {
    if (PyUnicode_Check(arguments[index])) continue;
    PyErr_SetString(PyExc_TypeError, "a name or a domain must be a str");
    return 0;
  }
  return 1;
}

enum PointKind { span_begin_kind, span_since_kind, instant_kind };

/* `parts` are the domain, the name, the requests and the attributes. */
static accelscope_span write_point(enum PointKind kind, uint64_t start, PyObject* const* parts) {
  struct Details details;
  details_init(&details);
  details_add(&details, parts[2], parts[3]);
  const char* domain = details_text(&details, parts[0]);
  const char* name = details_text(&details, parts[1]);
  accelscope_span span = 0;
  if (kind == span_begin_kind) {
    span = accelscope_span_begin(domain, name, details.items, details.count);
  } else if (kind == span_since_kind) {
    accelscope_span_since(start, domain, name, details.items, details.count);
  } else {
    accelscope_instant(domain, name, details.items, details.count);
  }
  details_release(&details);
  return span;
}

static PyObject* span_begin(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                            Py_ssize_t count) {
  if (!check_arguments(arguments, count, 4, 0, 2)) return NULL;
  return PyLong_FromUnsignedLongLong(write_point(span_begin_kind, 0, arguments));
}

static PyObject* span_end(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                          Py_ssize_t count) {
  if (!check_arguments(arguments, count, 3, 0, 0)) return NULL;
  const accelscope_span span = PyLong_AsUnsignedLongLong(arguments[0]);
  if (PyErr_Occurred()) return NULL;
  struct Details details;
  details_init(&details);
  if (span != 0) details_add(&details, arguments[1], arguments[2]);
  accelscope_span_end(span, details.items, details.count);
  details_release(&details);
  Py_RETURN_NONE;
}

static PyObject* now(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  return PyLong_FromUnsignedLongLong(accelscope_now());
}

static PyObject* span_since(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                            Py_ssize_t count) {
  if (!check_arguments(arguments, count, 5, 1, 3)) return NULL;
  const uint64_t start = PyLong_AsUnsignedLongLong(arguments[0]);
  if (PyErr_Occurred()) return NULL;
  write_point(span_since_kind, start, arguments + 1);
  Py_RETURN_NONE;
}

static PyObject* instant(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                         Py_ssize_t count) {
  if (!check_arguments(arguments, count, 4, 0, 2)) return NULL;
  write_point(instant_kind, 0, arguments);
  Py_RETURN_NONE;
}

static PyObject* counter(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                         Py_ssize_t count) {
  if (!check_arguments(arguments, count, 3, 0, 2)) return NULL;
  const double value = PyFloat_AsDouble(arguments[2]);
  if (PyErr_Occurred()) return NULL;
  struct Details texts;
  details_init(&texts);
  accelscope_counter(details_text(&texts, arguments[0]), details_text(&texts, arguments[1]), value);
  details_release(&texts);
  Py_RETURN_NONE;
}

static PyObject* link_requests(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                               Py_ssize_t count) {
  if (!check_arguments(arguments, count, 2, 0, 0)) return NULL;
  struct Details texts;
  details_init(&texts);
  accelscope_link(details_id(&texts, arguments[0]), details_id(&texts, arguments[1]));
  details_release(&texts);
  Py_RETURN_NONE;
}

/* Only adapters call the next two, so the C API has no functions for them. */
static const struct accelscope_api* api_for_adapters(void) {
  const struct accelscope_api* api = accelscope_find_api();
  return api->size > offsetof(struct accelscope_api, component) ? api : NULL;
}

static PyObject* note(PyObject* Py_UNUSED(module), PyObject* const* arguments, Py_ssize_t count) {
  if (!check_arguments(arguments, count, 1, 0, 1)) return NULL;
  struct Details texts;
  details_init(&texts);
  if (api_for_adapters()) api_for_adapters()->note(details_text(&texts, arguments[0]));
  details_release(&texts);
  Py_RETURN_NONE;
}

static PyObject* component(PyObject* Py_UNUSED(module), PyObject* const* arguments,
                           Py_ssize_t count) {
  if (!check_arguments(arguments, count, 4, 0, 4)) return NULL;
  struct Details texts;
  details_init(&texts);
  if (api_for_adapters()) {
    api_for_adapters()->component(
        details_text(&texts, arguments[0]), details_text(&texts, arguments[1]),
        details_text(&texts, arguments[2]), details_text(&texts, arguments[3]));
  }
  details_release(&texts);
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"span_begin", METHOD(span_begin), METH_FASTCALL, NULL},
    {"span_end", METHOD(span_end), METH_FASTCALL, NULL},
    {"now", now, METH_NOARGS, NULL},
    {"span_since", METHOD(span_since), METH_FASTCALL, NULL},
    {"instant", METHOD(instant), METH_FASTCALL, NULL},
    {"counter", METHOD(counter), METH_FASTCALL, NULL},
    {"link", METHOD(link_requests), METH_FASTCALL,
     "link(parent, child, /)\n--\n\nSay that the work for one request goes on under another id."},
    {"note", METHOD(note), METH_FASTCALL, NULL},
    {"component", METHOD(component), METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL},
};

int add_points(PyObject* module) { return PyModule_AddFunctions(module, functions); }
