#include "sampling/tiled_nucleus.h"

#include "sampling/tiled_head.h"

/* ---- The target ---- */

static bool knows_target(const pm_nucleus *nucleus)
{
    return nucleus->target.low == nucleus->target.high;
}

static void learn_total(pm_nucleus *nucleus, uint64_t low, uint64_t high)
{
    pm_mass_bounds *target = &nucleus->target;
    target->low = PM_MAX(target->low, pm_nucleus_mass(low, nucleus->top_p));
    target->high = PM_MIN(target->high, pm_nucleus_mass(high, nucleus->top_p));
}

static void weigh_exactly(pm_nucleus *nucleus)
{
    if (knows_target(nucleus))
        return;
    const uint64_t total = nucleus->row->passes->mass(&nucleus->row->tiles, nucleus->pool);
    learn_total(nucleus, total, total);
}

static void weigh_closely(pm_nucleus *nucleus)
{
    if (knows_target(nucleus))
        return;
    const pm_mass_bounds total = pm_estimate_mass(nucleus->row, 16, (1.0 - nucleus->top_p) / 4);
    learn_total(nucleus, total.low, total.high);
}

pm_nucleus pm_nucleus_of(const pm_tiled_row *row, pm_rank pool, float top_p)
{
    pm_nucleus nucleus = {row, top_p, .pool = pool, .floor = pool, .target = {0, UINT64_MAX}};
    if (pool != PM_EVERY_TOKEN) /* rough weights are of the whole row */
        weigh_exactly(&nucleus);
    return nucleus;
}

/* ---- Whether the nucleus holds a token ---- */

typedef enum verdict { INSIDE, OUTSIDE, UNSURE } verdict;

static verdict judge_by_target(const pm_nucleus *nucleus, pm_mass_bounds before)
{
    return before.high < nucleus->target.low    ? INSIDE
           : before.low >= nucleus->target.high ? OUTSIDE
                                                : UNSURE;
}

/*
 * Weighs the tokens before this one against the rest, which is far less sensitive to errors than
 * setting them against the total. It reads the tiles that reach the token, and only if those leave
 * a doubt, enough of the others to settle it.
 */
static verdict judge_roughly(pm_nucleus *nucleus, pm_rank token)
{
    const float top_p = nucleus->top_p;
    for (pm_mass_split split = pm_split_roughly(nucleus->row, token + 1);;) {
        const pm_mass_bounds before = split.kept, rest = split.dropped;
        learn_total(nucleus, before.low + rest.low, before.high + rest.high);
        if (before.high < pm_nucleus_mass(before.high + rest.low, top_p))
            return INSIDE;
        if (before.low >= pm_nucleus_mass(before.low + rest.high, top_p))
            return OUTSIDE;
        const verdict known = judge_by_target(nucleus, before);
        if (known != UNSURE || split.floor == PM_EVERY_TOKEN || split.unread <= rest.low / 16)
            return known;

        /* The token is outside, unless the unread tiles make up this margin. */
        const uint64_t target = pm_nucleus_mass(before.low + rest.high - split.unread, top_p);
        const uint64_t margin = before.low - PM_MIN(before.low, target);
        pm_narrow_split(nucleus->row, &split, PM_MIN(margin - margin / 8, split.unread / 2));
    }
}

static verdict judge_exactly(pm_nucleus *nucleus, pm_rank token)
{
    const uint64_t mass = nucleus->row->passes->mass(&nucleus->row->tiles, token + 1);
    const pm_mass_bounds before = {mass, mass};
    if (judge_by_target(nucleus, before) == UNSURE)
        weigh_closely(nucleus);
    if (judge_by_target(nucleus, before) == UNSURE)
        weigh_exactly(nucleus);
    return judge_by_target(nucleus, before);
}

static bool holds(pm_nucleus *nucleus, pm_rank token)
{
    if (token == nucleus->row->top)
        return true;
    const verdict rough = knows_target(nucleus) ? UNSURE : judge_roughly(nucleus, token);
    return (rough == UNSURE ? judge_exactly(nucleus, token) : rough) == INSIDE;
}

/* A guess from the tiles' maxima alone, which understate the tail of a row. */
static bool looks_outside(const pm_nucleus *nucleus, pm_rank token)
{
    const pm_weights maxima = pm_weigh_maxima(nucleus->row, token);
    return 2 * maxima.dropped < (1.0 - nucleus->top_p) * (maxima.kept + maxima.dropped);
}

#define SHORTEST_HEAD 64

/*
 * Looks for a head of the row, of up to `most_tiles` tiles, that holds the whole nucleus. Gives the
 * higher of it and `cutoff`.
 */
