#include "embed/grams.h"

#include <string.h>

enum { FIRST_CAPACITY = 1024, GROWTH = 4 };

void pm_grams_lay_out(pm_grams *grams, pm_arena *arena, int32_t max_length)
{
    grams->room = 2 * (uint32_t)max_length;
    grams->capacity = PM_MIN(grams->room, (uint32_t)FIRST_CAPACITY);
    grams->cells = pm_arena_take(arena, grams->room, sizeof *grams->cells);
}

void pm_grams_reserve(pm_grams *grams, int32_t length)
{
    const uint64_t needed = 2 * (uint64_t)length;
    if (needed <= grams->capacity)
        return;
    memset(grams->cells, 0, grams->capacity * sizeof *grams->cells);
    grams->capacity = (uint32_t)PM_MIN(GROWTH * needed, (uint64_t)grams->room);
    grams->end = 0;
}

int32_t *pm_grams_find(const pm_grams *grams, const pm_transcript *transcript, int32_t origin,
                       const int32_t *gram)
{
    uint64_t hash = grams->salt;
    for (int32_t i = 0; i < grams->width; i++) {
        hash = (hash ^ (uint32_t)gram[i]) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
    hash *= 0xD6E8FEB86659FD93u;

    uint32_t at = (uint32_t)((hash >> 32) * grams->capacity >> 32);
    while (grams->cells[at] != 0 &&
           !pm_had_context(transcript, origin, grams->cells[at] - 1, gram, grams->width))
        at = at + 1 < grams->capacity ? at + 1 : 0;
    return &grams->cells[at];
}

int32_t *pm_grams_find_before(const pm_grams *grams, const pm_transcript *transcript,
                              int32_t origin, int32_t index)
{
    int32_t gram[PM_MAX_CONTEXT_WIDTH];
    for (int32_t i = 0; i < grams->width; i++)
        gram[i] = (int32_t)pm_padded_at(transcript, origin, index - grams->width + i);
    return pm_grams_find(grams, transcript, origin, gram);
}
