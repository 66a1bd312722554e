/* Threads that share the rows of a batch with the caller, and sleep between batches. */
#ifndef PM_EMBED_POOL_H
#define PM_EMBED_POOL_H

#include <philomark/status.h>

typedef struct pm_pool pm_pool;

/* `thread` is below the pool's thread count, and no two calls have the same one at once. */
typedef void (*pm_row_job)(void *context, int32_t thread, int32_t row);

/* `threads` counts the caller, so 1 starts none. */
pm_status pm_pool_create(int32_t threads, pm_pool **pool, pm_error *error);
void pm_pool_destroy(pm_pool *pool);

/*
 * Returns when `job` has run for every row. The last row goes first: of a batch that outgrows the
 * cache, the end is what its writer left there, and reading the start would push it out.
 */
void pm_pool_run(pm_pool *pool, int32_t rows, pm_row_job job, void *context);

#endif
