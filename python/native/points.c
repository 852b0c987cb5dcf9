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

static void end_span(accelscope_span span, PyObject* requests, PyObject* attributes) {
  if (span == 0) return;
  struct Details details;
  details_init(&details);
  details_add(&details, requests, attributes);
  accelscope_span_end(span, details.items, details.count);
  details_release(&details);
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
  end_span(span, arguments[1], arguments[2]);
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

/* The base of accelscope.Span. A class in Python alone would cost twice as much. */

enum SpanPart {
  part_domain,
  part_name,
  part_requests,
  part_attributes,
  part_late_requests, /* These two are written at its end. */
  part_late_attributes,
  part_count
};

struct Span {
  PyObject base;
  PyObject* parts[part_count]; /* Each may be null. */
  accelscope_span span;
  int is_open;
};

static int is_word(PyObject* key, const char* word) {
  return PyUnicode_CompareWithASCIIString(key, word) == 0;
}

/* Sorts a keyword argument into `parts[0]` if it names requests, else into the dict `parts[1]`. */
static int take_keyword(PyObject** parts, PyObject* key, PyObject* value) {
  if (is_word(key, "request")) {
    PyObject* old = parts[0];
    parts[0] = Py_NewRef(value);
    Py_XDECREF(old);
    return 0;
  }
  if (!parts[1]) parts[1] = PyDict_New();
  return parts[1] ? PyDict_SetItem(parts[1], key, value) : -1;
}

static PyObject* span_new(PyTypeObject* type, PyObject* arguments, PyObject* keywords) {
  PyObject* name = PyTuple_Size(arguments) == 1 ? PyTuple_GetItem(arguments, 0) : NULL;
  if (!name || !PyUnicode_Check(name)) {
    PyErr_SetString(PyExc_TypeError, "a span takes one name, as in accelscope.span(\"load\")");
    return NULL;
  }
  struct Span* self = (struct Span*)PyType_GenericAlloc(type, 0);
  if (!self) return NULL;
  self->parts[part_name] = Py_NewRef(name);
  PyObject* key = NULL;
  PyObject* value = NULL;
  for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &value);) {
    const int is_domain = is_word(key, "domain");
    if (is_domain ? !check_arguments(&value, 1, 1, 0, 1)
                  : take_keyword(&self->parts[part_requests], key, value) != 0) {
      Py_DECREF((PyObject*)self);
      return NULL;
    }
    if (is_domain) self->parts[part_domain] = Py_NewRef(value);
  }
  return (PyObject*)self;
}

static int span_traverse(struct Span* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE((PyObject*)self));
  for (int part = 0; part < part_count; ++part) Py_VISIT(self->parts[part]);
  return 0;
}

static int span_clear(struct Span* self) {
  for (int part = 0; part < part_count; ++part) Py_CLEAR(self->parts[part]);
  return 0;
}

static void span_destroy(struct Span* self) {
  PyObject* type = (PyObject*)Py_TYPE((PyObject*)self);
  PyObject_GC_UnTrack(self);
  span_clear(self);
  PyObject_GC_Del(self);
  Py_DECREF(type);
}

static PyObject* span_enter(struct Span* self, PyObject* Py_UNUSED(nothing)) {
  if (self->is_open) {
    PyErr_SetString(PyExc_RuntimeError, "this span is open already: make one for each use");
    return NULL;
  }
  self->is_open = 1;
  self->span = write_point(span_begin_kind, 0, self->parts);
  return Py_NewRef((PyObject*)self);
}

static PyObject* span_exit(struct Span* self, PyObject* const* Py_UNUSED(exception),
                           Py_ssize_t Py_UNUSED(count)) {
  PyObject** late = &self->parts[part_late_requests];
  if (self->is_open) end_span(self->span, late[0], late[1]);
  self->is_open = 0;
  Py_CLEAR(late[0]);
  Py_CLEAR(late[1]);
  Py_RETURN_NONE;
}

static PyObject* span_set(struct Span* self, PyObject* const* values, Py_ssize_t count,
                          PyObject* keys) {
  if (!check_arguments(values, count, 0, 0, 0)) return NULL;
  for (Py_ssize_t index = 0; keys && index < PyTuple_Size(keys); ++index) {
    if (take_keyword(&self->parts[part_late_requests], PyTuple_GetItem(keys, index),
                     values[index]) != 0)
      return NULL;
  }
  Py_RETURN_NONE;
}

static PyObject* span_copy(struct Span* self, PyObject* Py_UNUSED(nothing)) {
  struct Span* copy = (struct Span*)PyType_GenericAlloc(Py_TYPE((PyObject*)self), 0);
  for (int part = 0; copy && part < part_late_requests; ++part)
    copy->parts[part] = Py_XNewRef(self->parts[part]);
  return (PyObject*)copy;
}

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

static PyMethodDef span_methods[] = {
    {"__enter__", METHOD(span_enter), METH_NOARGS, NULL},
    {"__exit__", METHOD(span_exit), METH_FASTCALL, NULL},
    {"__copy__", METHOD(span_copy), METH_NOARGS, NULL},
    {"set", METHOD(span_set), METH_FASTCALL | METH_KEYWORDS,
     "set(*, request=None, **attributes)\n--\n\nAdd what is learned while the span is open."},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot span_slots[] = {
    {Py_tp_new, span_new},     {Py_tp_dealloc, span_destroy}, {Py_tp_traverse, span_traverse},
    {Py_tp_clear, span_clear}, {Py_tp_methods, span_methods}, {0, NULL},
};

static PyType_Spec span_spec = {"accelscope._native.Span", sizeof(struct Span), 0,
                                Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                                span_slots};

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

int add_points(PyObject* module) {
  PyObject* type = PyType_FromSpec(&span_spec);
  const int status = type ? PyModule_AddObjectRef(module, "Span", type) : -1;
  Py_XDECREF(type);
  return status == 0 ? PyModule_AddFunctions(module, functions) : -1;
}
