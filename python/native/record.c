/* The command's reader of records, so that Ray reads a row by the same rules. */
#include "native.h"

#include "input/record.h"

/*
 * The message's path, the problem, the text and the ids as int32, each of which may be None; and
 * the number of ids of padding before those.
 */
static PyObject *build_record(const pm_record *record)
{
    const char *problem = record->problem;
    return Py_BuildValue("yyy#y#n", record->message, problem, problem ? NULL : record->text.data,
                         (Py_ssize_t)record->text.size, (const char *)record->tokens,
                         (Py_ssize_t)(record->n_tokens * sizeof *record->tokens),
                         (Py_ssize_t)record->n_padding);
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

/* The members of a record that can make it a log, each with whether a flat value does so. */
static PyObject *record_log_members(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    PyObject *members = PyDict_New();
    for (const pm_shape_row *row = pm_shapes[PM_SHAPE_RECORD]; members && row->name[0]; row++) {
        const bool is_log = row->slot == PM_SLOT_ROLE || row->slot == PM_SLOT_FROM ||
                            (row->signs & (PM_SIGN_REPLY | PM_SIGN_EVENT));
        if (!is_log && !row->object && !row->list)
            continue;
        PyObject *value = PyBool_FromLong(is_log);
        if (!value || PyDict_SetItemString(members, row->name, value) < 0)
            Py_CLEAR(members);
        Py_XDECREF(value);
    }
    return members;
}

PyMethodDef pm_py_record_functions[] = {
    {"record_read", record_read, METH_VARARGS, NULL},
    {"record_log_members", record_log_members, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
