/* A llama_sampler that marks, for the libllama that llama-cpp-python has loaded. */
#include "native.h"

#include "llama/marker.h"

static int as_address(PyObject *number, void *address)
{
    *(void **)address = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

/* libllama calls this in the middle of a draw, where nothing can be raised. */
static void warn(const char *message)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    if (PyErr_WarnEx(PyExc_UserWarning, message, 1) < 0)
        PyErr_WriteUnraisable(NULL);
    PyGILState_Release(gil);
}

static PyObject *llama_marker_create(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const pm_config *config;
    void *handle;
    int kind;
    pm_llama_draw draw;
    if (!PyArg_ParseTuple(arguments, "O&O&iIffii", pm_py_as_config, &config, as_address, &handle,
                          &kind, &draw.seed, &draw.target, &draw.rate, &draw.vocab_size, &draw.m))
        return NULL;
    draw.kind = (pm_llama_kind)kind;

    pm_llama_host host = {.warn = warn};
    if (!pm_llama_library_find(handle, &host.library))
        return pm_py_raise(PM_ERR_UNSUPPORTED,
                           &(pm_error){"this llama-cpp-python is too old to be marked"});
    pm_llama_sampler *sampler;
    pm_error error;
    const pm_status status = pm_llama_marker_create(config, &host, &draw, &sampler, &error);
    return status == PM_OK ? PyLong_FromVoidPtr(sampler) : pm_py_raise(status, &error);
}

PyMethodDef pm_py_llama_functions[] = {
    {"llama_marker_create", llama_marker_create, METH_VARARGS, NULL}, {0}};
