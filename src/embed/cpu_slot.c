#include "embed/cpu_slot.h"

#include "embed/draft.h"

static void lay_out_grams(pm_grams *grams, pm_arena *arena, int32_t max_length)
{
    grams->capacity = 2 * (uint32_t)max_length;
    grams->cells = pm_arena_take(arena, grams->capacity, sizeof *grams->cells);
}

void pm_track_lay_out(pm_track *track, pm_arena *arena, int32_t max_length)
{
    pm_slot_arrays *arrays = &track->arrays;
    arrays->tokens = pm_arena_take(arena, (size_t)max_length, sizeof *arrays->tokens);
    arrays->kinds = pm_arena_take(arena, (size_t)max_length, sizeof *arrays->kinds);
    arrays->opening = pm_arena_take(arena, PM_MAX_OPENING, sizeof *arrays->opening);
    track->displaced = pm_arena_take(arena, (size_t)max_length, sizeof *track->displaced);
    lay_out_grams(&track->contexts, arena, max_length);
    for (int i = 0; i < PM_INDEXED_NGRAMS; i++)
        lay_out_grams(&track->suffixes[i], arena, max_length);
}

void pm_track_init(pm_track *track, const pm_scheme *scheme, uint64_t salt)
{
    track->scheme = scheme;
    track->contexts.width = scheme->context_width;
    track->contexts.salt = salt;
    for (int i = 0; i < PM_INDEXED_NGRAMS; i++) {
        track->suffixes[i].width = i + 1;
        track->suffixes[i].salt = salt;
    }
}

static pm_past past_of(const pm_track *track)
{
    return pm_slot_past(&track->slot, track->arrays.tokens);
}

static void enter_contexts(pm_track *track)
{
    if (track->scheme->repeats == PM_REPEATS_NONE)
        return;
    const pm_past past = past_of(track);
    const int32_t origin = pm_step_window(track->scheme, &past).origin;
    for (int32_t index = PM_MAX(track->contexts.end, origin); index < past.length; index++) {
        int32_t *cell = pm_grams_find_before(&track->contexts, &past, origin, index);
        track->displaced[index] = *cell;
        *cell = index + 1;
    }
    track->contexts.end = past.length;
}

static void enter_suffixes(pm_grams *suffixes, const pm_past *past)
{
    for (; suffixes->end < past->length; suffixes->end++) {
        if (pm_match_room(past, suffixes->end) < suffixes->width)
            continue;
        int32_t *cell = pm_grams_find_before(suffixes, past, 0, suffixes->end);
        if (*cell == 0)
            *cell = suffixes->end + 1;
    }
}

/* Undoes every entry from `length` on. The tokens must still be in place. */
static void forget_from(pm_track *track, int32_t length)
{
    const pm_past past = past_of(track);
    const int32_t origin = pm_step_window(track->scheme, &past).origin;
    pm_grams *grams = &track->contexts;
    while (grams->end > length)
        if (--grams->end >= origin)
            *pm_grams_find_before(grams, &past, origin, grams->end) = track->displaced[grams->end];

    for (grams = track->suffixes; grams < track->suffixes + PM_INDEXED_NGRAMS; grams++)
        for (; grams->end > length; grams->end--) {
            int32_t *cell = pm_grams_find_before(grams, &past, 0, grams->end - 1);
            if (*cell == grams->end)
                *cell = 0;
        }
}

static void assign(pm_track *track, const pm_slot *state, const int32_t *tokens)
{
    forget_from(track, 0);
    track->slot = *state;
    if (state->length > 0)
        memcpy(track->arrays.tokens, tokens, (size_t)state->length * sizeof *tokens);
    enter_contexts(track);
}

void pm_track_start(pm_track *track, const pm_slot *state, const int32_t *prompt)
{
    assign(track, state, prompt);
    pm_opening_forget(&state->opening, track->arrays.opening);
}

void pm_track_copy(pm_track *track, const pm_track *source)
{
    const pm_slot_arrays *from = &source->arrays, *to = &track->arrays;
    assign(track, &source->slot, from->tokens);
    memcpy(to->kinds, from->kinds, (size_t)source->slot.length);
    memcpy(to->opening, from->opening, PM_MAX_OPENING * sizeof *to->opening);
}

void pm_track_append(pm_track *track, int32_t token)
{
    pm_slot_push(&track->slot, &track->arrays, token, PM_FORCED);
    enter_contexts(track);
}

void pm_track_push_drawn(pm_track *track, const pm_drawn *drawn, pm_kind kind)
{
    pm_slot_push_drawn(&track->slot, &track->arrays, drawn, kind);
    enter_contexts(track);
}

void pm_track_pop(pm_track *track, int32_t count)
{
    forget_from(track, track->slot.length - count);
    for (int32_t i = 0; i < count; i++)
        pm_slot_pop(&track->slot, &track->arrays);
}

static bool is_repeat(const pm_track *track, const int32_t *context)
{
    if (track->scheme->repeats == PM_REPEATS_NONE)
        return false;
    const pm_past past = past_of(track);
    const pm_window window = pm_step_window(track->scheme, &past);
    return *pm_grams_find(&track->contexts, &past, window.origin, context) > window.first;
}

pm_kind pm_track_next_step(const pm_track *track, pm_stream *stream)
{
    const pm_slot *slot = &track->slot;
    const int32_t position = pm_slot_position(slot);
    int32_t context[PM_MAX_CONTEXT_WIDTH];
    pm_context_at(track->arrays.tokens + slot->prompt_length, position,
                  track->scheme->context_width, context);

    pm_kind kind = PM_UNMARKED;
    if (!pm_opening_left(&slot->opening) && pm_step_may_mark(&slot->terms, track->scheme, position))
        kind = is_repeat(track, context) ? PM_REPEATED : PM_MARKED;
    *stream = pm_step_stream(track->scheme, kind, slot->seed, position, context);
    return kind;
}

int32_t pm_track_find_match(pm_track *track, int32_t max_ngram)
{
    const pm_past past = past_of(track);
    const int32_t longest = PM_MIN(max_ngram, pm_past_position(&past));
    for (int32_t width = PM_MIN(longest, PM_INDEXED_NGRAMS); width > 0; width--) {
        pm_grams *suffixes = &track->suffixes[width - 1];
        enter_suffixes(suffixes, &past);
        const int32_t match = *pm_grams_find_before(suffixes, &past, 0, past.length) - 1;
        if (match != PM_NO_MATCH)
            return width == PM_INDEXED_NGRAMS ? pm_scan_for_match(&past, match, max_ngram) : match;
    }
    return PM_NO_MATCH;
}
