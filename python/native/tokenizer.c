/* pm_tokenizer. Each call has an encoder to itself, so there is no lock for a fork to inherit. */
#include "arrays.h"

#include "base/array.h"
#include "base/tokenizer_files.h"

typedef struct tokenizer {
    pm_tokenizer *inner;
    PM_ARRAY(pm_encoder *) idle; /* The GIL guards it. */
} tokenizer;

static const char capsule_name[] = "philomark.Tokenizer";

static int as_tokenizer(PyObject *capsule, void *self)
{
    return (*(tokenizer **)self = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static void free_tokenizer(tokenizer *self)
{
    for (size_t i = 0; i < self->idle.count; i++)
        pm_encoder_destroy(self->idle.items[i]);
    free(self->idle.items);
    pm_tokenizer_destroy(self->inner);
    PyMem_Free(self);
}

static void destroy(PyObject *capsule)
{
    free_tokenizer(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *tokenizer_load(PyObject *Py_UNUSED(module), PyObject *file)
{
    const char *path;
    if (!PyArg_Parse(file, "y", &path))
        return NULL;
    tokenizer *self = PyMem_Calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_tokenizer_load(path, &self->inner, &error));
    PyObject *capsule =
        status == PM_OK ? PyCapsule_New(self, capsule_name, destroy) : pm_py_raise(status, &error);
    if (!capsule) {
        free_tokenizer(self);
        return NULL;
    }
    return Py_BuildValue("Ni", capsule, pm_tokenizer_vocab_size(self->inner));
}

static pm_status take_encoder(tokenizer *self, pm_encoder **encoder, pm_error *error)
{
    if (self->idle.count == 0)
        return pm_encoder_create(self->inner, encoder, error);
    *encoder = self->idle.items[--self->idle.count];
    return PM_OK;
}

/* Returns the ids, and if asked the byte ranges, as the bytes of their arrays. */
static PyObject *tokenizer_encode(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    tokenizer *self;
    const char *text;
    Py_ssize_t size;
    int with_offsets;
    if (!PyArg_ParseTuple(arguments, "O&s#p", as_tokenizer, &self, &text, &size, &with_offsets))
        return NULL;
    const int32_t *tokens;
    const pm_byte_range *offsets = NULL;
    size_t count;
    pm_encoder *encoder;
    pm_error error;
    pm_status status = take_encoder(self, &encoder, &error);
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    PM_PY_WITHOUT_GIL(status = pm_encoder_encode(encoder, text, (size_t)size, &tokens, &count,
                                                 with_offsets ? &offsets : NULL, &error));
    PyObject *result = NULL;
    if (status == PM_OK)
        result = Py_BuildValue("y#y#", count ? (const char *)tokens : "",
                               (Py_ssize_t)(count * sizeof *tokens),
                               offsets ? (const char *)offsets : "",
                               (Py_ssize_t)(offsets ? count * sizeof *offsets : 0));
    /* The encoder owns the results, so it is idle only now that they are copied. */
    if (!PM_PUSH(self->idle, encoder))
        pm_encoder_destroy(encoder);
    return status == PM_OK ? result : pm_py_raise(status, &error);
}

static PyObject *decode(const pm_tokenizer *inner, const int32_t *tokens, size_t count)
{
    size_t size;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_tokenizer_decode(inner, tokens, count, NULL, 0, &size, &error));
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!bytes)
        return NULL;
    char *text = PyBytes_AsString(bytes);
    PM_PY_WITHOUT_GIL(status =
                          pm_tokenizer_decode(inner, tokens, count, text, size, &size, &error));
    if (status == PM_OK)
        return bytes;
    Py_DECREF(bytes);
    return pm_py_raise(status, &error);
}

static PyObject *tokenizer_decode(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    tokenizer *self;
    PyObject *array, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", as_tokenizer, &self, &array))
        return NULL;
    pm_py_loans loans = {0};
    const int32_t *tokens;
    Py_ssize_t count = -1;
    if (pm_py_borrow_dense(&loans, array, "token_ids", 'i', &count, &tokens))
        result = decode(self->inner, tokens, (size_t)count);
    pm_py_return_loans(&loans);
    return result;
}

/* The files that a tokenizer's path means, each ended by a NUL. */
static PyObject *tokenizer_files(PyObject *Py_UNUSED(module), PyObject *name)
{
    const char *path;
    if (!PyArg_Parse(name, "y", &path))
        return NULL;
    pm_buffer paths = {0};
    PM_PY_WITHOUT_GIL(pm_tokenizer_files_to_guard(path, &paths));
    PyObject *result = paths.failed ? PyErr_NoMemory()
                                    : PyBytes_FromStringAndSize(paths.data, (Py_ssize_t)paths.size);
    pm_buffer_free(&paths);
    return result;
}

PyMethodDef pm_py_tokenizer_functions[] = {
    {"tokenizer_files", tokenizer_files, METH_O, NULL},
    {"tokenizer_load", tokenizer_load, METH_O, NULL},
    {"tokenizer_encode", tokenizer_encode, METH_VARARGS, NULL},
    {"tokenizer_decode", tokenizer_decode, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
