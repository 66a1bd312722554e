/*
 * philomark._native: the C API as plain functions on capsules. The package around it holds the
 * classes, the defaults and the documentation; _native.pyi gives the signatures.
 */
#ifndef PM_PYTHON_NATIVE_H
#define PM_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <philomark/philomark.h>
#include <philomark/text.h>

#include <stdbool.h>

extern PyMethodDef pm_py_config_functions[], pm_py_sampler_functions[], pm_py_detector_functions[],
    pm_py_tokenizer_functions[], pm_py_record_functions[], pm_py_llama_functions[],
    pm_py_stateless_functions[], pm_py_corpus_functions[];

/* Raises the exception that stands for a failure, and returns NULL. */
PyObject *pm_py_raise(pm_status status, const pm_error *error);

/* Raises a RowError with these statuses, and returns NULL. */
PyObject *pm_py_raise_rows(const pm_error *error, const pm_row_status *statuses, size_t rows);

/* A pm_warning_fn that takes the GIL and appends the message to the list in `user`. */
void pm_py_collect_warning(void *user, const char *message);

/* An "O&" converter from a config's capsule to `const pm_config *`. */
int pm_py_as_config(PyObject *capsule, void *config);

/* An "O&" converter from a name to `pm_backend`. */
int pm_py_as_backend(PyObject *name, void *result);

/* How many forks lie between this process and the one that loaded the module. */
unsigned pm_py_generation(void);

/* Runs `statement` without the GIL, and alone among the users of `lock`. */
#define PM_PY_EXCLUSIVELY(lock, statement)                                                         \
    do {                                                                                           \
        PyThreadState *const thread = PyEval_SaveThread();                                         \
        PyThread_acquire_lock(lock, WAIT_LOCK);                                                    \
        statement;                                                                                 \
        PyThread_release_lock(lock);                                                               \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

/* Runs `statement` without the GIL. */
#define PM_PY_WITHOUT_GIL(statement)                                                               \
    do {                                                                                           \
        PyThreadState *const thread = PyEval_SaveThread();                                         \
        statement;                                                                                 \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

#endif
