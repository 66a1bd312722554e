#include "sampling/tiles.h"

#include "base/arena.h"

static int32_t tiles_for(int32_t count)
{
    return (count + PM_TILE - 1) / PM_TILE;
}

static void lay_out_tiles(pm_tiles *tiles, pm_arena *arena, int32_t width)
{
    tiles->count = tiles_for(width);
    tiles->is_staged = pm_arena_take(arena, (size_t)tiles->count, 1);
    tiles->maxima = pm_arena_take(arena, (size_t)tiles_for(tiles->count), sizeof(float[PM_TILE]));
}

static void lay_out(pm_tiled_row *row, pm_arena *arena, int32_t vocab_size)
{
    lay_out_tiles(&row->tiles, arena, vocab_size);
    lay_out_tiles(&row->summary, arena, row->tiles.count);
    row->tiles.staged = pm_arena_take(arena, (size_t)row->tiles.count, sizeof(float[PM_TILE]));
    row->candidates = pm_arena_take(arena, (size_t)vocab_size, sizeof *row->candidates);
}

size_t pm_tiled_row_workspace(int32_t vocab_size)
{
    pm_arena arena = {0};
    lay_out(&(pm_tiled_row){0}, &arena, vocab_size);
    return pm_arena_size(&arena);
}

static void stage_last_tile(pm_tiles *tiles, const pm_plan *plan)
{
    const int32_t last = tiles->count - 1;
    for (int32_t token = last * PM_TILE; token < tiles->count * PM_TILE; token++)
        tiles->staged[token] = token < plan->vocab_size
                                   ? pm_logit_at(plan->logits, plan->logit_type, token)
                                   : -INFINITY;
    tiles->is_staged[last] = true;
}

/* The work follows the length of the transcript, not the width of the row. */
static void penalize(pm_tiled_row *row, const pm_plan *plan)
{
    const uint32_t done = UINT32_MAX;
    const pm_transcript *transcript = &plan->transcript;
    pm_tiles *tiles = &row->tiles;
    uint32_t *output_counts = (void *)row->candidates; /* which are not yet in use */

    for (int32_t i = 0; i < transcript->length; i++) {
        const int64_t token = pm_transcript_at(transcript, i), tile = token / PM_TILE;
        output_counts[token] = 0;
        if (!tiles->is_staged[tile]) {
            row->passes->convert(pm_logits_from(tiles->logits, tiles->type, tile * PM_TILE),
                                 tiles->type, 1, tiles->staged + tile * PM_TILE);
            tiles->is_staged[tile] = true;
        }
    }
    for (int32_t i = transcript->prompt_length; i < transcript->length; i++)
        output_counts[pm_transcript_at(transcript, i)]++;
    for (int32_t i = 0; i < transcript->length; i++) {
        const int64_t token = pm_transcript_at(transcript, i);
        if (output_counts[token] != done)
            tiles->staged[token] =
                pm_penalize(tiles->staged[token], &plan->sampling, output_counts[token]);
        output_counts[token] = done;
    }
}

static void view(pm_tiles *tiles, const void *logits, pm_logit_type type)
{
    tiles->logits = logits;
    tiles->type = type;
    memset(tiles->is_staged, 0, (size_t)tiles->count);
}

bool pm_tiled_row_open(pm_tiled_row *row, const pm_passes *passes, const pm_plan *plan,
                       void *workspace)
{
    pm_tiles *tiles = &row->tiles, *summary = &row->summary;
    *row = (pm_tiled_row){.passes = passes};
    lay_out(row, &(pm_arena){workspace, 0}, plan->vocab_size);

    if (plan->logit_type == PM_PROBABILITIES) {
        /* Logarithms cost too much to take again in every pass. */
        passes->convert(plan->logits, PM_PROBABILITIES, plan->vocab_size / PM_TILE, tiles->staged);
        view(tiles, tiles->staged, PM_FLOAT32);
    } else {
        view(tiles, plan->logits, plan->logit_type);
    }
    if (plan->vocab_size % PM_TILE != 0)
        stage_last_tile(tiles, plan);
    if (pm_has_penalties(&plan->sampling, plan->logit_type))
        penalize(row, plan);
    passes->find_maxima(tiles);

    view(summary, tiles->maxima, PM_FLOAT32);
    passes->find_maxima(summary);
    int32_t best = 0;
    for (int32_t i = 1; i < summary->count; i++)
        if (summary->maxima[i] > summary->maxima[best])
            best = i;
    if (summary->maxima[best] == -INFINITY)
        return false;

    row->top = passes->first_in_tile(tiles, pm_rank_token(passes->first_in_tile(summary, best)));
    tiles->max_logit = summary->max_logit = pm_rank_value(row->top);
    return true;
}
