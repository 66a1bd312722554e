/*
 * Gives the reference's token while looking at as little of the row as it can. Estimates only ever
 * decide what to skip, or settle a comparison that their error could not overturn.
 */
#include "sampling/tiled_draw.h"

#define EVERY_TOKEN pm_cutoff_at(-FLT_MAX)

/* ---- top-k ---- */

/*
 * A point above `low` and up to `high`, both from pm_ordered. Early probes halve the gap in
 * logits, and guess that the answer is near the top; halving the integers then ensures an end.
 */
static uint32_t next_probe(uint32_t low, uint32_t high, int probes)
{
    const float top = pm_from_ordered(high), gap = top - pm_from_ordered(low);
    const uint32_t guess = pm_ordered(top - PM_MIN(gap / 2, 8.0f));
    return probes < 8 && guess > low ? guess : high - (high - low) / 2;
}

/* A logit that at least `count` tokens reach, and if it can be helped not many more. */
static float threshold_for(const pm_passes *passes, const pm_tiles *tiles, int32_t count)
{
    uint32_t low = pm_ordered(-FLT_MAX), high = pm_ordered(tiles->max_logit);
    for (int probes = 0; low < high; probes++) {
        const uint32_t probe = next_probe(low, high, probes);
        const int32_t reached = passes->count_at_least(tiles, pm_from_ordered(probe));
        if (reached < count) {
            high = probe - 1;
        } else {
            low = probe;
            if (reached <= count + count / 2)
                break;
        }
    }
    return pm_from_ordered(low);
}

/* Of the `found` tokens listed from `floor` up, the cutoff that keeps a weight of `target`. */
static pm_rank cutoff_at_weight(const pm_tiled_row *row, size_t found, pm_rank floor,
                                uint64_t target)
{
    const size_t kept = pm_select(row->candidates, found, target);
    return kept < found ? row->candidates[kept - 1].rank : floor;
}

/* A cutoff that leaves the first k tokens, and few others. */
static pm_rank top_k_floor(const pm_tiled_row *row, int32_t k)
{
    if (k > row->tiles.count / 2)
        return pm_cutoff_at(threshold_for(row->passes, &row->tiles, k));

    /* The first k tokens lie in the first k tiles: each of those outranks all later ones. */
    const pm_rank floor = pm_cutoff_at(threshold_for(row->passes, &row->summary, k));
    const size_t found = row->passes->collect(&row->summary, floor, row->candidates);
    if (found <= 2 * (size_t)k)
        return floor;
    const pm_rank tile = cutoff_at_weight(row, found, floor, (uint64_t)k);
    return pm_rank_of(pm_rank_value(tile), (pm_rank_token(tile) + 1) * PM_TILE - 1);
}

static pm_rank top_k_cutoff(const pm_tiled_row *row, int32_t k)
{
    const pm_rank floor = top_k_floor(row, k);
    const size_t found = row->passes->collect(&row->tiles, floor, row->candidates);
    return cutoff_at_weight(row, found, floor, (uint64_t)k);
}

/* ---- The mass of the whole row ---- */

static float head_threshold(const pm_tiled_row *row, int32_t tiles)
{
    return threshold_for(row->passes, &row->summary, tiles);
}

/* What the tiles below `limit` would weigh if every token in them were their largest. */
static double weight_unread(const pm_tiled_row *row, float limit)
{
    return PM_TILE * row->passes->rough_weight(&row->summary, EVERY_TOKEN, limit);
}

/* Lowers `*limit` until the tiles below it cannot weigh more than `allowance`. Gives that bound. */
static double find_negligible(const pm_tiled_row *row, float *limit, double allowance)
{
    for (float drop = 1.5f / row->tiles.scale;; drop *= 1.125f) {
        const double bound = weight_unread(row, *limit);
        if (bound <= allowance || *limit == -FLT_MAX)
            return bound;
        const float lower = *limit - PM_MAX(drop, fabsf(*limit) * 0x1p-20f);
        *limit = PM_MAX(lower, -FLT_MAX);
    }
}

