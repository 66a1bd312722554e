/* pm_sampler. Calls release the GIL, so a lock keeps them to one thread at a time. */
#include "arrays.h"

#include <string.h>

typedef struct sampler {
    pm_sampler *inner;
    PyThread_type_lock lock;
    PyObject *warnings; /* Messages that the library gave and Python has not yet shown. */
    int32_t vocab_size;
    unsigned generation; /* Of the process whose threads may hold the lock. */
} sampler;

static const char capsule_name[] = "philomark.Sampler";

/*
 * Until a forked child has adopted a sampler, none of its threads takes the lock. So if the lock is
 * held, its holder stayed in the parent, and left this copy of the slots half written.
 */
static bool adopt_after_fork(sampler *self)
{
    if (!PyThread_acquire_lock(self->lock, NOWAIT_LOCK)) {
        const pm_error error = {.message = "another thread was using this sampler when the "
                                           "process forked; make a new Sampler in the child"};
        pm_py_raise(PM_ERR_STATE, &error);
        return false;
    }
    PyThread_release_lock(self->lock);
    self->generation = pm_py_generation();
    return true;
}

static int as_sampler(PyObject *capsule, void *result)
{
    sampler *self = *(sampler **)result = PyCapsule_GetPointer(capsule, capsule_name);
    return self && (self->generation == pm_py_generation() || adopt_after_fork(self));
}

static void free_sampler(sampler *self)
{
    pm_sampler_destroy(self->inner);
    if (self->lock)
        PyThread_free_lock(self->lock);
    Py_XDECREF(self->warnings);
    PyMem_Free(self);
}

static void destroy(PyObject *capsule)
{
    free_sampler(PyCapsule_GetPointer(capsule, capsule_name));
}

static bool show_warnings(const sampler *self)
{
    while (PyList_Size(self->warnings) > 0) {
        PyObject *message = PyObject_CallMethod(self->warnings, "pop", "i", 0);
        const bool shown = message && PyErr_WarnFormat(PyExc_UserWarning, 2, "%U", message) == 0;
        Py_XDECREF(message);
        if (!shown)
            return false;
    }
    return true;
}

/* Ends a call that returns None. */
static PyObject *conclude(const sampler *self, pm_status status, const pm_error *error)
{
    if (status != PM_OK)
        return pm_py_raise(status, error);
    return show_warnings(self) ? Py_NewRef(Py_None) : NULL;
}

/* ---- Back ends and creation ---- */

static PyObject *backend_check(PyObject *Py_UNUSED(module), PyObject *name)
{
    pm_backend backend;
    if (!pm_py_as_backend(name, &backend))
        return NULL;
    pm_status status;
    pm_error error;
    PM_PY_WITHOUT_GIL(status = pm_backend_check(backend, &error));
    return status == PM_OK ? Py_NewRef(Py_None) : pm_py_raise(status, &error);
}

