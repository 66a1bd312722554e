/*
 * Draws among listed tokens, a batch at a time. The first token by logit sets the sum to beat, and
 * only the tokens whose words could beat it get their exact noise.
 */
#ifndef PM_SAMPLING_LANES_LIST_H
#define PM_SAMPLING_LANES_LIST_H

#include "sampling/lanes_contest.h"
#include "sampling/list.h"

typedef struct token_batch {
    int32_t tokens[PHILOX_BATCH];
    float logits[PHILOX_BATCH]; /* NaN where there is nothing to draw */
} token_batch;

VECTOR_INLINE void clear_batch(token_batch *listed)
{
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        store_words(listed->tokens + i * LANES, (words){0});
        store_words(listed->logits + i * LANES, (words)splat(NAN));
    }
}

/* A bit for each token of vector `i` whose sum may reach the best, given bounds on their noise. */
VECTOR_INLINE uint64_t hopeful_in(const contest *draw, const token_batch *listed, int i,
                                  floats ceilings)
{
    const floats logits = load_floats(listed->logits + i * LANES);
    const floats bounds = fused(logits, splat(draw->tiles->scale), ceilings);
    return (uint64_t)at_least(bounds, splat(pm_rank_value(draw->best_sum))) << i * LANES;
}

/* The largest word of a token's group bounds its noise. */
VECTOR_INLINE uint64_t version1_hopefuls(const contest *draw, const wide_stream *stream,
                                         const token_batch *listed)
{
    words groups[PHILOX_VECTORS], largest[PHILOX_VECTORS];
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++)
        groups[i] = load_words(listed->tokens + i * LANES) / 4;
    largest_words(stream, groups, largest);
    uint64_t hopeful = 0;
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++)
        hopeful |= hopeful_in(draw, listed, i, noise_ceilings(largest[i]));
    return hopeful;
}

/* The tokens' own words are needed only if their tiles' words leave one of them a chance. */
static uint64_t version2_hopefuls(const contest *draw, const wide_stream *stream,
                                  const token_batch *listed)
{
    words tokens[PHILOX_VECTORS], indexes[PHILOX_VECTORS], tile_words[PHILOX_VECTORS];
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        tokens[i] = load_words(listed->tokens + i * LANES);
        indexes[i] = FIRST_TILE_WORD + tokens[i] / PM_TILE;
    }
    words_at(stream, indexes, tile_words);
    uint64_t by_tile = 0, by_token = 0;
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++)
        by_tile |= hopeful_in(draw, listed, i, tile_ceilings(tile_words[i]));
    if (!by_tile)
        return 0;

    words token_words[PHILOX_VECTORS];
    words_at(stream, tokens, token_words);
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++)
        by_token |=
            hopeful_in(draw, listed, i, token_ceilings(tile_words[i], tokens[i], token_words[i]));
    return by_token;
}

/* Gives the place in the batch of the token that leads afterwards, or -1 if none takes the lead. */
VECTOR_INLINE int32_t enter_batch(contest *draw, const wide_stream *stream,
                                  const token_batch *listed)
{
    const uint64_t hopeful = draw->stream->version == PM_PRF_V1
                                 ? version1_hopefuls(draw, stream, listed)
                                 : version2_hopefuls(draw, stream, listed);
    int32_t leading = -1;
    FOR_EACH_BIT (place, 0, hopeful) {
        const int32_t token = listed->tokens[place];
        if (token != pm_rank_token(draw->winner) &&
            enter(draw, listed->logits[place], token, pm_token_noise(draw->stream, token)))
            leading = (int32_t)place;
    }
    return leading;
}

/* ---- The tokens that a row's filters left ---- */

static pm_rank draw_listed(const pm_tiles *tiles, const pm_stream *stream,
                           const pm_candidate *candidates, size_t count, pm_rank top)
{
    if (count == 1)
        return top;
    contest state = contest_led_by(top, tiles, stream);
    wide_stream wide;
    widen_stream(&wide, stream);
    for (size_t first = 0; first < count; first += PHILOX_BATCH) {
        token_batch listed;
        clear_batch(&listed);
        for (size_t i = 0; i < PM_MIN(count - first, (size_t)PHILOX_BATCH); i++) {
            const pm_rank rank = candidates[first + i].rank;
            listed.tokens[i] = pm_rank_token(rank);
            listed.logits[i] = pm_rank_value(rank);
        }
        enter_batch(&state, &wide, &listed);
    }
    return state.winner;
}

/* ---- A caller's choices ---- */

VECTOR_INLINE void gather(token_batch *listed, const pm_choice *choices, size_t count)
{
    clear_batch(listed);
    for (size_t i = 0; i < count; i++) {
        listed->tokens[i] = choices[i].token;
        listed->logits[i] = pm_choice_logit(&choices[i]) > -INFINITY ? choices[i].logit : NAN;
    }
}

VECTOR_INLINE void weigh_batch(const token_batch *listed, const pm_tiles *scaling,
                               pm_choice *choices, size_t count)
{
    float found[PHILOX_BATCH];
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        const floats logits = load_floats(listed->logits + i * LANES);
        store_words(found + i * LANES, (words)weights(logits, scaling->max_logit, scaling->scale));
    }
    for (size_t i = 0; i < count; i++)
        choices[i].probability = found[i];
}

/* A vector load stalls on the scalar stores just before it, so batches are gathered in runs. */
#define RUN_BATCHES 8

static void enter_run(contest *draw, const wide_stream *stream, const pm_list *list, size_t first,
                      size_t *winner)
{
    const size_t end = PM_MIN(list->count, first + RUN_BATCHES * PHILOX_BATCH);
    token_batch run[RUN_BATCHES], *listed = run;
    for (size_t at = first; at < end; at += PHILOX_BATCH, listed++)
        gather(listed, list->choices + at, PM_MIN(end - at, (size_t)PHILOX_BATCH));
    listed = run;
    for (size_t at = first; at < end; at += PHILOX_BATCH, listed++) {
        weigh_batch(listed, draw->tiles, list->choices + at,
                    PM_MIN(end - at, (size_t)PHILOX_BATCH));
        const int32_t leading = enter_batch(draw, stream, listed);
        if (leading >= 0)
            *winner = at + (size_t)leading;
    }
}

static size_t list_pass(const pm_list *list, const pm_stream *stream)
{
    const pm_choice *top = &list->choices[list->top];
    const pm_tiles scaling = {.max_logit = top->logit, .scale = list->scale};
    contest state = contest_led_by(pm_rank_of(top->logit, top->token), &scaling, stream);
    size_t winner = list->top;

    wide_stream wide;
    widen_stream(&wide, stream);
    for (size_t first = 0; first < list->count; first += RUN_BATCHES * PHILOX_BATCH)
        enter_run(&state, &wide, list, first, &winner);
    return winner;
}

#endif
