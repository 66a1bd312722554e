#include "embed/choices.h"

#include "base/error.h"
#include "sampling/dispatch.h"

#include <stdlib.h>

bool pm_needs_row(const pm_sampling_params *sampling)
{
    return pm_is_greedy(sampling) || sampling->top_k > 0 || sampling->top_p < 1.0f ||
           sampling->min_p > 0.0f || pm_has_penalties(sampling, PM_FLOAT32);
}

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

pm_status pm_draw_choice(pm_plan plan, pm_spread *spread, pm_choice *choices, size_t count,
                         size_t *chosen, pm_drawn *drawn, pm_error *error)
{
    const pm_backend backend = pm_backend_auto();
    if (!pm_needs_row(&plan.sampling) &&
        pm_draw_list(backend, &plan, choices, count, chosen, drawn))
        return PM_OK;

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
    const pm_row_status status = pm_draw_row(backend, &plan, spread->workspace, drawn);
    clear(spread, width);
    if (status != PM_ROW_OK)
        return PM_FAIL(error, PM_ERR_ROW, "no token on offer has a logit above -inf");

    for (size_t i = 0; i < count; i++) {
        const bool wins = choices[i].token == drawn->token;
        choices[i].probability = wins ? drawn->probability : 0.0f;
        if (wins)
            *chosen = i;
    }
    return PM_OK;
}