static PyObject *backend_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    PyObject *names = PyList_New(0);
    for (pm_backend backend = PM_BACKEND_SCALAR; names && pm_backend_name(backend); backend++) {
        PyObject *name = PyUnicode_FromString(pm_backend_name(backend));
        if (!name || PyList_Append(names, name) < 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *sampler_create(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const pm_config *config;
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    if (!PyArg_ParseTuple(arguments, "O&O&iiiiiizi", pm_py_as_config, &config, pm_py_as_backend,
                          &options.backend, &options.vocab_size, &options.num_valid_tokens,
                          &options.max_batch, &options.max_length, &options.max_draft,
                          &options.threads, &options.profile, &options.default_opening_nats))
        return NULL;
    sampler *self = PyMem_Calloc(1, sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    *self = (sampler){NULL, PyThread_allocate_lock(), PyList_New(0), options.vocab_size,
                      pm_py_generation()};
    if (!self->lock || !self->warnings) {
        free_sampler(self);
        return PyErr_NoMemory();
    }
    options.warn = pm_py_collect_warning;
    options.warn_user = self->warnings;

    size_t size = 0;
    pm_error error;
    pm_status status = pm_sampler_size(&options, &size, &error);
    if (status == PM_OK)
        PM_PY_WITHOUT_GIL(status = pm_sampler_create(config, &options, &self->inner, &error));
    PyObject *capsule =
        status == PM_OK ? PyCapsule_New(self, capsule_name, destroy) : pm_py_raise(status, &error);
    if (!capsule) {
        free_sampler(self);
        return NULL;
    }
    const char *backend = pm_backend_name(pm_sampler_backend(self->inner));
    return Py_BuildValue("NsK", capsule, backend, (unsigned long long)size);
}

static PyObject *sampler_set_stream(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    PyObject *address;
    if (!PyArg_ParseTuple(arguments, "O&O", as_sampler, &self, &address))
        return NULL;
    void *stream = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred())
        return NULL;
    PM_PY_EXCLUSIVELY(self->lock, pm_sampler_set_stream(self->inner, stream));
    Py_RETURN_NONE;
}

static PyObject *sampler_check(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    sampler *self;
    if (!as_sampler(capsule, &self))
        return NULL;
    pm_status status;
    pm_error error;
    PM_PY_EXCLUSIVELY(self->lock, status = pm_sampler_check(self->inner, &error));
    return conclude(self, status, &error);
}

/* ---- Slots ---- */

typedef struct optional_seed {
    uint64_t value;
    const uint64_t *pointer;
} optional_seed;

static int as_seed(PyObject *number, void *result)
{
    optional_seed *seed = result;
    *seed = (optional_seed){0};
    if (number == Py_None)
        return 1;
    seed->value = PyLong_AsUnsignedLongLong(number);
    seed->pointer = &seed->value;
    return !PyErr_Occurred();
}

/* pm_sampler_start, or with `update` pm_sampler_update. */
static PyObject *sampler_request(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int slot, update;
    optional_seed seed;
    PyObject *prompt, *stop_tokens;
    pm_request request = PM_REQUEST_INIT;
    if (!PyArg_ParseTuple(arguments, "O&ipOO&(fifffffpiO)", as_sampler, &self, &slot, &update,
                          &prompt, as_seed, &seed, &request.temperature, &request.top_k,
                          &request.top_p, &request.min_p, &request.repetition_penalty,
                          &request.frequency_penalty, &request.presence_penalty, &request.watermark,
                          &request.max_tokens, &stop_tokens))
        return NULL;

    PyObject *result = NULL;
    pm_py_loans loans = {0};
    Py_ssize_t prompt_length = -1, stops = -1;
    if (pm_py_borrow_dense(&loans, prompt, "prompt", 'i', &prompt_length, &request.prompt) &&
        pm_py_borrow_dense(&loans, stop_tokens, "stop tokens", 'i', &stops, &request.stop_tokens)) {
        request.seed = seed.pointer;
        request.prompt_length = (size_t)prompt_length;
        request.num_stop_tokens = (size_t)stops;
        pm_status status;
        pm_error error;
        PM_PY_EXCLUSIVELY(self->lock, status = (update ? pm_sampler_update : pm_sampler_start)(
                                          self->inner, slot, &request, &error));
        result = conclude(self, status, &error);
    }
    pm_py_return_loans(&loans);
    return result;
}

static PyObject *sampler_append(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int slot;
    PyObject *array, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&iO", as_sampler, &self, &slot, &array))
        return NULL;
    pm_py_loans loans = {0};
    const int32_t *tokens;
    Py_ssize_t count = -1;
    if (pm_py_borrow_dense(&loans, array, "tokens", 'i', &count, &tokens)) {
        pm_status status;
        pm_error error;
        PM_PY_EXCLUSIVELY(self->lock, status = pm_sampler_append(self->inner, slot, tokens,
                                                                 (size_t)count, &error));
        result = conclude(self, status, &error);
    }
    pm_py_return_loans(&loans);
    return result;
}

static PyObject *sampler_fork(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int source, target;
    optional_seed seed;
    if (!PyArg_ParseTuple(arguments, "O&iiO&", as_sampler, &self, &source, &target, as_seed, &seed))
        return NULL;
    pm_status status;
    pm_error error;
    PM_PY_EXCLUSIVELY(self->lock,
                      status = pm_sampler_fork(self->inner, source, target, seed.pointer, &error));
    return conclude(self, status, &error);
}

static PyObject *sampler_rollback(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int slot;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "O&in", as_sampler, &self, &slot, &count))
        return NULL;
    if (count < 0)
        return PyErr_Format(PyExc_ValueError, "cannot take back %zd tokens", count);
    pm_status status;
    pm_error error;
    PM_PY_EXCLUSIVELY(self->lock,
                      status = pm_sampler_rollback(self->inner, slot, (size_t)count, &error));
    return conclude(self, status, &error);
}

