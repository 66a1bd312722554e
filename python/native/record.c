/* The command's reader of records, so that Ray reads a row by the same rules. */
#include "native.h"

#include "input/record.h"

/* The message's path, the problem, the text and the ids as int32. Each may be None. */
static PyObject *build_record(const pm_record *record)
{
    const char *problem = record->problem;
    return Py_BuildValue("yyy#y#", record->message, problem, problem ? NULL : record->text.data,
                         (Py_ssize_t)record->text.size, (const char *)record->tokens,
                         (Py_ssize_t)(record->n_tokens * sizeof *record->tokens));
}

static PyObject *record_read(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    pm_record_reader reader = {.id_field = "", .omits_flags = true};
    const char *json;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#ss", &json, &size, &reader.text_field,
                          &reader.tokens_field))
        return NULL;
    pm_record_read_json(&reader, (pm_slice){json, (size_t)size});
    PyObject *list = PyList_New(0);
    do {
        PyObject *fields = list ? build_record(pm_record_finish(&reader)) : NULL;
        if (!fields || PyList_Append(list, fields) < 0)
            Py_CLEAR(list);
        Py_XDECREF(fields);
    } while (list && pm_record_next_reply(&reader));
    pm_record_reader_free(&reader);
    return list;
}

static PyObject *record_chat_lists(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    PyObject *list = PyList_New(PM_CHAT_LISTS);
    for (Py_ssize_t i = 0; list && i < PM_CHAT_LISTS; i++) {
        PyObject *name = PyUnicode_FromString(pm_chat_list_names[i]);
        if (!name || PyList_SetItem(list, i, name) < 0)
            Py_CLEAR(list);
    }
    return list;
}

PyMethodDef pm_py_record_functions[] = {
    {"record_read", record_read, METH_VARARGS, NULL},
    {"record_chat_lists", record_chat_lists, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