/* The head is the few tokens that hold most of the mass: those that reach the best tiles. */
typedef struct estimate {
    float head; /* its lowest logit */
    uint64_t head_mass;
    uint64_t low, high; /* bounds on the mass of the row */
} estimate;

/*
 * Weighs the head exactly and the tail roughly. Tiles are not read at all if together they cannot
 * weigh more than `negligible` times the head.
 */
static estimate estimate_mass(const pm_tiled_row *row, int32_t head_tiles, double negligible)
{
    const pm_tiles *tiles = &row->tiles;
    const float head = head_threshold(row, head_tiles);
    const uint64_t head_mass = row->passes->mass(tiles, pm_cutoff_at(head));

    float read_from = head;
    const double allowance = negligible * (double)head_mass / PM_UNIT_MASS;
    const double unread = find_negligible(row, &read_from, allowance);
    const double tail = row->passes->rough_weight(tiles, pm_cutoff_at(read_from), head);
    const double least =
        tail / PM_ROUGH_EXCESS * PM_UNIT_MASS - tiles->count * PM_TILE; /* masses round down */
    const double most = (tail + unread) * PM_ROUGH_SHORTFALL * PM_UNIT_MASS;
    return (estimate){head, head_mass, head_mass + (uint64_t)PM_MAX(least, 0.0),
                      head_mass + (uint64_t)most};
}

/* No less than the mass of the row, and close to it if the first token holds nearly all. */
static uint64_t mass_at_most(const pm_tiled_row *row)
{
    const pm_tiles *tiles = &row->tiles;
    const float read_from = PM_MAX(tiles->max_logit - 8.0f / tiles->scale, -FLT_MAX);
    const double read = row->passes->rough_weight(tiles, pm_cutoff_at(read_from), INFINITY);
    return (uint64_t)((read + weight_unread(row, read_from)) * PM_ROUGH_SHORTFALL * PM_UNIT_MASS);
}

/* ---- top-p ---- */

/* What is known of the nucleus, which is seldom built unless a probability is asked for. */
typedef struct nucleus {
    float top_p;
    pm_rank pool;       /* the cutoff of top-k */
    pm_rank floor;      /* no token below this is in the nucleus */
    uint64_t low, high; /* bounds on pm_nucleus_mass; equal once it is known */
} nucleus;

static void weigh_exactly(const pm_tiled_row *row, nucleus *kept)
{
    if (kept->low < kept->high)
        kept->low = kept->high =
            pm_nucleus_mass(row->passes->mass(&row->tiles, kept->pool), kept->top_p);
}

static void weigh_roughly(const pm_tiled_row *row, nucleus *kept)
{
    const pm_tiles *tiles = &row->tiles;
    int32_t head_tiles = 64;
    const estimate whole = estimate_mass(row, head_tiles, (1.0 - kept->top_p) / 4);
    kept->low = pm_nucleus_mass(whole.low, kept->top_p);
    kept->high = pm_nucleus_mass(whole.high, kept->top_p);

    /* A head that holds the nucleus spares the rest of the row from Philox. */
    float head = whole.head;
    uint64_t head_mass = whole.head_mass;
    while (head_mass < kept->high && (head_tiles *= 4) <= tiles->count / 2) {
        head = head_threshold(row, head_tiles);
        head_mass = row->passes->mass(tiles, pm_cutoff_at(head));
    }
    if (head_mass >= kept->high)
        kept->floor = pm_cutoff_at(head);
}

static nucleus nucleus_of(const pm_tiled_row *row, pm_rank pool, float top_p)
{
    nucleus kept = {.top_p = top_p, .pool = pool, .floor = pool, .low = 0, .high = UINT64_MAX};
    if (pool == EVERY_TOKEN)
        weigh_roughly(row, &kept);
    else
        weigh_exactly(row, &kept);
    return kept;
}

static bool nucleus_holds(const pm_tiled_row *row, nucleus *kept, pm_rank token)
{
    if (token == row->top)
        return true;
    const uint64_t before = row->passes->mass(&row->tiles, token + 1);
    if (before >= kept->low && before < kept->high)
        weigh_exactly(row, kept);
    return before < kept->low;
}

