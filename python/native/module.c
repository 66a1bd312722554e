/* The module itself, and the way failures and warnings reach Python. */
#include "native.h"

#include "sampling/params.h"

#include <pthread.h>
#include <string.h>

/* Messages quote file names, which need not be UTF-8, and may be cut inside a character. */
static PyObject *decode_message(const char *message)
{
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
}

static PyObject *raise_error(pm_status status, const pm_error *error, const pm_row_status *statuses,
                             size_t rows)
{
    PyObject *errors = PyImport_ImportModule("philomark._errors");
    if (!errors)
        return NULL;
    PyObject *exception =
        PyObject_CallMethod(errors, "from_status", "iNy#", status, decode_message(error->message),
                            (const char *)statuses, (Py_ssize_t)(rows * sizeof *statuses));
    Py_DECREF(errors);
    if (exception) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        Py_DECREF(exception);
    }
    return NULL;
}

PyObject *pm_py_raise(pm_status status, const pm_error *error)
{
    return raise_error(status, error, NULL, 0);
}

PyObject *pm_py_raise_rows(const pm_error *error, const pm_row_status *statuses, size_t rows)
{
    return raise_error(PM_ERR_ROW, error, statuses, rows);
}

void pm_py_collect_warning(void *user, const char *message)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *text = decode_message(message);
    if (!text || PyList_Append(user, text) < 0)
        PyErr_WriteUnraisable(user);
    Py_XDECREF(text);
    PyGILState_Release(gil);
}

int pm_py_as_backend(PyObject *name, void *result)
{
    const char *text;
    if (!PyArg_Parse(name, "s", &text))
        return 0;
    for (pm_backend backend = 0; pm_backend_name(backend); backend++) {
        if (strcmp(text, pm_backend_name(backend)) == 0) {
            *(pm_backend *)result = backend;
            return 1;
        }
    }
    PyErr_Format(PyExc_ValueError, "no back end is called %R; see philomark.backends()", name);
    return 0;
}

static unsigned generation;

static void count_fork(void)
{
    generation++;
}

unsigned pm_py_generation(void)
{
    return generation;
}

static int add_float(PyObject *module, const char *name, double value)
{
    PyObject *number = PyFloat_FromDouble(value);
    const int result = PyModule_AddObjectRef(module, name, number);
    Py_XDECREF(number);
    return result;
}

static int populate(PyObject *module)
{
    if (pthread_atfork(NULL, NULL, count_fork) != 0) {
        PyErr_NoMemory();
        return -1;
    }
    PyMethodDef *const tables[] = {
        pm_py_config_functions,    pm_py_sampler_functions, pm_py_detector_functions,
        pm_py_tokenizer_functions, pm_py_record_functions,  pm_py_llama_functions,
        pm_py_stateless_functions, pm_py_corpus_functions,  NULL};
    for (size_t i = 0; tables[i]; i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return -1;
    if (PyModule_AddIntConstant(module, "FROM_CONFIG", PM_FROM_CONFIG) < 0 ||
        PyModule_AddIntConstant(module, "MAX_DRAFT", PM_MAX_DRAFT) < 0 ||
        PyModule_AddIntConstant(module, "MAX_OPENING", PM_MAX_OPENING) < 0 ||
        PyModule_AddIntConstant(module, "ADVISED_OPENING_NATS", PM_ADVISED_OPENING_NATS) < 0 ||
        add_float(module, "LOW_TEMPERATURE", PM_LOW_TEMPERATURE) < 0)
        return -1;
    return PyModule_AddStringConstant(module, "VERSION", pm_version());
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)populate}, {0, NULL}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "philomark._native",
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}
