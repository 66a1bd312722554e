/* Lays arrays out in one block. Run the same code with no block to learn the size it needs. */
#ifndef PM_BASE_ARENA_H
#define PM_BASE_ARENA_H

#include <stddef.h>
#include <stdint.h>

#define PM_CACHE_LINE 64

typedef struct pm_arena {
    char *block; /* at any alignment, or NULL to measure */
    size_t used;
} pm_arena;

/* The next `count` elements, starting on a cache line. */
static inline void *pm_arena_take(pm_arena *arena, size_t count, size_t size)
{
    const size_t offset = arena->used + -((uintptr_t)arena->block + arena->used) % PM_CACHE_LINE;
    arena->used = offset + count * size;
    return arena->block ? arena->block + offset : NULL;
}

/* What was measured, with room to align any block. */
static inline size_t pm_arena_size(const pm_arena *arena)
{
    return arena->used + PM_CACHE_LINE;
}

#endif