static pm_rank nucleus_cutoff(const pm_tiled_row *row, nucleus *kept, pm_rank cutoff)
{
    weigh_exactly(row, kept);
    cutoff = PM_MAX(cutoff, kept->floor);
    const size_t found = row->passes->collect(&row->tiles, cutoff, row->candidates);
    row->passes->weigh(&row->tiles, row->candidates, found);
    return cutoff_at_weight(row, found, cutoff, kept->low);
}

/*
 * A winner outside the nucleus rules out every token after it, about half of the mass left. Sums
 * that overflow all tie, and may rule out one token at a time; the nucleus is then built after all.
 */
static pm_rank draw_from_nucleus(const pm_tiled_row *row, nucleus *kept, const pm_stream *stream,
                                 pm_rank cutoff)
{
    enum { MOST_MISSES = 16 };
    cutoff = PM_MAX(cutoff, kept->floor);
    for (int misses = 0; misses < MOST_MISSES; misses++) {
        const pm_rank winner = row->passes->draw(&row->tiles, stream, cutoff, row->top);
        if (nucleus_holds(row, kept, winner))
            return winner;
        cutoff = winner + 1;
    }
    return row->passes->draw(&row->tiles, stream, nucleus_cutoff(row, kept, cutoff), row->top);
}

/* ---- Eighths. Each function tries bounds on the kept mass, the cheapest first. ---- */

/* For a draw among the tokens from `cutoff` up. */
static int32_t eighths_from(const pm_tiled_row *row, const pm_winner *winner, pm_rank cutoff)
{
    const bool is_top = winner->logit == winner->max_logit;
    int32_t eighths = pm_settle_eighths(winner, 0, is_top ? mass_at_most(row) : UINT64_MAX);
    if (eighths == PM_UNSETTLED && cutoff == EVERY_TOKEN) {
        const estimate whole = estimate_mass(row, 8, 1.0 / 64);
        eighths = pm_settle_eighths(winner, whole.low, whole.high);
    }
    if (eighths != PM_UNSETTLED)
        return eighths;
    const uint64_t kept = row->passes->mass(&row->tiles, cutoff);
    return pm_settle_eighths(winner, kept, kept);
}

/* The mass of the shortest prefix of the listed tokens that weighs `target`, or of them all. */
static uint64_t prefix_mass(const pm_tiled_row *row, size_t found, uint64_t target)
{
    uint64_t mass = 0;
    for (size_t i = pm_select(row->candidates, found, target); i-- > 0;)
        mass += row->candidates[i].weight;
    return mass;
}

/* For a draw from the nucleus, of which min-p keeps the tokens from `cutoff` up. */
static int32_t eighths_in_nucleus(const pm_tiled_row *row, const pm_winner *winner, nucleus *kept,
                                  pm_rank cutoff)
{
    if (kept->high <= (uint64_t)PM_UNIT_MASS) /* the first token fills the nucleus */
        return 0;

    /* The nucleus exceeds its target by less than its last token, and so than the winner. */
    const uint64_t excess = pm_mass_ceiling(winner->logit, winner->max_logit, winner->scale);
    int32_t eighths =
        pm_settle_eighths(winner, cutoff == kept->pool ? kept->low : 0, kept->high + excess);
    if (eighths != PM_UNSETTLED)
        return eighths;

    const size_t found =
        row->passes->collect(&row->tiles, PM_MAX(cutoff, kept->floor), row->candidates);
    row->passes->weigh(&row->tiles, row->candidates, found);
    eighths = pm_settle_eighths(winner, prefix_mass(row, found, kept->low),
                                prefix_mass(row, found, kept->high));
    if (eighths != PM_UNSETTLED)
        return eighths;

    weigh_exactly(row, kept);
    const uint64_t mass = prefix_mass(row, found, kept->low);
    return pm_settle_eighths(winner, mass, mass);
}

/* ---- The whole draw ---- */

