/* Python's requests and attributes, as the C API takes them.
 *
 * A program must not behave differently under accelscope, so no value is refused: one that has no
 * better form is recorded as the name of its type. */
#ifndef ACCELSCOPE_NATIVE_DETAILS_H
#define ACCELSCOPE_NATIVE_DETAILS_H

#include "points.h"
/* Python's header has to come before any of libc's. */
#include "accelscope/accelscope.h"

struct Details {
  accelscope_detail* items;
  size_t count;
  size_t capacity;
  PyObject* kept; /* A list of the objects that own the texts, or null. */
  accelscope_detail few[16];
};

void details_init(struct Details* details);
void details_release(struct Details* details);

/* `requests` is None, an id, or a list, tuple or set of ids. `attributes` is None or a dict. Either
 * may be null. Nothing is added while nothing is recorded. */
void details_add(struct Details* details, PyObject* requests, PyObject* attributes);

/* The two halves of that, for a caller who knows that something is being recorded. */
void details_add_requests(struct Details* details, PyObject* requests);
void details_add_attribute(struct Details* details, const char* key, PyObject* value);

/* UTF-8 that lasts as long as `text` and `details` do. Surrogates are escaped. */
const char* details_text(struct Details* details, PyObject* text);

/* The same for the id of a request, which may be any object. */
const char* details_id(struct Details* details, PyObject* id);

#endif
