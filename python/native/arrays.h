/*
 * Borrowing arrays without a copy. An array is anything with the buffer protocol, or, for a torch
 * tensor, which has none, the tuple (format, address, shape, strides in elements).
 */
#ifndef PM_PYTHON_ARRAYS_H
#define PM_PYTHON_ARRAYS_H

#include "native.h"

#define PM_PY_MAX_DIMENSIONS 3
#define PM_PY_MAX_LOANS 24

/* Formats are those of the struct module, and this one. */
#define PM_PY_BFLOAT16 'E'

typedef struct pm_py_array {
    void *data;
    char format; /* 0 if it is none that the library takes. */
    bool aligned;
    int ndim; /* Only the first PM_PY_MAX_DIMENSIONS are described. */
    Py_ssize_t shape[PM_PY_MAX_DIMENSIONS];
    Py_ssize_t strides[PM_PY_MAX_DIMENSIONS]; /* In elements. */
} pm_py_array;

/* The buffers that one call holds. Start with `count` 0. */
typedef struct pm_py_loans {
    int count;
    Py_buffer buffers[PM_PY_MAX_LOANS];
} pm_py_loans;

/* These return false with an exception set. */
bool pm_py_borrow(pm_py_loans *loans, PyObject *object, pm_py_array *array);

/*
 * Borrows a contiguous array in `format`; None gives NULL. `*count` is the number of elements
 * that it must have, or -1 to be told.
 */
bool pm_py_borrow_dense(pm_py_loans *loans, PyObject *object, const char *name, char format,
                        Py_ssize_t *count, void *pointer);

bool pm_py_logit_type(char format, bool probabilities, pm_logit_type *type);

/* Raises BufferError unless the library can walk these logits. A contiguous copy would do. */
bool pm_py_check_plain_rows(const pm_py_array *logits);

void pm_py_return_loans(pm_py_loans *loans);

#endif
