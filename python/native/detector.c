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

/* The fields of a Result, and apart from them its spans, `repaired` and `mean_g`. */
static PyObject *build_result(const pm_score *score, const pm_byte_range *bytes)
{
    PyObject *mean_g =
        isnan(score->mean_g) ? Py_NewRef(Py_None) : PyFloat_FromDouble(score->mean_g);
    return Py_BuildValue("(sNdddnns)NNN", pm_verdict_string(score->verdict),
                         PyBool_FromLong(score->is_watermarked), score->p_value, score->log10_p,
                         score->score, (Py_ssize_t)score->num_scored_tokens,
                         (Py_ssize_t)score->num_tokens, score->profile_name,
                         build_spans(score, bytes), PyBool_FromLong(score->repaired), mean_g);
}

static PyObject *examine(pm_text_detector *detector, const pm_text_input *input, uint32_t flags)
{
    pm_score score = PM_SCORE_INIT;
    const pm_byte_range *bytes;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status =
                          pm_text_detector_examine(detector, input, flags, &score, &bytes, &error));
    return status == PM_OK ? build_result(&score, bytes) : pm_py_raise(status, &error);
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

/* A pool is a set whose one group has the empty name. It too serves one thread at a time. */
static const char pool_capsule_name[] = "philomark.Pool";

static int as_pool(PyObject *capsule, void *set)
{
    return (*(pm_group_set **)set = PyCapsule_GetPointer(capsule, pool_capsule_name)) != NULL;
}

static void destroy_pool(PyObject *capsule)
{
    pm_group_set_destroy(PyCapsule_GetPointer(capsule, pool_capsule_name));
}

static PyObject *pool_create(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    pm_text_detector *detector;
    Py_ssize_t max_memory;
    if (!PyArg_ParseTuple(arguments, "O&n", as_detector, &detector, &max_memory))
        return NULL;
    const pm_group_set_options options = {sizeof options, (size_t)max_memory};
    pm_group_set *set;
    pm_error error;
    const pm_status status =
        pm_group_set_create(pm_text_detector_base(detector), &options, &set, &error);
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    PyObject *capsule = PyCapsule_New(set, pool_capsule_name, destroy_pool);
    if (!capsule)
        pm_group_set_destroy(set);
    return capsule;
}

static PyObject *examine_for_pool(const pm_group_set *set, pm_text_detector *detector,
                                  const pm_text_input *input)
{
    pm_group_evidence evidence;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_group_set_examine_text(set, detector, input, &evidence, &error));
    return status == PM_OK ? PyBytes_FromStringAndSize(evidence.data, (Py_ssize_t)evidence.size)
                           : pm_py_raise(status, &error);
}

static PyObject *pool_examine(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    pm_group_set *set;
    pm_text_detector *detector;
    pm_text_input input = PM_TEXT_INPUT_INIT;
    Py_ssize_t size, n_tokens = -1;
    PyObject *tokens, *evidence = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O&z#O", as_pool, &set, as_detector, &detector, &input.text,
                          &size, &tokens))
        return NULL;
    pm_py_loans loans = {0};
    if (pm_py_borrow_dense(&loans, tokens, "token_ids", 'i', &n_tokens, &input.tokens)) {
        input.size = (size_t)size;
        input.n_tokens = (size_t)Py_MAX(n_tokens, 0);
        evidence = examine_for_pool(set, detector, &input);
    }
    pm_py_return_loans(&loans);
    return evidence;
}

static PyObject *pool_add(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    pm_group_set *set;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "O&y#", as_pool, &set, &bytes, &size))
        return NULL;
    const pm_group_evidence evidence = {bytes, (size_t)size};
    pm_group *group;
    pm_error error;
    pm_status status = pm_group_set_find(set, NULL, 0, &group, &error);
    if (status == PM_OK)
        PM_PY_WITHOUT_GIL(status = pm_group_add(group, evidence, &error));
    return status == PM_OK ? Py_NewRef(Py_None) : pm_py_raise(status, &error);
}

/* As detector_examine, and the number of texts. */
static PyObject *pool_score(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    pm_group_set *set;
    if (!as_pool(capsule, &set))
        return NULL;
    pm_group *group;
    pm_score score = PM_SCORE_INIT;
    pm_error error;
    pm_status status = pm_group_set_find(set, NULL, 0, &group, &error);
    if (status == PM_OK)
        status = pm_group_score(group, &score, &error);
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    return Py_BuildValue("Nn", build_result(&score, NULL), (Py_ssize_t)pm_group_num_texts(group));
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
    {"pool_create", pool_create, METH_VARARGS, NULL},
    {"pool_examine", pool_examine, METH_VARARGS, NULL},
    {"pool_add", pool_add, METH_VARARGS, NULL},
    {"pool_score", pool_score, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};
