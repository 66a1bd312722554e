/* Reporting failures. */
#ifndef PM_BASE_ERROR_H
#define PM_BASE_ERROR_H

#include <philomark/status.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

__attribute__((format(printf, 2, 3))) static inline void pm_explain(pm_error *error,
                                                                    const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

/* Writes the message and yields `status`, as in `return PM_FAIL(error, PM_ERR_IO, "...")`. */
#define PM_FAIL(error, status, ...) (pm_explain(error, __VA_ARGS__), (pm_status)(status))

static inline pm_status pm_fail_memory(pm_error *error)
{
    return PM_FAIL(error, PM_ERR_MEMORY, "out of memory");
}

/* The status of an allocation, as in `PM_TRY(pm_allocated(PM_PUSH(list, item), error))`. */
static inline pm_status pm_allocated(bool succeeded, pm_error *error)
{
    return succeeded ? PM_OK : pm_fail_memory(error);
}

/* Passes a failure up to the caller. Only for functions that have nothing to release. */
#define PM_TRY(call)                                                                               \
    do {                                                                                           \
        const pm_status tried = (call);                                                            \
        if (tried != PM_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

#endif
