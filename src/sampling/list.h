/* The draw from a list of tokens that needs no filter: that of a row with just their logits. */
#ifndef PM_SAMPLING_LIST_H
#define PM_SAMPLING_LIST_H

#include "sampling/plan.h"

#include <philomark/chooser.h>

static inline bool pm_is_token(int32_t id)
{
    return id >= 0 && id < PM_MAX_VOCAB_SIZE;
}

/* It may be NaN, which fails every comparison and so acts as -inf. */
static inline float pm_choice_logit(const pm_choice *choice)
{
    return pm_is_token(choice->token) ? choice->logit : -INFINITY;
}

typedef struct pm_list {
    pm_choice *choices;
    size_t count;
    size_t top; /* the index of a largest logit, which is finite */
    float scale;
} pm_list;

/* Sets each `probability` to the token's pm_weight, and gives the index of the winner. */
typedef size_t pm_list_pass(const pm_list *list, const pm_stream *stream);

pm_list_pass pm_scalar_list_pass;

/* As pm_draw_list, with one back end's pass. */
bool pm_list_draw(pm_list_pass *pass, const pm_plan *plan, pm_choice *choices, size_t count,
                  size_t *chosen, pm_drawn *drawn);

#endif
