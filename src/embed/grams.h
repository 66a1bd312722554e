/*
 * A hash table of the n-grams in a transcript. It stores no tokens, only the index that follows an
 * occurrence, and compares exactly. Entries leave in the reverse order of their coming, which lets
 * open addressing do without tombstones.
 */
#ifndef PM_EMBED_GRAMS_H
#define PM_EMBED_GRAMS_H

#include "embed/repeats.h"

typedef struct pm_grams {
    int32_t *cells;    /* an index plus 1, or 0 if empty */
    uint32_t capacity; /* more than the entries there can be */
    int32_t width;
    uint64_t salt; /* random, so that no prompt can be written to collide */
    int32_t end;   /* the indices before this have been entered */
} pm_grams;

/* The cell that holds `gram`, or else the empty one where it belongs. */
int32_t *pm_grams_find(const pm_grams *grams, const pm_transcript *transcript, int32_t origin,
                       const int32_t *gram);

/* The same for the n-gram before `index`, in a text that begins at `origin`. */
int32_t *pm_grams_find_before(const pm_grams *grams, const pm_transcript *transcript,
                              int32_t origin, int32_t index);

#endif
