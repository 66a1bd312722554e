/*
 * Gives the reference's token while looking at as little of the row as it can. Estimates only ever
 * decide what to skip, or settle a comparison that their error could not overturn.
 */
#include "sampling/tiled_draw.h"

#include "sampling/tiled_head.h"
#include "sampling/tiled_nucleus.h"

/* For a draw among the tokens from `cutoff` up. Tries bounds on their mass, the cheapest first. */
static int32_t eighths_from(const pm_tiled_row *row, const pm_winner *winner, pm_rank cutoff)
{
    const bool is_top = winner->logit == winner->max_logit;
    int32_t eighths = pm_settle_eighths(winner, 0, is_top ? pm_mass_at_most(row) : UINT64_MAX);
    if (eighths == PM_UNSETTLED && cutoff == PM_EVERY_TOKEN) {
        const pm_mass_bounds whole = pm_estimate_mass(row, 8, 1.0 / 64);
        eighths = pm_settle_eighths(winner, whole.low, whole.high);
    }
    if (eighths != PM_UNSETTLED)
        return eighths;
    const uint64_t kept = row->passes->mass(&row->tiles, cutoff);
    return pm_settle_eighths(winner, kept, kept);
}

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

    size_t count = pm_list_top_k(row, sampling->top_k);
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
    const pm_rank pool = pm_has_top_k(sampling, plan->vocab_size)
                             ? pm_top_k_cutoff(row, sampling->top_k)
                             : PM_EVERY_TOKEN;
    const pm_rank min_p = pm_min_p_cutoff(sampling, tiles->max_logit);
    pm_rank cutoff = PM_MAX(pool, min_p);

    const bool has_nucleus = sampling->top_p < 1.0f;
    pm_nucleus nucleus = has_nucleus ? pm_nucleus_of(row, pool, sampling->top_p) : (pm_nucleus){0};
    if (plan->wants_probability) {
        cutoff = has_nucleus ? pm_nucleus_cutoff(&nucleus, cutoff) : cutoff;
        return drawn_among(row, plan, row->passes->draw(tiles, &plan->stream, cutoff, row->top),
                           row->passes->mass(tiles, cutoff));
    }

    const pm_rank rank = has_nucleus ? pm_nucleus_draw(&nucleus, &plan->stream, cutoff)
                                     : row->passes->draw(tiles, &plan->stream, cutoff, row->top);
    pm_drawn drawn = {.token = pm_rank_token(rank)};
    if (plan->max_eighths > 0) {
        const pm_winner winner = {pm_rank_value(rank), tiles->max_logit, tiles->scale,
                                  plan->max_eighths};
        drawn.eighths = has_nucleus ? pm_nucleus_eighths(&nucleus, &winner, cutoff)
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
