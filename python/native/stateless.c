/* pm_mask, pm_draw and pm_draft. Every array is borrowed, and its size checked. */
#include "arrays.h"
#include "config/config.h"
#include "embed/rows.h"

/* What the three calls share: where they run, and whose rows they serve. */
typedef struct call {
    pm_backend backend;
    void *stream;
    PyObject *allocate; /* with CUDA: from a size to a tensor of that many bytes */

    int32_t rows, num_requests;
    const int32_t *requests;
    pm_history history;
    pm_row_status *statuses;

    pm_py_loans loans;
    pm_row_status *own_statuses; /* if the caller takes none, a failed row raises */
    PyObject *own_tensor;
    void *own_bytes;
    void *workspace;
    size_t workspace_size;
    pm_error error;
} call;

static bool borrow(call *self, PyObject *array, const char *name, char format, Py_ssize_t count,
                   void *pointer)
{
    return pm_py_borrow_dense(&self->loans, array, name, format, &count, pointer);
}

#define PER_ROW(self, array, format, pointer)                                                      \
    borrow(self, array, #array, format, (self)->rows, pointer)
#define PER_REQUEST(self, array, format, pointer)                                                  \
    borrow(self, array, #array, format, (self)->num_requests, pointer)

static bool borrow_history(call *self, PyObject *tokens, PyObject *prompt_lengths,
                           PyObject *total_lengths)
{
    pm_history *history = &self->history;
    pm_py_array array;
    if (tokens == Py_None)
        return true;
    if (!pm_py_borrow(&self->loans, tokens, &array))
        return false;
    if (array.ndim != 2) {
        PyErr_SetString(PyExc_ValueError, "a history's tokens must be [requests, max_length]");
        return false;
    }
    history->type = array.format == 'q' ? PM_INT64 : PM_INT32;
    history->stride = array.shape[1];
    return borrow(self, tokens, "a history's tokens", history->type == PM_INT64 ? 'q' : 'i',
                  self->num_requests * history->stride, &history->tokens) &&
           PER_REQUEST(self, prompt_lengths, 'i', &history->prompt_lengths) &&
           PER_REQUEST(self, total_lengths, 'i', &history->total_lengths);
}

static bool open_call(call *self, PyObject *place, PyObject *batch)
{
    PyObject *stream, *requests, *tokens, *prompt_lengths, *total_lengths, *statuses;
    if (!PyArg_Parse(place, "(O&OO)", pm_py_as_backend, &self->backend, &stream, &self->allocate) ||
        !PyArg_Parse(batch, "(iiOOOOO)", &self->rows, &self->num_requests, &requests, &tokens,
                     &prompt_lengths, &total_lengths, &statuses))
        return false;
    self->stream = PyLong_AsVoidPtr(stream);
    /* The library would take 0 for as many as there are rows. */
    if (self->num_requests == 0 && self->rows > 0)
        PyErr_SetString(PyExc_ValueError, "there are rows, but no requests");
    if (PyErr_Occurred() || !PER_ROW(self, requests, 'i', &self->requests) ||
        !PER_ROW(self, statuses, 'i', &self->statuses) ||
        !borrow_history(self, tokens, prompt_lengths, total_lengths))
        return false;
    if (self->statuses || self->backend == PM_BACKEND_CUDA)
        return true;
    self->statuses = self->own_statuses = PyMem_Calloc((size_t)self->rows, sizeof *self->statuses);
    return self->statuses || PyErr_NoMemory();
}

/* The members with which the arguments of every call begin. */
#define ARGS_OF(type, self)                                                                        \
    (type)                                                                                         \
    {                                                                                              \
        .struct_size = sizeof(type), .backend = (self)->backend, .rows = (self)->rows,             \
        .num_requests = (self)->num_requests, .requests = (self)->requests,                        \
        .history = (self)->history, .statuses = (self)->statuses                                   \
    }

static bool succeeded(const call *self, pm_status status)
{
    if (status == PM_OK || (status == PM_ERR_ROW && !self->own_statuses))
        return true;
    if (status == PM_ERR_ROW)
        return pm_py_raise_rows(&self->error, self->statuses, (size_t)self->rows);
    return pm_py_raise(status, &self->error);
}

/* Reserves `workspace_size` bytes, if the call that worked it out gave PM_OK. */
static bool reserve_workspace(call *self, pm_status sized)
{
    if (!succeeded(self, sized))
        return false;
    if (self->workspace_size == 0)
        return true;
    if (self->backend != PM_BACKEND_CUDA) {
        self->workspace = self->own_bytes = PyMem_Malloc(self->workspace_size);
        return self->workspace || PyErr_NoMemory();
    }
    self->own_tensor = PyObject_CallFunction(self->allocate, "n", (Py_ssize_t)self->workspace_size);
    PyObject *address =
        self->own_tensor ? PyObject_CallMethod(self->own_tensor, "data_ptr", NULL) : NULL;
    self->workspace = address ? PyLong_AsVoidPtr(address) : NULL;
    Py_XDECREF(address);
    return !PyErr_Occurred();
}

#define WORKSPACE_AND_STREAM(self)                                                                 \
    (self)->workspace, (self)->workspace_size, (self)->stream, &(self)->error

static PyObject *close_call(call *self, bool done)
{
    pm_py_return_loans(&self->loans);
    PyMem_Free(self->own_statuses);
    PyMem_Free(self->own_bytes);
    Py_XDECREF(self->own_tensor);
    return done ? Py_NewRef(Py_None) : NULL;
}

/* The library would read the first columns of wider contexts, so the width must be exact. */
static bool borrow_contexts(call *self, PyObject *contexts, const pm_config *config,
                            const char *name, pm_contexts *borrowed)
{
    const pm_profile *profile;
    borrowed->type = PM_INT64;
    return succeeded(self, pm_config_marking_profile(config, name, &profile, &self->error)) &&
           borrow(self, contexts, "contexts[rows, context_width]", 'q',
                  (Py_ssize_t)self->rows * profile->context_width, &borrowed->tokens);
}

/* ---- The calls ---- */

static bool mask(call *self, const pm_config *config, const char *profile, PyObject *arrays)
{
    pm_mask_args args = ARGS_OF(pm_mask_args, self);
    args.config = config;
    args.profile = profile;
    PyObject *contexts, *offsets, *out;
    if (!PyArg_Parse(arrays, "(OOO)", &contexts, &offsets, &out) ||
        !borrow_contexts(self, contexts, config, profile, &args.contexts) ||
        !PER_ROW(self, offsets, 'i', &args.offsets) || !PER_ROW(self, out, '?', &args.skip) ||
        !reserve_workspace(self, pm_mask_workspace(&args, &self->workspace_size, &self->error)))
        return false;
    pm_status status;
    PM_PY_WITHOUT_GIL(status = pm_mask(&args, WORKSPACE_AND_STREAM(self)));
    return succeeded(self, status);
}

static PyObject *stateless_mask(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *place, *batch, *arrays;
    const pm_config *config;
    const char *profile;
    if (!PyArg_ParseTuple(arguments, "OOO&zO", &place, &batch, pm_py_as_config, &config, &profile,
                          &arrays))
        return NULL;
    call self = {0};
    return close_call(&self,
                      open_call(&self, place, batch) && mask(&self, config, profile, arrays));
}

static bool borrow_logits(call *self, PyObject *logits, bool from_probabilities, pm_draw_args *args)
{
    pm_py_array array;
    if (!pm_py_borrow(&self->loans, logits, &array))
        return false;
    if (array.ndim != 2 || array.shape[0] != self->rows) {
        PyErr_SetString(PyExc_ValueError, "logits must have the shape [rows, vocab_size]");
        return false;
    }
    args->logits = array.data;
    args->vocab_size = (int32_t)Py_MIN(array.shape[1], INT32_MAX);
    args->row_stride = self->rows > 1 ? array.strides[0] : 0;
    return pm_py_logit_type(array.format, from_probabilities, &args->logit_type) &&
           pm_py_check_plain_rows(&array);
}

static bool borrow_settings(call *self, PyObject *settings, pm_draw_args *args)
{
    PyObject *temperature, *top_k, *top_p, *min_p, *repetition_penalty, *frequency_penalty,
        *presence_penalty;
    return PyArg_Parse(settings, "(OOOOOOO)", &temperature, &top_k, &top_p, &min_p,
                       &repetition_penalty, &frequency_penalty, &presence_penalty) &&
           PER_REQUEST(self, temperature, 'f', &args->temperatures) &&
           PER_REQUEST(self, top_k, 'i', &args->top_ks) &&
           PER_REQUEST(self, top_p, 'f', &args->top_ps) &&
           PER_REQUEST(self, min_p, 'f', &args->min_ps) &&
           PER_REQUEST(self, repetition_penalty, 'f', &args->repetition_penalties) &&
           PER_REQUEST(self, frequency_penalty, 'f', &args->frequency_penalties) &&
           PER_REQUEST(self, presence_penalty, 'f', &args->presence_penalties);
}

static pm_status size_draw(call *self, pm_draw_args shape)
{
    shape.history.stride = pm_longest_tally(&shape);
    return pm_draw_workspace(&shape, &self->workspace_size, &self->error);
}

static bool draw(call *self, const pm_config *config, const char *profile, PyObject *logits,
                 bool from_probabilities, PyObject *arrays)
{
    pm_draw_args args = ARGS_OF(pm_draw_args, self);
    args.profile = profile;
    args.position_type = args.token_type = PM_INT64;
    PyObject *contexts, *offsets, *positions, *skip, *seeds, *settings, *openings, *out,
        *probabilities;
    if (!PyArg_Parse(arrays, "(OOOOOOOOO)", &contexts, &offsets, &positions, &skip, &seeds,
                     &settings, &openings, &out, &probabilities) ||
        !borrow_logits(self, logits, from_probabilities, &args) ||
        !borrow_contexts(self, contexts, config, profile, &args.contexts) ||
        !PER_ROW(self, offsets, 'i', &args.offsets) ||
        !PER_ROW(self, positions, 'q', &args.positions) || !PER_ROW(self, skip, '?', &args.skip) ||
        !PER_REQUEST(self, seeds, 'q', &args.seeds) || !borrow_settings(self, settings, &args) ||
        !borrow(self, openings, "openings[requests, MAX_OPENING]", 'h',
                (Py_ssize_t)self->num_requests * PM_MAX_OPENING, &args.openings) ||
        !PER_ROW(self, out, 'q', &args.tokens) ||
        !PER_ROW(self, probabilities, 'f', &args.probabilities) ||
        !reserve_workspace(self, size_draw(self, args)))
        return false;
    pm_status status;
    PM_PY_WITHOUT_GIL(status = pm_draw(config, &args, WORKSPACE_AND_STREAM(self)));
    return succeeded(self, status);
}

static PyObject *stateless_draw(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *place, *batch, *logits, *arrays;
    const pm_config *config;
    const char *profile;
    int from_probabilities;
    if (!PyArg_ParseTuple(arguments, "OOO&zOpO", &place, &batch, pm_py_as_config, &config, &profile,
                          &logits, &from_probabilities, &arrays))
        return NULL;
    call self = {0};
    return close_call(&self, open_call(&self, place, batch) &&
                                 draw(&self, config, profile, logits, from_probabilities, arrays));
}

static bool draft(call *self, PyObject *limits, PyObject *arrays)
{
    pm_draft_args args = ARGS_OF(pm_draft_args, self);
    args.token_type = PM_INT64;
    PyObject *caps, *remaining, *prefill, *drafts, *counts;
    if (!PyArg_Parse(limits, "(iii)", &args.max_ngram, &args.max_draft, &args.budget) ||
        !PyArg_Parse(arrays, "(OOOOO)", &caps, &remaining, &prefill, &drafts, &counts) ||
        !PER_ROW(self, caps, 'i', &args.caps) || !PER_ROW(self, remaining, 'i', &args.remaining) ||
        !PER_ROW(self, prefill, 'i', &args.prefill) || !PER_ROW(self, counts, 'i', &args.counts) ||
        !borrow(self, drafts, "drafts", 'q', (Py_ssize_t)self->rows * args.max_draft,
                &args.drafts) ||
        !reserve_workspace(self, pm_draft_workspace(&args, &self->workspace_size, &self->error)))
        return false;
    pm_status status;
    PM_PY_WITHOUT_GIL(status = pm_draft(&args, WORKSPACE_AND_STREAM(self)));
    return succeeded(self, status);
}

static PyObject *stateless_draft(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *place, *batch, *limits, *arrays;
    if (!PyArg_ParseTuple(arguments, "OOOO", &place, &batch, &limits, &arrays))
        return NULL;
    call self = {0};
    return close_call(&self, open_call(&self, place, batch) && draft(&self, limits, arrays));
}

PyMethodDef pm_py_stateless_functions[] = {
    {"stateless_mask", stateless_mask, METH_VARARGS, NULL},
    {"stateless_draw", stateless_draw, METH_VARARGS, NULL},
    {"stateless_draft", stateless_draft, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
