/* One request's state and the rules that advance it, on host and device. */
#ifndef PM_EMBED_SLOT_H
#define PM_EMBED_SLOT_H

#include "embed/opening.h"
#include "embed/rows.h"
#include "prf/context.h"

#include <philomark/sampler.h>

/* How a token of the output came to be. Engines keep one byte a token, for rollback. */
typedef enum pm_token_kind {
    PM_MARKED,
    PM_REPEATED,
    PM_UNMARKED,
    PM_FORCED,
    PM_NUM_TOKEN_KINDS
} pm_token_kind;

/* Added to the byte of a token that stopped its slot, since the stop tokens may change later. */
#define PM_STOPPED 0x80

/* The part of a request that pm_sampler_update replaces. */
typedef struct pm_request_params {
    pm_sampling_params sampling;
    int32_t watermark;
    int32_t max_tokens; /* or PM_UNLIMITED */
    int32_t num_stop_tokens;
    int32_t stop_tokens[PM_MAX_STOP_TOKENS];
} pm_request_params;

/* All zero is a slot that is not started. */
typedef struct pm_slot {
    uint64_t seed;
    pm_request_params params;
    int32_t started;
    int32_t stopped; /* the last token was drawn, and was a stop token */
    int32_t prompt_length;
    int32_t length; /* the prompt included */
    int32_t counts[PM_NUM_TOKEN_KINDS];
    pm_opening opening;
} pm_slot;

/* What is stored beside a slot. `tokens` and `kinds` are both indexed from the prompt's start. */
typedef struct pm_slot_arrays {
    int32_t *tokens;
    uint8_t *kinds;
    pm_opening_step *opening; /* [PM_MAX_OPENING] */
} pm_slot_arrays;

PM_INLINE pm_transcript pm_slot_transcript(const pm_slot *slot, const int32_t *tokens)
{
    const pm_transcript transcript = {tokens, PM_INT32, slot->prompt_length, slot->length};
    return transcript;
}

PM_INLINE int32_t pm_slot_position(const pm_slot *slot)
{
    return slot->length - slot->prompt_length;
}

PM_INLINE bool pm_slot_finished(const pm_slot *slot)
{
    return slot->stopped || pm_slot_position(slot) >= slot->params.max_tokens;
}

/* Whether the slot can take a step. */
PM_INLINE pm_row_status pm_slot_status(const pm_slot *slot, int32_t max_length)
{
    if (!slot->started)
        return PM_ROW_NOT_STARTED;
    if (pm_slot_finished(slot))
        return PM_ROW_FINISHED;
    return slot->length < max_length ? PM_ROW_OK : PM_ROW_FULL;
}

/* The most tokens that a slot which can step may still draw. */
PM_INLINE int32_t pm_slot_remaining(const pm_slot *slot, int32_t max_length)
{
    return PM_MIN(slot->params.max_tokens - pm_slot_position(slot), max_length - slot->length);
}

PM_INLINE bool pm_stops(const pm_request_params *params, int32_t token, pm_token_kind kind)
{
    bool stops = false;
    for (int32_t i = 0; i < params->num_stop_tokens; i++)
        stops = stops || params->stop_tokens[i] == token;
    return stops && kind != PM_FORCED;
}

/* ---- Choosing a step's stream. `position` runs ahead of the slot's own while verifying. ---- */

/* Whether a step is marked, provided that the opening is over and its context is new. */
PM_INLINE bool pm_step_may_mark(const pm_request_params *params, const pm_mark *mark,
                                int32_t position)
{
    const bool too_early = mark->repeats == PM_REPEATS_ALL && position < mark->context_width;
    return params->watermark && !pm_is_greedy(&params->sampling) && !too_early;
}

/* Where to search for the context, unless the mode is PM_REPEATS_NONE. */
PM_INLINE pm_repeat_range pm_step_repeat_range(const pm_mark *mark, const pm_transcript *transcript)
{
    return pm_repeat_range_of(transcript, mark->repeats == PM_REPEATS_ALL, mark->max_history);
}

PM_INLINE pm_stream pm_step_stream(const pm_mark *mark, pm_token_kind kind, uint64_t seed,
                                   int32_t position, const int32_t *context)
{
    if (kind != PM_MARKED)
        return pm_unmarked_stream(mark->version, seed, (uint32_t)position);
    return pm_marked_stream(mark, pm_routes_to_b(mark, seed, (uint32_t)position), context);
}

/* ---- Changing the output ---- */

PM_INLINE void pm_slot_push(pm_slot *slot, const pm_slot_arrays *arrays, int32_t token,
                            pm_token_kind kind)
{
    slot->stopped = pm_stops(&slot->params, token, kind);
    arrays->tokens[slot->length] = token;
    arrays->kinds[slot->length] = (uint8_t)(kind | (slot->stopped ? PM_STOPPED : 0));
    slot->length++;
    slot->counts[kind]++;
    pm_opening_push(&slot->opening, arrays->opening, token);
}

PM_INLINE void pm_slot_push_drawn(pm_slot *slot, const pm_slot_arrays *arrays,
                                  const pm_drawn *drawn, pm_token_kind kind)
{
    pm_opening_note_draw(&slot->opening, arrays->opening, drawn->token, drawn->eighths);
    pm_slot_push(slot, arrays, drawn->token, kind);
}

/* The output must not be empty. */
PM_INLINE void pm_slot_pop(pm_slot *slot, const pm_slot_arrays *arrays)
{
    slot->length--;
    slot->counts[arrays->kinds[slot->length] & ~PM_STOPPED]--;
    slot->stopped = pm_slot_position(slot) > 0 && (arrays->kinds[slot->length - 1] & PM_STOPPED);
    pm_opening_cut(&slot->opening, arrays->opening, pm_slot_position(slot));
}

/* ---- Reading a row of a step, whose arguments have been checked and completed ---- */

/* Checks a row's drafts, and gives their number. */
PM_INLINE pm_row_status pm_row_drafts(const pm_step_args *args, int32_t row, int32_t vocab_size,
                                      int32_t *count)
{
    *count = args->draft_counts ? args->draft_counts[row] : args->max_draft;
    if (*count < 0 || *count > args->max_draft)
        return PM_ROW_BAD_SETTING;
    for (int32_t i = 0; i < *count; i++) {
        const int64_t token = pm_int_at(args->drafts, args->token_type, row * args->max_draft + i);
        if (token < 0 || token >= vocab_size)
            return PM_ROW_BAD_TOKEN;
    }
    return PM_ROW_OK;
}

PM_INLINE const void *pm_step_logits(const pm_step_args *args, int32_t row, int32_t offset)
{
    return pm_logits_from(args->logits, args->logit_type,
                          row * args->row_stride + offset * args->position_stride);
}

#endif
