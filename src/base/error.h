/* Reporting failures. Header-only, so that both libraries and the tools can use it. */
#ifndef PM_BASE_ERROR_H
#define PM_BASE_ERROR_H

#include <philomark/status.h>

#include <stdarg.h>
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

/* Passes a failure up to the caller. Only for functions that have nothing to release. */
#define PM_TRY(call)                                                                               \
    do {                                                                                           \
        const pm_status tried = (call);                                                            \
        if (tried != PM_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

#endif