static PyObject *sampler_release(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int slot;
    if (!PyArg_ParseTuple(arguments, "O&i", as_sampler, &self, &slot))
        return NULL;
    pm_status status;
    pm_error error;
    PM_PY_EXCLUSIVELY(self->lock, status = pm_sampler_release(self->inner, slot, &error));
    return conclude(self, status, &error);
}

static PyObject *sampler_history(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int slot;
    PyObject *array, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&iO", as_sampler, &self, &slot, &array))
        return NULL;
    pm_py_loans loans = {0};
    int32_t *tokens;
    Py_ssize_t capacity = -1;
    if (pm_py_borrow_dense(&loans, array, "tokens", 'i', &capacity, &tokens)) {
        size_t length;
        pm_status status;
        pm_error error;
        PM_PY_EXCLUSIVELY(self->lock,
                          status = pm_sampler_history(self->inner, slot, tokens, (size_t)capacity,
                                                      &length, &error));
        result = status == PM_OK ? PyLong_FromSize_t(length) : pm_py_raise(status, &error);
    }
    pm_py_return_loans(&loans);
    return result;
}

static PyObject *sampler_counts(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int slot;
    if (!PyArg_ParseTuple(arguments, "O&i", as_sampler, &self, &slot))
        return NULL;
    pm_counts counts = PM_COUNTS_INIT;
    pm_status status;
    pm_error error;
    PM_PY_EXCLUSIVELY(self->lock, status = pm_sampler_counts(self->inner, slot, &counts, &error));
    if (status != PM_OK)
        return pm_py_raise(status, &error);
    return Py_BuildValue("iiiiiiN", counts.prompt_length, counts.length, counts.marked,
                         counts.repeated, counts.unmarked, counts.forced,
                         PyBool_FromLong(counts.finished));
}

/* ---- Batches ---- */

/* Fills in the shape, type and address. BufferError asks the caller for a contiguous copy. */
static bool read_logits(const sampler *self, const pm_py_array *logits, bool probabilities,
                        bool verify, pm_step_args *args)
{
    if (!pm_py_logit_type(logits->format, probabilities, &args->logit_type))
        return false;
    const int last = verify ? 2 : 1;
    if (logits->ndim != last + 1) {
        PyErr_Format(PyExc_ValueError, "logits must have the shape [rows, %svocab_size], not %d-D",
                     verify ? "max_draft + 1, " : "", logits->ndim);
        return false;
    }
    if (logits->shape[last] != self->vocab_size) {
        PyErr_Format(PyExc_ValueError, "logits have %zd columns, but vocab_size is %d",
                     logits->shape[last], self->vocab_size);
        return false;
    }
    if (!pm_py_check_plain_rows(logits))
        return false;
    /* A count too large to hold is also past the library's limits, which it will name. */
    args->rows = (int32_t)Py_MIN(logits->shape[0], INT32_MAX);
    args->logits = logits->data;
    args->row_stride = logits->shape[0] > 1 ? logits->strides[0] : 0;
    if (verify) {
        args->max_draft = (int32_t)Py_MIN(logits->shape[1] - 1, INT32_MAX);
        args->position_stride = logits->shape[1] > 1 ? logits->strides[1] : 0;
    }
    return true;
}

/* Room for a status a row, if the host can read them. Sets an exception on failure. */
static bool reserve_statuses(const sampler *self, int32_t rows, pm_row_status **statuses)
{
    if (pm_sampler_backend(self->inner) == PM_BACKEND_CUDA)
        return true;
    *statuses = PyMem_Calloc((size_t)rows, sizeof **statuses);
    return *statuses || PyErr_NoMemory();
}

/* As conclude, but a RowError also tells what became of each row. Frees `statuses`. */
static PyObject *conclude_batch(const sampler *self, pm_status status, const pm_error *error,
                                pm_row_status *statuses, int32_t rows)
{
    PyObject *result = status == PM_ERR_ROW && statuses
                           ? pm_py_raise_rows(error, statuses, (size_t)rows)
                           : conclude(self, status, error);
    PyMem_Free(statuses);
    return result;
}

