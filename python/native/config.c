/* pm_config. It never changes, so it needs no lock. */
#include "native.h"

#include "config/keys.h"
#include "config/variants.h"

static const char capsule_name[] = "philomark.Config";

int pm_py_as_config(PyObject *capsule, void *config)
{
    return (*(const pm_config **)config = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static void destroy(PyObject *capsule)
{
    pm_config_destroy(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *wrap(pm_config *config)
{
    PyObject *capsule = PyCapsule_New(config, capsule_name, destroy);
    if (!capsule)
        pm_config_destroy(config);
    return capsule;
}

static bool read_overrides(PyObject *pairs, pm_override *overrides)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(pairs); i++) {
        PyObject *value;
        if (!PyArg_ParseTuple(PyTuple_GetItem(pairs, i), "sO", &overrides[i].name, &value))
            return false;
        if (value != Py_None && !PyArg_Parse(value, "y", &overrides[i].value))
            return false;
    }
    return true;
}

static PyObject *config_create(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *file, *pairs;
    const char *path = NULL;
    if (!PyArg_ParseTuple(arguments, "OO!", &file, &PyTuple_Type, &pairs) ||
        (file != Py_None && !PyArg_Parse(file, "y", &path)))
        return NULL;
    const size_t count = (size_t)PyTuple_Size(pairs);
    pm_override *overrides = PyMem_Calloc(count, sizeof *overrides);
    if (!overrides)
        return PyErr_NoMemory();

    PyObject *result = NULL;
    if (read_overrides(pairs, overrides)) {
        pm_config *config;
        pm_status status;
        pm_error error;
        PM_PY_WITHOUT_GIL(status = pm_config_create(path, overrides, count, &config, &error));
        result = status == PM_OK ? wrap(config) : pm_py_raise(status, &error);
    }
    PyMem_Free(overrides);
    return result;
}

static PyObject *config_parse(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *yaml;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &yaml, &size))
        return NULL;
    pm_config *config;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_config_parse(yaml, (size_t)size, NULL, &config, &error));
    return status == PM_OK ? wrap(config) : pm_py_raise(status, &error);
}

static PyObject *config_mark_alone(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const pm_config *config;
    if (!pm_py_as_config(capsule, &config))
        return NULL;
    pm_config *alone;
    pm_error error;
    const pm_status status = pm_config_mark_alone(config, &alone, &error);
    return status == PM_OK ? wrap(alone) : pm_py_raise(status, &error);
}

static PyObject *config_describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const pm_config *config;
    if (!pm_py_as_config(capsule, &config))
        return NULL;
    char *json;
    pm_error error;
    const pm_status status = pm_config_describe(config, &json, &error);
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    PyObject *result = PyBytes_FromString(json);
    pm_string_destroy(json);
    return result;
}

static PyObject *config_warnings(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const pm_config *config;
    PyObject *messages = pm_py_as_config(capsule, &config) ? PyList_New(0) : NULL;
    if (messages)
        pm_config_warnings(config, pm_py_collect_warning, messages);
    return messages;
}

static PyObject *config_fingerprint(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const pm_config *config;
    if (!pm_py_as_config(capsule, &config))
        return NULL;
    char fingerprint[PM_FINGERPRINT_SIZE];
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_config_fingerprint(config, fingerprint, &error));
    return status == PM_OK ? PyUnicode_FromString(fingerprint) : pm_py_raise(status, &error);
}

/* None if the config has no key of that kind. */
static PyObject *config_keys_digest(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const pm_config *config;
    int short_keys;
    const char *salt;
    Py_ssize_t salt_size;
    if (!PyArg_ParseTuple(arguments, "O&py#", pm_py_as_config, &config, &short_keys, &salt,
                          &salt_size))
        return NULL;
    uint8_t digest[PM_KEYS_DIGEST_SIZE];
    size_t count;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status =
                          pm_keys_digest(config, short_keys, (pm_slice){salt, (size_t)salt_size},
                                         digest, &count, &error));
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    return Py_BuildValue("y#", count > 0 ? digest : NULL, (Py_ssize_t)sizeof digest);
}

PyMethodDef pm_py_config_functions[] = {
    {"config_create", config_create, METH_VARARGS, NULL},
    {"config_parse", config_parse, METH_VARARGS, NULL},
    {"config_mark_alone", config_mark_alone, METH_O, NULL},
    {"config_describe", config_describe, METH_O, NULL},
    {"config_warnings", config_warnings, METH_O, NULL},
    {"config_fingerprint", config_fingerprint, METH_O, NULL},
    {"config_keys_digest", config_keys_digest, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