static pm_drawn drawn_among(const pm_tiled_row *row, const pm_plan *plan, pm_rank winner,
                            uint64_t kept)
{
    const pm_tiles *tiles = &row->tiles;
    return pm_drawn_with(
        plan, pm_rank_token(winner),
        pm_probability(pm_rank_value(winner), tiles->max_logit, tiles->scale, kept));
}

/* Up to this top-k, a list of the tokens is cheaper than going back to their tiles. */
#define SHORT_LIST 128

static pm_drawn draw_from_list(const pm_tiled_row *row, const pm_plan *plan)
{
    const pm_sampling_params *sampling = &plan->sampling;
    const pm_passes *passes = row->passes;
    const pm_tiles *tiles = &row->tiles;
    pm_candidate *listed = row->candidates;

    size_t count = passes->collect(tiles, top_k_floor(row, sampling->top_k), listed);
    count = pm_select(listed, count, (uint64_t)sampling->top_k);
    if (sampling->top_p < 1.0f)
        count = pm_select(listed, count,
                          pm_nucleus_mass(passes->weigh(tiles, listed, count), sampling->top_p));
    const pm_rank min_p = pm_min_p_cutoff(sampling, tiles->max_logit);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (listed[i].rank >= min_p)
            listed[kept++] = listed[i];

    const pm_rank winner = passes->draw_listed(tiles, &plan->stream, listed, kept, row->top);
    if (plan->wants_probability || plan->max_eighths > 0)
        return drawn_among(row, plan, winner, passes->weigh(tiles, listed, kept));
    return (pm_drawn){.token = pm_rank_token(winner)};
}

static pm_drawn draw_from_tiles(const pm_tiled_row *row, const pm_plan *plan)
{
    const pm_sampling_params *sampling = &plan->sampling;
    const pm_tiles *tiles = &row->tiles;
    const pm_rank pool =
        pm_has_top_k(sampling, plan->vocab_size) ? top_k_cutoff(row, sampling->top_k) : EVERY_TOKEN;
    const pm_rank min_p = pm_min_p_cutoff(sampling, tiles->max_logit);
    pm_rank cutoff = PM_MAX(pool, min_p);

    const bool has_nucleus = sampling->top_p < 1.0f;
    nucleus kept = has_nucleus ? nucleus_of(row, pool, sampling->top_p) : (nucleus){0};
    if (plan->wants_probability) {
        cutoff = has_nucleus ? nucleus_cutoff(row, &kept, cutoff) : cutoff;
        return drawn_among(row, plan, row->passes->draw(tiles, &plan->stream, cutoff, row->top),
                           row->passes->mass(tiles, cutoff));
    }

    const pm_rank rank = has_nucleus ? draw_from_nucleus(row, &kept, &plan->stream, cutoff)
                                     : row->passes->draw(tiles, &plan->stream, cutoff, row->top);
    pm_drawn drawn = {.token = pm_rank_token(rank)};
    if (plan->max_eighths > 0) {
        const pm_winner winner = {pm_rank_value(rank), tiles->max_logit, tiles->scale,
                                  plan->max_eighths};
        drawn.eighths = has_nucleus ? eighths_in_nucleus(row, &winner, &kept, cutoff)
                                    : eighths_from(row, &winner, cutoff);
    }
    return drawn;
}

pm_row_status pm_tiled_draw(const pm_passes *passes, const pm_plan *plan, void *workspace,
                            pm_drawn *drawn)
{
    pm_tiled_row row;
    if (!pm_tiled_row_open(&row, passes, plan, workspace))
        return PM_ROW_NOTHING_TO_DRAW;

    if (pm_is_greedy(&plan->sampling) || row.tiles.max_logit == INFINITY) {
        *drawn = pm_drawn_with(plan, pm_rank_token(row.top), 1.0f);
    } else {
        row.tiles.scale = row.summary.scale = pm_scale(&plan->sampling);
        const bool is_short =
            pm_has_top_k(&plan->sampling, plan->vocab_size) && plan->sampling.top_k <= SHORT_LIST;
        *drawn = (is_short ? draw_from_list : draw_from_tiles)(&row, plan);
    }
    return PM_ROW_OK;
}
