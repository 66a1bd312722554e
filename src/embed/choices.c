#include "embed/choices.h"

#include "base/error.h"
#include "base/float_mode.h"
#include "sampling/dispatch.h"

#include <stdlib.h>

/* Up to this many tokens, giving each its noise costs less than one read of a row. */
enum { SHORT_LIST = 512 };

static float logit_of(const pm_choice *choice)
{
    return pm_is_token(choice->token) ? pm_without_nan(choice->logit) : -INFINITY;
}

/* Whether the distribution is anything but the softmax of the logits at some temperature. */
static bool reshapes(const pm_sampling_params *sampling)
{
    return pm_is_greedy(sampling) || sampling->top_k > 0 || sampling->top_p < 1.0f ||
           sampling->min_p > 0.0f || pm_has_penalties(sampling, PM_FLOAT32);
}

/* ---- A short list, drawn from where it is ---- */

static size_t winner_of(const pm_choice *choices, size_t count, const pm_stream *stream,
                        float scale)
{
    size_t winner = 0;
    pm_rank best_sum = 0;
    for (size_t i = 0; i < count; i++) {
        const float logit = logit_of(&choices[i]);
        const int32_t token = choices[i].token;
        if (logit == -INFINITY)
            continue;
        const uint32_t word = pm_stream_word(stream, token);
        if (pm_rank_of(pm_sum(logit, scale, pm_noise_ceiling(word)), token) <= best_sum)
            continue;
        const pm_rank sum = pm_rank_of(pm_sum(logit, scale, pm_noise(word)), token);
        if (sum > best_sum) {
            best_sum = sum;
            winner = i;
        }
    }
    return winner;
}

static void fill_softmax(pm_choice *choices, size_t count, float max_logit, float scale)
{
    float total = 0.0f;
    for (size_t i = 0; i < count; i++)
        total += choices[i].probability = expf((logit_of(&choices[i]) - max_logit) * scale);
    for (size_t i = 0; i < count; i++)
        choices[i].probability /= total;
}

/* The opening must end at the same token on every machine, so it does not rest on libm's expf. */
static int32_t eighths_of(const pm_choice *choices, size_t count, const pm_winner *winner)
{
    uint64_t mass = 0;
    for (size_t i = 0; i < count; i++)
        mass += pm_mass(logit_of(&choices[i]), winner->max_logit, winner->scale);
    return pm_settle_eighths(winner, mass, mass);
}

/* False if the list needs a row after all: its largest logit is not finite. */
static bool draw_in_place(const pm_plan *plan, pm_choice *choices, size_t count, size_t *chosen,
                          pm_drawn *drawn)
{
    float max_logit = -INFINITY;
    for (size_t i = 0; i < count; i++)
        max_logit = PM_MAX(max_logit, logit_of(&choices[i]));
    if (!isfinite(max_logit))
        return false;

    const float scale = pm_scale(&plan->sampling);
    *chosen = count > 1 ? winner_of(choices, count, &plan->stream, scale) : 0;
    fill_softmax(choices, count, max_logit, scale);
    const pm_winner winner = {choices[*chosen].logit, max_logit, scale, plan->max_eighths};
    *drawn = (pm_drawn){choices[*chosen].token, choices[*chosen].probability,
                        plan->max_eighths > 0 ? eighths_of(choices, count, &winner) : 0};
    return true;
}

/* ---- Any list, spread over a row ---- */

bool pm_spread_reserve(pm_spread *spread, int32_t width)
{
    if (width <= spread->capacity)
        return true;
    const int32_t capacity = PM_MIN(PM_MAX(width, 2 * spread->capacity), PM_MAX_VOCAB_SIZE);
    float *row = realloc(spread->row, (size_t)capacity * sizeof *row);
    if (!row)
        return false;
    spread->row = row;
    void *workspace = realloc(spread->workspace, pm_draw_row_workspace(capacity));
    if (!workspace)
        return false;
    spread->workspace = workspace;
    while (spread->capacity < capacity)
        row[spread->capacity++] = -INFINITY;
    return true;
}

void pm_spread_free(pm_spread *spread)
{
    free(spread->row);
    free(spread->workspace);
}

/* Writes the logits that fit into the row, and gives the width that all of them need. */
static int32_t scatter(const pm_spread *spread, const pm_choice *choices, size_t count)
{
    int32_t last = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t token = choices[i].token;
        if ((uint32_t)token < (uint32_t)spread->capacity)
            spread->row[token] = choices[i].logit;
        if (pm_is_token(token))
            last = PM_MAX(last, token);
    }
    return last + 1;
}

static void clear(const pm_spread *spread, int32_t width)
{
    float *row = spread->row;
    for (int32_t token = 0; token < width; token++)
        row[token] = -INFINITY;
}

/* Works out each probability from the winner's, in one pass, and gives the winner's index. */
static size_t fill_from_winner(const pm_plan *plan, const pm_drawn *drawn, pm_choice *choices,
                               size_t count)
{
    const float logit = ((const float *)plan->logits)[drawn->token];
    const float scale = pm_scale(&plan->sampling), probability = drawn->probability;
    if (reshapes(&plan->sampling) || logit == INFINITY)
        for (size_t i = 0; i < count; i++)
            choices[i].probability = 0.0f;
    else
        for (size_t i = 0; i < count; i++)
            choices[i].probability = probability * expf((logit_of(&choices[i]) - logit) * scale);

    size_t winner = 0;
    while (choices[winner].token != drawn->token)
        winner++;
    choices[winner].probability = probability;
    return winner;
}

static pm_status draw_from_row(pm_plan plan, pm_spread *spread, pm_choice *choices, size_t count,
                               size_t *chosen, pm_drawn *drawn, pm_error *error)
{
    const int32_t width = scatter(spread, choices, count);
    plan.vocab_size = PM_MAX(plan.vocab_size, width);
    if (plan.vocab_size > spread->capacity) {
        clear(spread, spread->capacity);
        PM_TRY(pm_allocated(pm_spread_reserve(spread, plan.vocab_size), error));
        scatter(spread, choices, count);
    }
    plan.logits = spread->row;
    plan.logit_type = PM_FLOAT32;
    plan.wants_probability = true;
    const bool drew = pm_draw_row(pm_backend_auto(), &plan, spread->workspace, drawn) == PM_ROW_OK;
    if (drew)
        *chosen = fill_from_winner(&plan, drawn, choices, count);
    clear(spread, width);
    return drew ? PM_OK : PM_FAIL(error, PM_ERR_ROW, "no token on offer has a logit above -inf");
}

/* The host's floating-point mode must not reach a draw, and a row's draw sees to that. */
pm_status pm_draw_choice(const pm_plan *plan, pm_spread *spread, pm_choice *choices, size_t count,
                         size_t *chosen, pm_drawn *drawn, pm_error *error)
{
    const bool is_simple = count <= SHORT_LIST && !reshapes(&plan->sampling) &&
                           pm_float_mode() == PM_DEFAULT_FLOAT_MODE;
    if (is_simple && draw_in_place(plan, choices, count, chosen, drawn))
        return PM_OK;
    return draw_from_row(*plan, spread, choices, count, chosen, drawn, error);
}
