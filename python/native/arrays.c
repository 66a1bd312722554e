#include "arrays.h"

#include <string.h>

static Py_ssize_t element_size(char format)
{
    switch (format) {
    case 'e':
    case 'h':
    case PM_PY_BFLOAT16: return 2;
    case 'f':
    case 'i': return 4;
    case 'd':
    case 'q': return 8;
    default: return 1;
    }
}

static const char *format_name(char format)
{
    switch (format) {
    case '?': return "bool";
    case 'h': return "int16";
    case 'i': return "int32";
    case 'q': return "int64";
    case 'f': return "float32";
    default: return "float64";
    }
}

static char buffer_format(const Py_buffer *buffer)
{
    const char *format = buffer->format ? buffer->format : "B";
    if (*format == '@' || *format == '=')
        format++;
    if (!format[0] || format[1] || !strchr("?efdhilq", format[0]))
        return 0;
    if (format[0] == 'l')
        return buffer->itemsize == 8 ? 'q' : 'i';
    return format[0];
}

static bool borrow_buffer(pm_py_loans *loans, PyObject *object, pm_py_array *array)
{
    assert(loans->count < PM_PY_MAX_LOANS);
    Py_buffer *buffer = &loans->buffers[loans->count];
    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO) < 0)
        return false;
    loans->count++;
    *array = (pm_py_array){.data = buffer->buf, .format = buffer_format(buffer), .aligned = true};
    array->ndim = buffer->ndim;
    const Py_ssize_t size = element_size(array->format);
    for (int i = 0; i < array->ndim && i < PM_PY_MAX_DIMENSIONS; i++) {
        array->shape[i] = buffer->shape[i];
        array->strides[i] = buffer->strides[i] / size;
        array->aligned &= buffer->strides[i] % size == 0;
    }
    return true;
}

static bool read_tensor(PyObject *description, pm_py_array *array)
{
    int format;
    PyObject *address, *shape, *strides;
    if (!PyArg_ParseTuple(description, "COO!O!", &format, &address, &PyTuple_Type, &shape,
                          &PyTuple_Type, &strides))
        return false;
    *array = (pm_py_array){.data = PyLong_AsVoidPtr(address), .format = (char)format};
    array->aligned = true;
    array->ndim = (int)PyTuple_Size(shape);
    for (int i = 0; i < array->ndim && i < PM_PY_MAX_DIMENSIONS; i++) {
        array->shape[i] = PyLong_AsSsize_t(PyTuple_GetItem(shape, i));
        array->strides[i] = PyLong_AsSsize_t(PyTuple_GetItem(strides, i));
    }
    return !PyErr_Occurred();
}

bool pm_py_borrow(pm_py_loans *loans, PyObject *object, pm_py_array *array)
{
    if (!(PyTuple_Check(object) ? read_tensor(object, array) : borrow_buffer(loans, object, array)))
        return false;
    array->aligned &= (uintptr_t)array->data % (uintptr_t)element_size(array->format) == 0;
    return true;
}

/* The number of elements if they are contiguous, or else -1. */
static Py_ssize_t dense_count(const pm_py_array *array)
{
    if (array->ndim > PM_PY_MAX_DIMENSIONS)
        return -1;
    Py_ssize_t count = 1;
    bool dense = array->aligned;
    for (int i = array->ndim - 1; i >= 0; i--) {
        dense &= array->shape[i] == 1 || array->strides[i] == count;
        count *= array->shape[i];
    }
    return dense || count == 0 ? count : -1;
}

bool pm_py_borrow_dense(pm_py_loans *loans, PyObject *object, const char *name, char format,
                        Py_ssize_t *count, void *pointer)
{
    pm_py_array array = {0};
    if (object != Py_None) {
        if (!pm_py_borrow(loans, object, &array))
            return false;
        const Py_ssize_t found = dense_count(&array);
        if (array.format != format || found < 0) {
            PyErr_Format(PyExc_TypeError, "%s must be a contiguous array of %s", name,
                         format_name(format));
            return false;
        }
        if (*count >= 0 && found != *count) {
            PyErr_Format(PyExc_ValueError, "%s has %zd entries, but needs %zd", name, found,
                         *count);
            return false;
        }
        *count = found;
    }
    memcpy(pointer, &array.data, sizeof array.data);
    return true;
}

bool pm_py_logit_type(char format, bool probabilities, pm_logit_type *type)
{
    if (format == 'f')
        *type = probabilities ? PM_PROBABILITIES : PM_FLOAT32;
    else if (!probabilities && (format == 'e' || format == PM_PY_BFLOAT16))
        *type = format == 'e' ? PM_FLOAT16 : PM_BFLOAT16;
    else {
        PyErr_SetString(PyExc_TypeError, probabilities
                                             ? "probabilities must be float32"
                                             : "logits must be float32, float16 or bfloat16");
        return false;
    }
    return true;
}

/* The library reads a stride of 0 as "contiguous", so a broadcast array is not plain. */
bool pm_py_check_plain_rows(const pm_py_array *logits)
{
    const int last = logits->ndim - 1;
    Py_ssize_t extent = logits->shape[last];
    bool plain = logits->aligned && (extent == 1 || logits->strides[last] == 1);
    for (int i = last - 1; i >= 0; i--) {
        if (logits->shape[i] > 1) {
            plain &= logits->strides[i] >= extent;
            extent = logits->strides[i] * logits->shape[i];
        }
    }
    if (!plain)
        PyErr_SetString(PyExc_BufferError, "the rows of the logits overlap or are scattered");
    return plain;
}

void pm_py_return_loans(pm_py_loans *loans)
{
    while (loans->count > 0)
        PyBuffer_Release(&loans->buffers[--loans->count]);
}
