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

/* Upper bounds on the tokens' noise. */
VECTOR_INLINE void ceilings_in(const token_batch *listed, const wide_stream *stream,
                               pm_prf_version version, floats ceilings[PHILOX_VECTORS])
{
    words tokens[PHILOX_VECTORS], token_words[PHILOX_VECTORS];
    memcpy(tokens, listed->tokens, sizeof tokens);
    words_at(stream, tokens, token_words);
    if (version == PM_PRF_V1) {
        for (int i = 0; i < PHILOX_VECTORS; i++)
            ceilings[i] = noise_ceilings(token_words[i]);
        return;
    }
    words indexes[PHILOX_VECTORS], tile_words[PHILOX_VECTORS];
    for (int i = 0; i < PHILOX_VECTORS; i++)
        indexes[i] = FIRST_TILE_WORD + tokens[i] / PM_TILE;
    words_at(stream, indexes, tile_words);
    for (int i = 0; i < PHILOX_VECTORS; i++)
        ceilings[i] = token_ceilings(tile_words[i], tokens[i], token_words[i]);
}

/* Gives the place in the batch of the token that leads afterwards, or -1 if none of them does. */
static int32_t enter_batch(contest *draw, const wide_stream *stream, const token_batch *listed)
{
    floats bounds[PHILOX_VECTORS];
    ceilings_in(listed, stream, draw->stream->version, bounds);
    uint64_t hopeful = 0;
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        const floats logits = load_floats(listed->logits + i * LANES);
        bounds[i] = fused(logits, splat(draw->tiles->scale), bounds[i]);
        hopeful |= (uint64_t)at_least(bounds[i], splat(pm_rank_value(draw->best_sum))) << i * LANES;
    }
    int32_t leading = -1;
    FOR_EACH_BIT (place, 0, hopeful) {
        const int32_t token = listed->tokens[place];
        if (pm_rank_of(bounds[place / LANES][place % LANES], token) > draw->best_sum &&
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
            listed.logits[i] = rank != top ? pm_rank_value(rank) : NAN;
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

static size_t list_pass(const pm_list *list, const pm_stream *stream)
{
    const pm_choice *top = &list->choices[list->top];
    const pm_tiles scaling = {.max_logit = top->logit, .scale = list->scale};
    contest state = contest_led_by(pm_rank_of(top->logit, top->token), &scaling, stream);
    size_t winner = list->top;

    wide_stream wide;
    widen_stream(&wide, stream);
    for (size_t first = 0; first < list->count; first += PHILOX_BATCH) {
        const size_t count = PM_MIN(list->count - first, (size_t)PHILOX_BATCH);
        token_batch listed;
        gather(&listed, list->choices + first, count);
        weigh_batch(&listed, &scaling, list->choices + first, count);
        if (list->top - first < count)
            listed.logits[list->top - first] = NAN;
        const int32_t leading = enter_batch(&state, &wide, &listed);
        if (leading >= 0)
            winner = first + (size_t)leading;
    }
    return winner;
}

#endif
