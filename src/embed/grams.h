/*
 * A hash table of the n-grams in a transcript. It stores no tokens, only the index that follows an
 * occurrence, and compares exactly. Entries leave in the reverse order of their coming, which lets
 * open addressing do without tombstones.
 */
#ifndef PM_EMBED_GRAMS_H
#define PM_EMBED_GRAMS_H

#include "base/arena.h"
#include "embed/repeats.h"

typedef struct pm_grams {
    int32_t *cells;    /* an index plus 1, or 0 if empty */
    uint32_t capacity; /* the cells in use: at least twice the entries */
    uint32_t room;     /* the cells that there are */
    int32_t width;
    uint64_t salt; /* random, so that no prompt can be written to collide */
    int32_t end;   /* the indices before this have been entered */
} pm_grams;

/* Takes the cells for a transcript of up to `max_length` from an arena of zeroed memory. */
void pm_grams_lay_out(pm_grams *grams, pm_arena *arena, int32_t max_length);

/*
 * Prepares for a transcript of `length`. A table starts small and never shrinks: spread over all
 * its room, each of its first entries would cost a page fault. Growing empties it and sets `end`
 * to 0.
 */
void pm_grams_reserve(pm_grams *grams, int32_t length);

/* The cell that holds `gram`, or else the empty one where it belongs. */
int32_t *pm_grams_find(const pm_grams *grams, const pm_transcript *transcript, int32_t origin,
                       const int32_t *gram);

/* The same for the n-gram before `index`, in a text that begins at `origin`. */
int32_t *pm_grams_find_before(const pm_grams *grams, const pm_transcript *transcript,
                              int32_t origin, int32_t index);

#endif
