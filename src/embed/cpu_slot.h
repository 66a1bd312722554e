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

typedef struct pm_cpu_slot {
    _Alignas(PM_CACHE_LINE) pm_slot slot; /* threads work on neighbouring slots */
    const pm_mark *mark;
    pm_slot_arrays arrays;
    pm_grams contexts;                    /* each context's latest index */
    int32_t *displaced;                   /* for each index, what its cell held before */
    pm_grams suffixes[PM_INDEXED_NGRAMS]; /* each n-gram's first match; filled on demand */
} pm_cpu_slot;

/* Takes a slot's arrays from an arena of zeroed memory. */
void pm_cpu_slot_lay_out(pm_cpu_slot *self, pm_arena *arena, int32_t max_length);
void pm_cpu_slot_init(pm_cpu_slot *self, const pm_mark *mark, uint64_t salt);

/* Each replaces the slot: by `state`, whose output is empty, or by a copy of another slot's. */
void pm_cpu_slot_start(pm_cpu_slot *self, const pm_slot *state, const int32_t *prompt);
void pm_cpu_slot_copy(pm_cpu_slot *self, const pm_cpu_slot *source);

/* The caller has checked that there is room, or output to take back. */
void pm_cpu_slot_append(pm_cpu_slot *self, int32_t token);
void pm_cpu_slot_push_drawn(pm_cpu_slot *self, const pm_drawn *drawn, pm_token_kind kind);
void pm_cpu_slot_pop(pm_cpu_slot *self, int32_t count);

/* The kind and the stream of the next step. */
pm_token_kind pm_cpu_slot_next_step(const pm_cpu_slot *self, pm_stream *stream);

/* As pm_search_for_match, but from the indexes. */
int32_t pm_cpu_slot_find_match(pm_cpu_slot *self, int32_t max_ngram);

#endif
