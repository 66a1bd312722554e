/*
 * A slot on the CPU: its tokens, and the indexes that answer "has this context occurred?" and
 * "where did this suffix first occur?" in constant time.
 */
#ifndef PM_EMBED_CPU_SLOT_H
#define PM_EMBED_CPU_SLOT_H

#include "base/arena.h"
#include "embed/grams.h"
#include "embed/slot.h"

/* Longer suffixes are found by scanning on from the first match of this length. */
#define PM_INDEXED_NGRAMS 8

typedef struct pm_track {
    _Alignas(PM_CACHE_LINE) pm_slot slot; /* threads work on neighbouring tracks */
    const pm_scheme *scheme;
    pm_slot_arrays arrays;
    pm_grams contexts;                    /* each context's latest index */
    int32_t *displaced;                   /* for each index, what its cell held before */
    pm_grams suffixes[PM_INDEXED_NGRAMS]; /* each n-gram's first match; filled on demand */
} pm_track;

/* Takes a track's arrays from an arena of zeroed memory. */
void pm_track_lay_out(pm_track *track, pm_arena *arena, int32_t max_length);
void pm_track_init(pm_track *track, const pm_scheme *scheme, uint64_t salt);

/* Each replaces the slot: by `state`, whose output is empty, or by a copy of another track's. */
void pm_track_start(pm_track *track, const pm_slot *state, const int32_t *prompt);
void pm_track_copy(pm_track *track, const pm_track *source);

/* The caller has checked that there is room, or output to take back. */
void pm_track_append(pm_track *track, int32_t token);
void pm_track_push_drawn(pm_track *track, const pm_drawn *drawn, pm_kind kind);
void pm_track_pop(pm_track *track, int32_t count);

/* The kind and the stream of the next step. */
pm_kind pm_track_next_step(const pm_track *track, pm_stream *stream);

/* As pm_scan_for_match, but from the indexes. */
int32_t pm_track_find_match(pm_track *track, int32_t max_ngram);

#endif
