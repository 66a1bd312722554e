/* pm_text_detector. It has no lock: the package gives each calling thread a clone of its own. */
#include "arrays.h"

static const char capsule_name[] = "philomark.Detector";

static int as_detector(PyObject *capsule, void *detector)
{
    return (*(pm_text_detector **)detector = PyCapsule_GetPointer(capsule, capsule_name)) != NULL;
}

static void destroy(PyObject *capsule)
{
    pm_text_detector_destroy(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *wrap(pm_text_detector *detector)
{
    PyObject *capsule = PyCapsule_New(detector, capsule_name, destroy);
    if (!capsule)
        pm_text_detector_destroy(detector);
    return capsule;
}

static PyObject *detector_create(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const pm_config *config;
    if (!pm_py_as_config(capsule, &config))
        return NULL;
    pm_text_detector *detector;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_text_detector_create(config, &detector, &error));
    return status == PM_OK ? wrap(detector) : pm_py_raise(status, &error);
}

static PyObject *detector_clone(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    pm_text_detector *detector, *clone;
    if (!as_detector(capsule, &detector))
        return NULL;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_text_detector_clone(detector, &clone, &error));
    return status == PM_OK ? wrap(clone) : pm_py_raise(status, &error);
}

/* A list of the fields of each Span. */
static PyObject *build_spans(const pm_score *score, const pm_byte_range *bytes)
{
    PyObject *list = PyList_New((Py_ssize_t)score->n_spans);
    for (size_t i = 0; list && i < score->n_spans; i++) {
        const pm_span *span = &score->spans[i];
        const Py_ssize_t start = (Py_ssize_t)span->token_start, end = (Py_ssize_t)span->token_end;
        PyObject *fields = bytes
                               ? Py_BuildValue("nndnn", start, end, span->log10_p,
                                               (Py_ssize_t)bytes[i].start, (Py_ssize_t)bytes[i].end)
                               : Py_BuildValue("nnd", start, end, span->log10_p);
        if (!fields || PyList_SetItem(list, (Py_ssize_t)i, fields) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* Returns the fields of a Result, and apart from them its spans and `repaired`. */
static PyObject *examine(pm_text_detector *detector, const pm_text_input *input, uint32_t flags)
{
    pm_score score = PM_SCORE_INIT;
    const pm_byte_range *bytes;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status =
                          pm_text_detector_examine(detector, input, flags, &score, &bytes, &error));
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    return Py_BuildValue("(sNdddnns)NN", pm_verdict_string(score.verdict),
                         PyBool_FromLong(score.is_watermarked), score.p_value, score.log10_p,
                         score.score, (Py_ssize_t)score.num_scored_tokens,
                         (Py_ssize_t)score.num_tokens, score.profile_name,
                         build_spans(&score, bytes), PyBool_FromLong(score.repaired));
}

static PyObject *detector_examine(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    pm_text_detector *detector;
    pm_text_input input = PM_TEXT_INPUT_INIT;
    Py_ssize_t size, n_tokens = -1, n_weights = -1;
    PyObject *tokens, *weights, *result = NULL;
    int spans;
    if (!PyArg_ParseTuple(arguments, "O&z#OOp", as_detector, &detector, &input.text, &size, &tokens,
                          &weights, &spans))
        return NULL;
    pm_py_loans loans = {0};
    if (pm_py_borrow_dense(&loans, tokens, "token_ids", 'i', &n_tokens, &input.tokens) &&
        pm_py_borrow_dense(&loans, weights, "weights", 'd', &n_weights, &input.weights)) {
        input.size = (size_t)size;
        input.n_tokens = (size_t)Py_MAX(n_tokens, 0);
        input.n_weights = (size_t)Py_MAX(n_weights, 0);
        result = examine(detector, &input, spans ? PM_DETECT_SPANS : 0);
    }
    pm_py_return_loans(&loans);
    return result;
}

static PyObject *repair(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *text, *repaired;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "s#", &text, &size))
        return NULL;
    pm_repairer *repairer;
    size_t repaired_size;
    pm_error error;
    pm_status status = pm_repairer_create(&repairer, &error);
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    PM_PY_WITHOUT_GIL(status = pm_repairer_repair(repairer, text, (size_t)size, &repaired,
                                                  &repaired_size, &error));
    PyObject *result = status == PM_OK
                           ? PyUnicode_FromStringAndSize(repaired, (Py_ssize_t)repaired_size)
                           : pm_py_raise(status, &error);
    pm_repairer_destroy(repairer);
    return result;
}

PyMethodDef pm_py_detector_functions[] = {
    {"repair", repair, METH_VARARGS, NULL},
    {"detector_create", detector_create, METH_O, NULL},
    {"detector_clone", detector_clone, METH_O, NULL},
    {"detector_examine", detector_examine, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
