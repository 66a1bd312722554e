/*
 * Reading one row of a stateless call, on host and device. The arguments have been checked and
 * completed (see arguments.h): no stride, count or limit is still 0 for "the default".
 */
#ifndef PM_EMBED_ROWS_H
#define PM_EMBED_ROWS_H

#include "sampling/rules.h"
#include "sampling/transcript.h"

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

/* Without a history, the past is empty. */
PM_INLINE pm_row_status pm_request_past(const pm_history *history, int32_t request, pm_past *past)
{
    const pm_past empty = {NULL, history->type, 0, 0};
    *past = empty;
    if (!history->tokens)
        return PM_ROW_OK;
    past->tokens = (const char *)history->tokens +
                   (size_t)(request * history->stride) * pm_int_size(past->type);
    past->prompt_length = history->prompt_lengths[request];
    past->length = history->total_lengths[request];
    const bool sound = past->prompt_length >= 0 && past->prompt_length <= past->length &&
                       past->length <= PM_MIN(history->stride, PM_MAX_LENGTH);
    return sound ? PM_ROW_OK : PM_ROW_BAD_SETTING;
}

/* A row's context: the one given, or else the end of its output. */
PM_INLINE pm_row_status pm_row_context(const pm_contexts *contexts, const pm_past *past,
                                       int32_t row, int32_t width, int32_t *context)
{
    for (int32_t i = 0; i < width; i++) {
        const int32_t index = past->length - width + i;
        const int64_t token = contexts->tokens ? pm_int_at(contexts->tokens, contexts->type,
                                                           row * contexts->stride + i)
                                               : pm_padded_at(past, past->prompt_length, index);
        const bool may_be_padding = contexts->tokens || index < past->prompt_length;
        if (token < (may_be_padding ? PM_NO_TOKEN : 0) || token > INT32_MAX)
            return PM_ROW_BAD_TOKEN;
        context[i] = (int32_t)token;
    }
    return PM_ROW_OK;
}

PM_INLINE pm_row_status pm_request_settings(const pm_draw_args *args, int32_t request,
                                            pm_settings *settings)
{
    *settings = pm_neutral_settings();
    if (args->temperatures)
        settings->temperature = args->temperatures[request];
    if (args->top_ks)
        settings->top_k = args->top_ks[request];
    if (args->top_ps) {
        const float top_p = args->top_ps[request];
        settings->top_p = top_p < 0.0f ? 0.0f : top_p > 1.0f ? 1.0f : top_p; /* NaN stays */
    }
    if (args->min_ps)
        settings->min_p = args->min_ps[request];
    if (args->repetition_penalties)
        settings->repetition_penalty = args->repetition_penalties[request];
    if (args->frequency_penalties)
        settings->frequency_penalty = args->frequency_penalties[request];
    if (args->presence_penalties)
        settings->presence_penalty = args->presence_penalties[request];
    return pm_settings_fault(settings) ? PM_ROW_BAD_SETTING : PM_ROW_OK;
}

/*
 * All that a back end needs to draw one token. If penalties apply, an id of `past` that is
 * negative or not below `vocab_size` is PM_ROW_BAD_TOKEN, which outranks PM_ROW_NOTHING_TO_DRAW.
 */
typedef struct pm_plan {
    const void *logits;
    pm_logit_type logit_type;
    int32_t vocab_size;
    pm_settings settings;
    pm_stream stream;
    pm_past past;
    bool wants_probability;
    int32_t max_eighths; /* 0 if none are wanted */
} pm_plan;

/* What a plan comes to. What it did not ask for is 0. */
typedef struct pm_drawn {
    int32_t token;
    float probability; /* after every filter */
    int32_t eighths;   /* pm_eighths of that probability */
} pm_drawn;

PM_INLINE pm_drawn pm_drawn_with(const pm_plan *plan, int32_t token, float probability)
{
    const pm_drawn drawn = {token, plan->wants_probability ? probability : 0.0f,
                            pm_eighths(probability, plan->max_eighths)};
    return drawn;
}

PM_INLINE const void *pm_logits_from(const void *logits, pm_logit_type type, int64_t offset)
{
    return (const char *)logits + (size_t)offset * pm_logit_size(type);
}

PM_INLINE pm_row_status pm_plan_row(const pm_draw_args *args, const pm_scheme *scheme, int32_t row,
                                    pm_plan *plan)
{
    int32_t request;
    pm_row_status status = pm_row_request(args->requests, args->num_requests, row, &request);
    if (status == PM_ROW_OK)
        status = pm_request_past(&args->history, request, &plan->past);
    if (status == PM_ROW_OK)
        status = pm_request_settings(args, request, &plan->settings);
    if (status != PM_ROW_OK)
        return status;

    plan->logits = pm_logits_from(args->logits, args->logit_type, row * args->row_stride);
    plan->logit_type = args->logit_type;
    plan->vocab_size = args->vocab_size;
    plan->wants_probability = args->probabilities != NULL;
    plan->max_eighths = 0;

    const uint64_t seed = args->seeds ? args->seeds[request] : 0;
    const int64_t position = args->positions ? pm_int_at(args->positions, args->position_type, row)
                                             : pm_past_position(&plan->past);
    if (position < 0 || position > UINT32_MAX)
        return PM_ROW_BAD_SETTING;
    if (args->skip && args->skip[row]) {
        plan->stream = pm_unmarked_stream(seed, (uint32_t)position);
        return PM_ROW_OK;
    }

    int32_t context[PM_MAX_CONTEXT_WIDTH];
    status = pm_row_context(&args->contexts, &plan->past, row, scheme->context_width, context);
    if (status != PM_ROW_OK)
        return status;
    const bool key_b = args->use_key_b ? args->use_key_b[row] != 0
                                       : pm_routes_to_b(scheme, seed, (uint32_t)position);
    plan->stream = pm_marked_stream(scheme, key_b, context);
    return PM_ROW_OK;
}

#endif
