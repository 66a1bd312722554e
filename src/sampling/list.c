#include "sampling/list.h"

size_t pm_scalar_list_pass(const pm_list *list, const pm_stream *stream)
{
    const float max_logit = list->choices[list->top].logit;
    size_t winner = 0;
    pm_rank best_sum = 0;
    for (size_t i = 0; i < list->count; i++) {
        pm_choice *choice = &list->choices[i];
        const float logit = pm_choice_logit(choice);
        choice->probability = pm_weight(logit, max_logit, list->scale);
        if (!(logit > -INFINITY))
            continue;
        const float noise = pm_token_noise(stream, choice->token);
        const pm_rank sum = pm_rank_of(pm_sum(logit, list->scale, noise), choice->token);
        if (sum > best_sum) {
            best_sum = sum;
            winner = i;
        }
    }
    return winner;
}

bool pm_list_draw(pm_list_pass *pass, const pm_plan *plan, pm_choice *choices, size_t count,
                  size_t *chosen, pm_drawn *drawn)
{
    pm_list list = {choices, count, 0, pm_scale(&plan->sampling)};
    float max_logit = -INFINITY;
    for (size_t i = 0; i < count; i++)
        if (choices[i].logit > max_logit && pm_is_token(choices[i].token))
            max_logit = choices[list.top = i].logit;
    if (!isfinite(max_logit))
        return false;
    *chosen = count > 1 ? pass(&list, &plan->stream) : 0;
    choices[list.top].probability = 1.0f;

    /* This is pm_mass and then pm_probability, from weights that are already known. */
    uint64_t mass = 0;
    for (size_t i = 0; i < count; i++)
        mass += (uint64_t)(int64_t)(choices[i].probability * PM_UNIT_MASS);
    const float total = (float)mass / PM_UNIT_MASS;
    for (size_t i = 0; i < count; i++) {
        const float weight = choices[i].probability;
        choices[i].probability =
            weight > 0x1p-64f ? weight / total : 0.0f; /* where pm_exp2 stops */
    }
    const pm_choice *winner = &choices[*chosen];
    const int32_t most = plan->max_eighths;
    *drawn = (pm_drawn){winner->token, winner->probability,
                        most > 0 ? pm_eighths(winner->probability, most) : 0};
    return true;
}
