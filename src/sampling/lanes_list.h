/*
 * The pass over a list, a batch at a time. The first token by logit sets the sum to beat, and only
 * the tokens whose group's largest word could beat it get their own noise.
 */
#ifndef PM_SAMPLING_LANES_LIST_H
#define PM_SAMPLING_LANES_LIST_H

#include "sampling/lanes_draw.h"
#include "sampling/list.h"

/* A list this short is not worth a batch of Philox. */
#define FEW_CHOICES 6

typedef struct batch_of_choices {
    uint32_t groups[PHILOX_BATCH];
    float logits[PHILOX_BATCH]; /* NaN where there is nothing to draw */
} batch_of_choices;

VECTOR_INLINE void gather(batch_of_choices *batch, const pm_choice *choices, size_t count)
{
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        store_words(batch->groups + i * LANES, (words){0});
        store_words(batch->logits + i * LANES, (words)splat(NAN));
    }
    for (size_t i = 0; i < count; i++) {
        batch->groups[i] = (uint32_t)choices[i].token / 4;
        batch->logits[i] = pm_is_token(choices[i].token) ? choices[i].logit : NAN;
    }
}

VECTOR_INLINE void weigh_batch(const batch_of_choices *batch, const pm_tiles *scaling,
                               pm_choice *choices, size_t count)
{
    float found[PHILOX_BATCH];
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        const floats logits = load_floats(batch->logits + i * LANES);
        store_words(found + i * LANES, (words)weights(logits, scaling->max_logit, scaling->scale));
    }
    for (size_t i = 0; i < count; i++)
        choices[i].probability = found[i];
}

/* A bit for each token whose sum may reach `bar`. */
VECTOR_INLINE uint64_t hopeful_in(const batch_of_choices *batch, const wide_stream *stream,
                                  float scale, float bar)
{
    words largest[PHILOX_VECTORS];
    largest_words(stream, batch->groups, largest);
    uint64_t hopeful = 0;
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        const floats logits = load_floats(batch->logits + i * LANES);
        const floats ceilings = fused(logits, splat(scale), noise_ceilings(largest[i]));
        hopeful |= (uint64_t)at_least(ceilings, splat(bar)) << i * LANES;
    }
    return hopeful;
}

/* Whether the choice takes the lead. */
static inline bool enter_choice(contest *draw, const pm_choice *choice)
{
    const pm_rank before = draw->best_sum;
    if (pm_choice_logit(choice) > -INFINITY)
        enter(draw, choice->logit, choice->token, pm_stream_word(draw->stream, choice->token));
    return draw->best_sum != before;
}

static size_t list_pass(const pm_list *list, const pm_stream *stream)
{
    const pm_tiles scaling = {.max_logit = list->choices[list->top].logit, .scale = list->scale};
    contest state = {.tiles = &scaling, .stream = stream};
    size_t winner = list->top;
    enter_choice(&state, &list->choices[winner]);

    const bool is_few = list->count <= FEW_CHOICES;
    wide_stream wide;
    widen_stream(&wide, stream);
    for (size_t first = 0; first < list->count; first += PHILOX_BATCH) {
        const size_t count = PM_MIN(list->count - first, (size_t)PHILOX_BATCH);
        batch_of_choices batch;
        gather(&batch, list->choices + first, count);
        weigh_batch(&batch, &scaling, list->choices + first, count);
        const float bar = pm_rank_value(state.best_sum);
        FOR_EACH_BIT (index, first,
                      is_few ? (1u << count) - 1 : hopeful_in(&batch, &wide, list->scale, bar))
            if (index != list->top && enter_choice(&state, &list->choices[index]))
                winner = index;
    }
    return winner;
}

#endif
