/*
 * Reading one row of a stateless call, on host and device. The arguments have been checked and
 * completed (see arguments.h): no stride, count or limit is still 0 for "the default".
 */
#ifndef PM_EMBED_ROWS_H
#define PM_EMBED_ROWS_H

#include "embed/ledger.h"
#include "embed/repeats.h"
#include "sampling/plan.h"
#include "schemes/gumbel/stream.h"

PM_INLINE bool pm_row_failed(pm_row_status status)
{
    return status != PM_ROW_OK && status != PM_ROW_PADDING;
}

/* Looks up the request, or the slot, that a row belongs to. */
PM_INLINE pm_row_status pm_row_request(const int32_t *requests, int32_t num_requests, int32_t row,
                                       int32_t *request)
{
    *request = requests ? requests[row] : row;
    if (*request < 0)
        return PM_ROW_PADDING;
    return *request < num_requests ? PM_ROW_OK : PM_ROW_BAD_SETTING;
}

/* Without a history, the transcript is empty. */
PM_INLINE pm_row_status pm_request_transcript(const pm_history *history, int32_t request,
                                              pm_transcript *transcript)
{
    const pm_transcript empty = {NULL, history->type, 0, 0};
    *transcript = empty;
    if (!history->tokens)
        return PM_ROW_OK;
    transcript->tokens = (const char *)history->tokens +
                         (size_t)(request * history->stride) * pm_int_size(transcript->type);
    transcript->prompt_length = history->prompt_lengths[request];
    transcript->length = history->total_lengths[request];
    const bool sound = transcript->prompt_length >= 0 &&
                       transcript->prompt_length <= transcript->length &&
                       transcript->length <= PM_MIN(history->stride, PM_MAX_LENGTH);
    return sound ? PM_ROW_OK : PM_ROW_BAD_SETTING;
}

/* A row's transcript: its request's, and then the drafts before the row. */
PM_INLINE pm_row_status pm_row_transcript(const pm_history *history, const int32_t *offsets,
                                          int32_t row, int32_t request, pm_transcript *transcript)
{
    const int32_t offset = offsets ? offsets[row] : 0;
    if (offset < 0 || offset > PM_MAX_DRAFT)
        return PM_ROW_BAD_SETTING;
    const pm_row_status status = pm_request_transcript(history, request, transcript);
    if (status != PM_ROW_OK || !history->tokens)
        return status;
    transcript->length += offset;
    return transcript->length <= history->stride ? PM_ROW_OK : PM_ROW_BAD_SETTING;
}

/* A row's context: the one given, or else the end of its output. */
PM_INLINE pm_row_status pm_row_context(const pm_contexts *contexts, const pm_transcript *transcript,
                                       int32_t row, int32_t width, int32_t *context)
{
    for (int32_t i = 0; i < width; i++) {
        const int32_t index = transcript->length - width + i;
        const int64_t token =
            contexts->tokens
                ? pm_int_at(contexts->tokens, contexts->type, row * contexts->stride + i)
                : pm_padded_at(transcript, transcript->prompt_length, index);
        const bool may_be_padding = contexts->tokens || index < transcript->prompt_length;
        if (token < (may_be_padding ? PM_NO_TOKEN : 0) || token > INT32_MAX)
            return PM_ROW_BAD_TOKEN;
        context[i] = (int32_t)token;
    }
    return PM_ROW_OK;
}

PM_INLINE bool pm_call_has_penalties(const pm_draw_args *args)
{
    return args->repetition_penalties || args->frequency_penalties || args->presence_penalties;
}

/* The most earlier tokens that a row must count, which decides the size of a workspace. */
PM_INLINE int64_t pm_longest_tally(const pm_draw_args *args)
{
    return pm_call_has_penalties(args) ? args->history.stride : 0;
}

PM_INLINE pm_row_status pm_request_sampling(const pm_draw_args *args, int32_t request,
                                            pm_sampling_params *sampling)
{
    *sampling = pm_neutral_sampling();
    if (args->temperatures)
        sampling->temperature = args->temperatures[request];
    if (args->top_ks)
        sampling->top_k = args->top_ks[request];
    if (args->top_ps) {
        const float top_p = args->top_ps[request];
        sampling->top_p = top_p < 0.0f ? 0.0f : top_p > 1.0f ? 1.0f : top_p; /* NaN stays */
    }
    if (args->min_ps)
        sampling->min_p = args->min_ps[request];
    if (args->repetition_penalties)
        sampling->repetition_penalty = args->repetition_penalties[request];
    if (args->frequency_penalties)
        sampling->frequency_penalty = args->frequency_penalties[request];
    if (args->presence_penalties)
        sampling->presence_penalty = args->presence_penalties[request];
    return pm_sampling_fault(sampling) ? PM_ROW_BAD_SETTING : PM_ROW_OK;
}

/* What a row needs beside its plan, in case its opening still lasts. */
typedef struct pm_row_opening {
    pm_ledger_row ledger;
    pm_stream unmarked;
} pm_row_opening;

/* Plans a row as if its opening were over. `opening` must start as zeros. */
PM_INLINE pm_row_status pm_plan_row(const pm_draw_args *args, const pm_mark *mark, int32_t row,
                                    pm_plan *plan, pm_row_opening *opening)
{
    int32_t request;
    pm_row_status status = pm_row_request(args->requests, args->num_requests, row, &request);
    if (status == PM_ROW_OK)
        status = pm_row_transcript(&args->history, args->offsets, row, request, &plan->transcript);
    if (status == PM_ROW_OK)
        status = pm_request_sampling(args, request, &plan->sampling);
    if (status != PM_ROW_OK)
        return status;

    plan->logits = pm_logits_from(args->logits, args->logit_type, row * args->row_stride);
    plan->logit_type = args->logit_type;
    plan->vocab_size = args->vocab_size;
    plan->wants_probability = args->probabilities != NULL;
    plan->max_eighths = 0;

    const uint64_t seed = args->seeds ? args->seeds[request] : 0;
    const int64_t position = args->positions ? pm_int_at(args->positions, args->position_type, row)
                                             : pm_next_position(&plan->transcript);
    if (position < 0 || position > UINT32_MAX)
        return PM_ROW_BAD_SETTING;
    if (args->openings)
        status =
            pm_ledger_read(args, mark->opening_eighths, row, request, position, &opening->ledger);
    if (status != PM_ROW_OK)
        return status;
    opening->unmarked = pm_unmarked_stream(mark->version, seed, (uint32_t)position);
    if (args->skip && args->skip[row]) {
        plan->stream = opening->unmarked;
        return PM_ROW_OK;
    }

    int32_t context[PM_MAX_CONTEXT_WIDTH];
    status = pm_row_context(&args->contexts, &plan->transcript, row, mark->context_width, context);
    if (status != PM_ROW_OK)
        return status;
    const bool key_b = args->use_key_b ? args->use_key_b[row] != 0
                                       : pm_routes_to_b(mark, seed, (uint32_t)position);
    plan->stream = pm_marked_stream(mark, key_b, context);
    return PM_ROW_OK;
}

#endif
