/* The command's reader of files. It has no lock: one generator of the package owns each corpus. */
#include "native.h"

#include "input/corpus.h"
#include "input/format.h"

static const char capsule_name[] = "philomark.Corpus";

typedef struct open_corpus {
    pm_corpus *corpus;
    PyObject *arguments; /* They own what the corpus's options point to. */
    unsigned generation;
} open_corpus;

static void destroy(PyObject *capsule)
{
    open_corpus *opened = PyCapsule_GetPointer(capsule, capsule_name);
    if (opened->generation == pm_py_generation()) /* A fork must not stop its parent's converter. */
        pm_corpus_close(opened->corpus);
    Py_DECREF(opened->arguments);
    PyMem_Free(opened);
}

static PyObject *wrap(pm_corpus *corpus, PyObject *arguments)
{
    open_corpus *opened = PyMem_Malloc(sizeof *opened);
    if (!opened) {
        pm_corpus_close(corpus);
        return PyErr_NoMemory();
    }
    PyObject *capsule = PyCapsule_New(opened, capsule_name, destroy);
    if (capsule) {
        *opened = (open_corpus){corpus, Py_NewRef(arguments), pm_py_generation()};
    } else {
        PyMem_Free(opened);
        pm_corpus_close(corpus);
    }
    return capsule;
}

static void collect_note(void *notes, const char *source, const char *choice)
{
    char note[PATH_MAX + 256];
    snprintf(note, sizeof note, "%s: %s", source, choice);
    pm_py_collect_warning(notes, note);
}

/* An "O&" converter from a name, or None, to `const pm_format *`. */
static int as_format(PyObject *name, void *result)
{
    const char *text;
    if (!PyArg_Parse(name, "z", &text))
        return 0;
    const pm_format *format = text ? pm_format_called(text) : NULL;
    *(const pm_format **)result = format;
    if (text && !format)
        PyErr_Format(PyExc_ValueError, "no format is called %R", name);
    return format || !text;
}

static PyObject *open_paths(PyObject *names, const pm_corpus_options *options, PyObject *arguments)
{
    const Py_ssize_t count = PyTuple_Size(names);
    const char **paths = PyMem_Calloc((size_t)count, sizeof *paths);
    if (!paths)
        return PyErr_NoMemory();
    Py_ssize_t n_read = 0;
    while (n_read < count && PyArg_Parse(PyTuple_GetItem(names, n_read), "y", &paths[n_read]))
        n_read++;

    PyObject *result = NULL;
    if (n_read == count) {
        pm_corpus *corpus;
        pm_status status;
        pm_error error;
        PM_PY_WITHOUT_GIL(status = pm_corpus_open(paths, (size_t)count, options, &corpus, &error));
        result = status == PM_OK ? wrap(corpus, arguments) : pm_py_raise(status, &error);
    }
    PyMem_Free((void *)paths);
    return result;
}

static PyObject *corpus_open(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    pm_corpus_options options = PM_CORPUS_OPTIONS_INIT;
    PyObject *names, *notes;
    Py_ssize_t reserved_size, record_bytes, seconds;
    int keep_crlf;
    if (!PyArg_ParseTuple(arguments, "O!y#yyO&zssspnnO!", &PyTuple_Type, &names,
                          &options.reserved.data, &reserved_size, &options.python,
                          &options.python_path, as_format, &options.format, &options.encoding,
                          &options.text_field, &options.tokens_field, &options.id_field, &keep_crlf,
                          &record_bytes, &seconds, &PyList_Type, &notes))
        return NULL;
    options.reserved.size = (size_t)reserved_size;
    options.keep_crlf = keep_crlf;
    options.max_record_bytes = (uint64_t)record_bytes;
    options.document_seconds = (uint64_t)seconds;
    options.announce = collect_note;
    options.user = notes;
    return open_paths(names, &options, arguments);
}

/* The members of the next pm_record, with its ids as int32; or None after the last. */
static PyObject *corpus_next(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const open_corpus *opened = PyCapsule_GetPointer(capsule, capsule_name);
    if (!opened)
        return NULL;
    const pm_record *record;
    pm_error error = {"files that another process began to read cannot be read on after a fork"};
    pm_status status = PM_ERR_STATE;
    if (opened->generation == pm_py_generation())
        PM_PY_WITHOUT_GIL(status = pm_corpus_next(opened->corpus, &record, &error));
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    if (!record)
        Py_RETURN_NONE;
    const bool is_sound = !record->problem;
    return Py_BuildValue(
        "yKy#Nyyyy#y#", record->source, (unsigned long long)record->number, record->id.data,
        (Py_ssize_t)record->id.size, PyBool_FromLong(record->id_is_number), record->part,
        record->message, record->problem, is_sound ? record->text.data : NULL,
        (Py_ssize_t)record->text.size, is_sound ? (const char *)record->tokens : NULL,
        (Py_ssize_t)(record->n_tokens * sizeof *record->tokens));
}

PyMethodDef pm_py_corpus_functions[] = {
    {"corpus_open", corpus_open, METH_VARARGS, NULL},
    {"corpus_next", corpus_next, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
