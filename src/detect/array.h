/* Working arrays that are kept from one text to the next, and grow when a text needs more. */
#ifndef PM_DETECT_ARRAY_H
#define PM_DETECT_ARRAY_H

#include "base/error.h"

#include <stdbool.h>
#include <stdlib.h>

#define PM_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t capacity;                                                                           \
    }

static inline void *pm_regrow(void *old, size_t *capacity, size_t count, size_t size)
{
    free(old);
    count += count / 8 + 1;
    void *fresh = count <= SIZE_MAX / size ? malloc(count * size) : NULL;
    *capacity = fresh ? count : 0;
    return fresh;
}

/* Makes room for `count` elements, or yields false. Either way the old contents may be lost. */
#define PM_RESERVE(array, count)                                                                   \
    ((count) < (array).capacity ||                                                                 \
     ((array).at = pm_regrow((array).at, &(array).capacity, count, sizeof *(array).at)) != NULL)

static inline pm_status pm_fail_no_room(pm_error *error, size_t n_tokens)
{
    return PM_FAIL(error, PM_ERR_MEMORY, "out of memory for a text of %zu tokens", n_tokens);
}

#endif