/* pm_sampler_step, or pm_sampler_verify if there are drafts. */
static PyObject *sampler_step(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    int from_probabilities;
    PyObject *logits, *slots, *tokens, *result = NULL;
    PyObject *probabilities = Py_None, *drafts = Py_None, *lengths = Py_None, *counts = Py_None;
    if (!PyArg_ParseTuple(arguments, "O&OpOO|OOOO", as_sampler, &self, &logits, &from_probabilities,
                          &slots, &tokens, &probabilities, &drafts, &lengths, &counts))
        return NULL;

    const bool verify = drafts != Py_None;
    pm_step_args args = PM_STEP_ARGS_INIT;
    args.token_type = PM_INT64;
    pm_py_loans loans;
    loans.count = 0;
    pm_py_array array;
    if (pm_py_borrow(&loans, logits, &array) &&
        read_logits(self, &array, from_probabilities, verify, &args)) {
        Py_ssize_t rows = args.rows, drafted = rows * args.max_draft, positions = drafted + rows;
        if (pm_py_borrow_dense(&loans, slots, "slots", 'i', &rows, &args.slots) &&
            pm_py_borrow_dense(&loans, drafts, "drafts", 'q', &drafted, &args.drafts) &&
            pm_py_borrow_dense(&loans, lengths, "draft_counts", 'i', &rows, &args.draft_counts) &&
            pm_py_borrow_dense(&loans, tokens, "tokens", 'q', &positions, &args.tokens) &&
            pm_py_borrow_dense(&loans, counts, "counts", 'i', &rows, &args.counts) &&
            pm_py_borrow_dense(&loans, probabilities, "probabilities", 'f', &positions,
                               &args.probabilities) &&
            reserve_statuses(self, args.rows, &args.statuses)) {
            pm_status status;
            pm_error error;
            PM_PY_EXCLUSIVELY(self->lock, status = (verify ? pm_sampler_verify : pm_sampler_step)(
                                              self->inner, &args, &error));
            result = conclude_batch(self, status, &error, args.statuses, args.rows);
        }
    }
    pm_py_return_loans(&loans);
    return result;
}

static PyObject *sampler_draft(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    sampler *self;
    pm_draft_args args = PM_DRAFT_ARGS_INIT;
    args.token_type = PM_INT64;
    PyObject *slots, *caps, *remaining, *prefill, *drafts, *counts, *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&iiiOOOOOO", as_sampler, &self, &args.max_ngram,
                          &args.max_draft, &args.budget, &slots, &caps, &remaining, &prefill,
                          &drafts, &counts))
        return NULL;

    pm_py_loans loans = {0};
    Py_ssize_t rows = -1;
    if (pm_py_borrow_dense(&loans, slots, "slots", 'i', &rows, &args.requests) &&
        pm_py_borrow_dense(&loans, caps, "caps", 'i', &rows, &args.caps) &&
        pm_py_borrow_dense(&loans, remaining, "remaining", 'i', &rows, &args.remaining) &&
        pm_py_borrow_dense(&loans, prefill, "prefill", 'i', &rows, &args.prefill) &&
        pm_py_borrow_dense(&loans, counts, "counts", 'i', &rows, &args.counts) &&
        pm_py_borrow_dense(&loans, drafts, "drafts", 'q', &(Py_ssize_t){rows * args.max_draft},
                           &args.drafts) &&
        reserve_statuses(self, args.rows = (int32_t)Py_MIN(rows, INT32_MAX), &args.statuses)) {
        pm_status status;
        pm_error error;
        PM_PY_EXCLUSIVELY(self->lock, status = pm_sampler_draft(self->inner, &args, &error));
        result = conclude_batch(self, status, &error, args.statuses, args.rows);
    }
    pm_py_return_loans(&loans);
    return result;
}

PyMethodDef pm_py_sampler_functions[] = {
    {"backend_check", backend_check, METH_O, NULL},
    {"backend_names", backend_names, METH_NOARGS, NULL},
    {"sampler_create", sampler_create, METH_VARARGS, NULL},
    {"sampler_set_stream", sampler_set_stream, METH_VARARGS, NULL},
    {"sampler_check", sampler_check, METH_O, NULL},
    {"sampler_request", sampler_request, METH_VARARGS, NULL},
    {"sampler_append", sampler_append, METH_VARARGS, NULL},
    {"sampler_fork", sampler_fork, METH_VARARGS, NULL},
    {"sampler_rollback", sampler_rollback, METH_VARARGS, NULL},
    {"sampler_release", sampler_release, METH_VARARGS, NULL},
    {"sampler_history", sampler_history, METH_VARARGS, NULL},
    {"sampler_counts", sampler_counts, METH_VARARGS, NULL},
    {"sampler_step", sampler_step, METH_VARARGS, NULL},
    {"sampler_draft", sampler_draft, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};
