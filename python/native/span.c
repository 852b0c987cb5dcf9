/* accelscope.span. It keeps its arguments as they were passed: a class in Python, or a dict of
 * them, would cost more than recording does. */
#include "details.h"
/* After Python's header. */
#include <string.h>

struct Span {
  PyObject base;
  PyObject* name;
  PyObject* keys; /* A tuple, or null. */
  PyObject* late; /* A dict of what is written at its end, or null. */
  accelscope_span span;
  int is_open;
  Py_ssize_t count;
  PyObject* values[];
};

static PyObject* make_span(PyTypeObject* type, PyObject* name, PyObject* keys,
                           PyObject* const* values, Py_ssize_t count) {
  struct Span* self = PyObject_Malloc(sizeof(struct Span) + (size_t)count * sizeof(PyObject*));
  if (!self) return PyErr_NoMemory();
  PyObject_Init(&self->base, type);
  self->name = Py_NewRef(name);
  self->keys = Py_XNewRef(keys);
  self->late = NULL;
  self->is_open = 0;
  self->count = count;
  for (Py_ssize_t index = 0; index < count; ++index) self->values[index] = Py_NewRef(values[index]);
  return &self->base;
}

static PyObject* span(PyObject* type, PyObject* const* arguments, Py_ssize_t count,
                      PyObject* keys) {
  if (count != 1 || !(PyUnicode_CheckExact(arguments[0]) || PyUnicode_Check(arguments[0]))) {
    PyErr_SetString(PyExc_TypeError, "a span takes one name, as in accelscope.span(\"load\")");
    return NULL;
  }
  return make_span((PyTypeObject*)type, arguments[0], keys, arguments + 1,
                   keys ? PyTuple_Size(keys) : 0);
}

static void span_destroy(struct Span* self) {
  PyObject* type = (PyObject*)Py_TYPE(&self->base);
  Py_DECREF(self->name);
  Py_XDECREF(self->keys);
  Py_XDECREF(self->late);
  for (Py_ssize_t index = 0; index < self->count; ++index) Py_DECREF(self->values[index]);
  PyObject_Free(self);
  Py_DECREF(type);
}

/* Gives the domain, if `key` names that, and else `domain`. */
static const char* add_keyword(struct Details* details, PyObject* key, PyObject* value,
                               const char* domain) {
  const char* word = details_text(details, key);
  if (word[0] == 'd' && strcmp(word, "domain") == 0) return details_id(details, value);
  if (word[0] == 'r' && strcmp(word, "request") == 0) {
    details_add_requests(details, value);
  } else {
    details_add_attribute(details, word, value);
  }
  return domain;
}

static PyObject* span_enter(struct Span* self, PyObject* Py_UNUSED(nothing)) {
  if (self->is_open) {
    PyErr_SetString(PyExc_RuntimeError, "this span is open already: make one for each use");
    return NULL;
  }
  self->is_open = 1;
  struct Details details;
  details_init(&details);
  const char* domain = "";
  const Py_ssize_t count = self->count != 0 && accelscope_is_recording() ? self->count : 0;
  for (Py_ssize_t index = 0; index < count; ++index)
    domain = add_keyword(&details, PyTuple_GetItem(self->keys, index), self->values[index], domain);
  const char* name = details_text(&details, self->name);
  self->span = accelscope_span_begin(domain, name, details.items, details.count);
  details_release(&details);
  return Py_NewRef(&self->base);
}

static PyObject* span_exit(struct Span* self, PyObject* const* Py_UNUSED(exception),
                           Py_ssize_t Py_UNUSED(count)) {
  const accelscope_span ended = self->is_open ? self->span : 0;
  PyObject* late = self->late;
  self->is_open = 0;
  self->late = NULL;
  struct Details details;
  details_init(&details);
  PyObject* key = NULL;
  PyObject* value = NULL;
  for (Py_ssize_t at = 0; ended != 0 && late && PyDict_Next(late, &at, &key, &value);)
    add_keyword(&details, key, value, "");
  accelscope_span_end(ended, details.items, details.count);
  details_release(&details);
  Py_XDECREF(late);
  Py_RETURN_NONE;
}

static PyObject* span_set(struct Span* self, PyObject* arguments, PyObject* keywords) {
  if (!PyArg_ParseTuple(arguments, ":set")) return NULL;
  if (!self->late) self->late = PyDict_New();
  if (!self->late || (keywords && PyDict_Update(self->late, keywords) != 0)) return NULL;
  Py_RETURN_NONE;
}

static PyObject* span_copy(struct Span* self, PyObject* Py_UNUSED(nothing)) {
  return make_span(Py_TYPE(&self->base), self->name, self->keys, self->values, self->count);
}

static PyMethodDef methods[] = {
    {"__enter__", METHOD(span_enter), METH_NOARGS, NULL},
    {"__exit__", METHOD(span_exit), METH_FASTCALL, NULL},
    {"__copy__", METHOD(span_copy), METH_NOARGS, NULL},
    {"set", METHOD(span_set), METH_VARARGS | METH_KEYWORDS,
     "set(*, request=None, **attributes)\n--\n\nAdd what is learned while the span is open."},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, span_destroy}, {Py_tp_methods, methods}, {0, NULL}};

static PyType_Spec spec = {"accelscope.Span", sizeof(struct Span), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

static PyMethodDef maker = {
    "span", METHOD(span), METH_FASTCALL | METH_KEYWORDS,
    "span(name, /, *, domain='', request=None, **attributes)\n--\n\n"
    "Time a stage of some requests: a `with` block, or each call of a decorated function."};

int add_span(PyObject* module) {
  PyObject* type = PyType_FromSpec(&spec);
  PyObject* function = type ? PyCFunction_NewEx(&maker, type, NULL) : NULL;
  const int is_added = function && PyModule_AddObjectRef(module, "Span", type) == 0 &&
                       PyModule_AddObjectRef(module, "span", function) == 0;
  Py_XDECREF(function);
  Py_XDECREF(type);
  return is_added ? 0 : -1;
}
