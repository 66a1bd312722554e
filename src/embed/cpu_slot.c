#include "embed/cpu_slot.h"

#include "embed/draft.h"

void pm_cpu_slot_lay_out(pm_cpu_slot *self, pm_arena *arena, int32_t max_length)
{
    pm_slot_arrays *arrays = &self->arrays;
    arrays->tokens = pm_arena_take(arena, (size_t)max_length, sizeof *arrays->tokens);
    arrays->kinds = pm_arena_take(arena, (size_t)max_length, sizeof *arrays->kinds);
    arrays->opening = pm_arena_take(arena, PM_MAX_OPENING, sizeof *arrays->opening);
    self->displaced = pm_arena_take(arena, (size_t)max_length, sizeof *self->displaced);
    pm_grams_lay_out(&self->contexts, arena, max_length);
    for (int i = 0; i < PM_INDEXED_NGRAMS; i++)
        pm_grams_lay_out(&self->suffixes[i], arena, max_length);
}

void pm_cpu_slot_init(pm_cpu_slot *self, const pm_mark *mark, uint64_t salt)
{
    self->mark = mark;
    self->contexts.width = mark->context_width;
    self->contexts.salt = salt;
    for (int i = 0; i < PM_INDEXED_NGRAMS; i++) {
        self->suffixes[i].width = i + 1;
        self->suffixes[i].salt = salt;
    }
}

static pm_transcript transcript_of(const pm_cpu_slot *self)
{
    return pm_slot_transcript(&self->slot, self->arrays.tokens);
}

static void enter_contexts(pm_cpu_slot *self)
{
    if (self->mark->repeats == PM_REPEATS_NONE)
        return;
    const pm_transcript transcript = transcript_of(self);
    const int32_t origin = pm_step_repeat_range(self->mark, &transcript).origin;
    pm_grams_reserve(&self->contexts, transcript.length);
    for (int32_t index = PM_MAX(self->contexts.end, origin); index < transcript.length; index++) {
        int32_t *cell = pm_grams_find_before(&self->contexts, &transcript, origin, index);
        self->displaced[index] = *cell;
        *cell = index + 1;
    }
    self->contexts.end = transcript.length;
}

static void enter_suffixes(pm_grams *suffixes, const pm_transcript *transcript)
{
    pm_grams_reserve(suffixes, transcript->length);
    for (; suffixes->end < transcript->length; suffixes->end++) {
        if (pm_match_room(transcript, suffixes->end) < suffixes->width)
            continue;
        int32_t *cell = pm_grams_find_before(suffixes, transcript, 0, suffixes->end);
        if (*cell == 0)
            *cell = suffixes->end + 1;
    }
}

/* Undoes every entry from `length` on. The tokens must still be in place. */
static void forget_from(pm_cpu_slot *self, int32_t length)
{
    const pm_transcript transcript = transcript_of(self);
    const int32_t origin = pm_step_repeat_range(self->mark, &transcript).origin;
    pm_grams *grams = &self->contexts;
    while (grams->end > length)
        if (--grams->end >= origin)
            *pm_grams_find_before(grams, &transcript, origin, grams->end) =
                self->displaced[grams->end];

    for (grams = self->suffixes; grams < self->suffixes + PM_INDEXED_NGRAMS; grams++)
        for (; grams->end > length; grams->end--) {
            int32_t *cell = pm_grams_find_before(grams, &transcript, 0, grams->end - 1);
            if (*cell == grams->end)
                *cell = 0;
        }
}

static void assign(pm_cpu_slot *self, const pm_slot *state, const int32_t *tokens)
{
    forget_from(self, 0);
    self->slot = *state;
    if (state->length > 0)
        memcpy(self->arrays.tokens, tokens, (size_t)state->length * sizeof *tokens);
    enter_contexts(self);
}

void pm_cpu_slot_start(pm_cpu_slot *self, const pm_slot *state, const int32_t *prompt)
{
    assign(self, state, prompt);
    pm_opening_forget(&state->opening, self->arrays.opening);
}

void pm_cpu_slot_copy(pm_cpu_slot *self, const pm_cpu_slot *source)
{
    const pm_slot_arrays *from = &source->arrays, *to = &self->arrays;
    assign(self, &source->slot, from->tokens);
    memcpy(to->kinds, from->kinds, (size_t)source->slot.length);
    memcpy(to->opening, from->opening, PM_MAX_OPENING * sizeof *to->opening);
}

void pm_cpu_slot_append(pm_cpu_slot *self, int32_t token)
{
    pm_slot_push(&self->slot, &self->arrays, token, PM_FORCED);
    enter_contexts(self);
}

void pm_cpu_slot_push_drawn(pm_cpu_slot *self, const pm_drawn *drawn, pm_token_kind kind)
{
    pm_slot_push_drawn(&self->slot, &self->arrays, drawn, kind);
    enter_contexts(self);
}

void pm_cpu_slot_pop(pm_cpu_slot *self, int32_t count)
{
    forget_from(self, self->slot.length - count);
    for (int32_t i = 0; i < count; i++)
        pm_slot_pop(&self->slot, &self->arrays);
}

static bool is_repeat(const pm_cpu_slot *self, const int32_t *context)
{
    if (self->mark->repeats == PM_REPEATS_NONE)
        return false;
    const pm_transcript transcript = transcript_of(self);
    const pm_repeat_range range = pm_step_repeat_range(self->mark, &transcript);
    return *pm_grams_find(&self->contexts, &transcript, range.origin, context) > range.first;
}

pm_token_kind pm_cpu_slot_next_step(const pm_cpu_slot *self, pm_stream *stream)
{
    const pm_slot *slot = &self->slot;
    const int32_t position = pm_slot_position(slot);
    int32_t context[PM_MAX_CONTEXT_WIDTH];
    pm_context_at(self->arrays.tokens + slot->prompt_length, position, self->mark->context_width,
                  context);

    pm_token_kind kind = PM_UNMARKED;
    if (!pm_opening_left(&slot->opening) && pm_step_may_mark(&slot->params, self->mark, position))
        kind = is_repeat(self, context) ? PM_REPEATED : PM_MARKED;
    *stream = pm_step_stream(self->mark, kind, slot->seed, position, context);
    return kind;
}

int32_t pm_cpu_slot_find_match(pm_cpu_slot *self, int32_t max_ngram)
{
    const pm_transcript transcript = transcript_of(self);
    const int32_t longest = PM_MIN(max_ngram, pm_next_position(&transcript));
    for (int32_t width = PM_MIN(longest, PM_INDEXED_NGRAMS); width > 0; width--) {
        pm_grams *suffixes = &self->suffixes[width - 1];
        enter_suffixes(suffixes, &transcript);
        const int32_t match =
            *pm_grams_find_before(suffixes, &transcript, 0, transcript.length) - 1;
        if (match != PM_NO_MATCH)
            return width == PM_INDEXED_NGRAMS ? pm_search_for_match(&transcript, match, max_ngram)
                                              : match;
    }
    return PM_NO_MATCH;
}
