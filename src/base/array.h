/* Arrays that grow. */
#ifndef PM_BASE_ARRAY_H
#define PM_BASE_ARRAY_H

#include "base/portable.h"

#include <stdlib.h>

/* Starts zeroed, and ends with free(array.items). */
#define PM_ARRAY(type)                                                                             \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Returns the moved items and raises `capacity`, or returns them as they were. */
static inline void *pm_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t grown = PM_MAX(wanted, *capacity * 2 + 1);
    void *moved = grown <= PTRDIFF_MAX / item_size ? realloc(items, grown * item_size) : NULL;
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}

/* These evaluate their arguments more than once, and yield false if memory ran out. */
#define PM_GROW(array, wanted)                                                                     \
    (((array).items && (wanted) <= (array).capacity) ||                                            \
     ((array).items = pm_array_grow((array).items, &(array).capacity, wanted,                      \
                                    sizeof(__typeof__(*(array).items))),                           \
      (array).items && (wanted) <= (array).capacity))
#define PM_PUSH(array, ...)                                                                        \
    (PM_GROW(array, (array).count + 1) && ((array).items[(array).count++] = (__VA_ARGS__), true))

#endif