static pm_rank find_floor(pm_nucleus *nucleus, pm_rank cutoff, int32_t most_tiles)
{
    const pm_tiled_row *row = nucleus->row;
    most_tiles = PM_MIN(most_tiles, row->tiles.count / 2);
    for (int32_t tiles = SHORTEST_HEAD; nucleus->floor == PM_EVERY_TOKEN && tiles <= most_tiles;
         tiles *= 4) {
        const pm_rank head = pm_head_of_tiles(row, tiles);
        if (head <= cutoff)
            break;
        if (looks_outside(nucleus, head) && judge_roughly(nucleus, head) == OUTSIDE)
            nucleus->floor = head;
    }
    return PM_MAX(cutoff, nucleus->floor);
}

/* ---- Drawing ---- */

/* Lists the tokens from `cutoff` up, each with its mass. */
static size_t list_with_masses(const pm_tiled_row *row, pm_rank cutoff)
{
    const size_t found = row->passes->collect(&row->tiles, cutoff, SIZE_MAX, row->candidates);
    row->passes->weigh(&row->tiles, row->candidates, found);
    return found;
}

pm_rank pm_nucleus_cutoff(pm_nucleus *nucleus, pm_rank cutoff)
{
    const pm_tiled_row *row = nucleus->row;
    weigh_exactly(nucleus);
    cutoff = find_floor(nucleus, cutoff, INT32_MAX);
    const size_t found = list_with_masses(row, cutoff);
    const size_t kept = pm_select(row->candidates, found, nucleus->target.low);
    return kept < found ? row->candidates[kept - 1].rank : cutoff;
}

/*
 * Under version 1 a floor saves the Philox words of the tokens below it. That repays a long search
 * only if the noise reaches into nearly every tile.
 */
static bool needs_many_words(const pm_tiled_row *row)
{
    const float reach = pm_rank_value(pm_cutoff_within(&row->tiles, PM_MAX_NOISE));
    const int32_t nearly_all = row->tiles.count - row->tiles.count / 8;
    return row->passes->count_at_least(&row->summary, reach, nearly_all) > nearly_all;
}

/*
 * A winner outside the nucleus rules out every token after it, about half of the mass left. Sums
 * that overflow all tie, and may rule out one token at a time; the nucleus is then built after all.
 */
pm_rank pm_nucleus_draw(pm_nucleus *nucleus, const pm_stream *stream, pm_rank cutoff)
{
    enum { MOST_MISSES = 16 };
    const pm_tiled_row *row = nucleus->row;
    if (stream->version == PM_PRF_V1)
        cutoff = find_floor(nucleus, cutoff, needs_many_words(row) ? INT32_MAX : SHORTEST_HEAD);
    for (int misses = 0; misses < MOST_MISSES; misses++) {
        const pm_rank winner = row->passes->draw(&row->tiles, stream, cutoff, row->top);
        if (holds(nucleus, winner))
            return winner;
        cutoff = winner + 1;
    }
    return row->passes->draw(&row->tiles, stream, pm_nucleus_cutoff(nucleus, cutoff), row->top);
}

/* ---- Eighths ---- */

/* The mass of the shortest prefix of the listed tokens that weighs `target`, or of them all. */
static uint64_t prefix_mass(const pm_tiled_row *row, size_t found, uint64_t target)
{
    uint64_t mass = 0;
    for (size_t i = pm_select(row->candidates, found, target); i-- > 0;)
        mass += row->candidates[i].weight;
    return mass;
}

static bool is_first_token_alone(const pm_nucleus *nucleus)
{
    return nucleus->target.high <= (uint64_t)PM_UNIT_MASS;
}

static int32_t eighths_by_target(const pm_nucleus *nucleus, const pm_winner *winner, pm_rank cutoff)
{
    const pm_mass_bounds target = nucleus->target;
    if (is_first_token_alone(nucleus))
        return 0;
    /* The nucleus exceeds its target by less than its last token, and so than the winner. */
    const uint64_t excess = pm_mass_ceiling(winner->logit, winner->max_logit, winner->scale);
    return pm_settle_eighths(winner, cutoff == nucleus->pool ? target.low : 0,
                             target.high + excess);
}

/* Tries bounds on the kept mass, the cheapest first. */
int32_t pm_nucleus_eighths(pm_nucleus *nucleus, const pm_winner *winner, pm_rank cutoff)
{
    const pm_tiled_row *row = nucleus->row;
    if (winner->logit == winner->max_logit && !knows_target(nucleus))
        learn_total(nucleus, 0, pm_mass_at_most(row));
    if (is_first_token_alone(nucleus))
        return 0;

    weigh_closely(nucleus);
    int32_t eighths = eighths_by_target(nucleus, winner, cutoff);
    if (eighths != PM_UNSETTLED)
        return eighths;

    const size_t found = list_with_masses(row, find_floor(nucleus, cutoff, INT32_MAX));
    eighths = pm_settle_eighths(winner, prefix_mass(row, found, nucleus->target.low),
                                prefix_mass(row, found, nucleus->target.high));
    if (eighths != PM_UNSETTLED)
        return eighths;

    weigh_exactly(nucleus);
    const uint64_t mass = prefix_mass(row, found, nucleus->target.low);
    return pm_settle_eighths(winner, mass, mass);
}
