/*
 * The draw over tiles under version 2. A tile's word bounds the noise of all its tokens, so only
 * the few tiles whose bound reaches the best sum are read again and get a word for each token.
 */
#ifndef PM_SAMPLING_LANES_VERSION2_H
#define PM_SAMPLING_LANES_VERSION2_H

#include "sampling/lanes_contest.h"

_Static_assert(SPAN == PM_TILE, "words_from gives the words of a span's tiles");

static void open_tile(contest *draw, const wide_stream *stream, int32_t index, uint32_t tile_word)
{
    const int32_t first = index * PM_TILE;
    words token_words[TILE_VECTORS];
    words_from(stream, (uint32_t)first, token_words);

    const tile in = load_tile(draw->tiles, (size_t)index);
    tile bounds;
    FOR_EACH_VECTOR (i) {
        const words tokens = (words)(lane_numbers() + i * LANES);
        const floats ceilings = token_ceilings((words){0} + tile_word, tokens, token_words[i]);
        bounds.values[i] = fused(in.values[i], splat(draw->tiles->scale), ceilings);
    }
    FOR_EACH_BIT (place, 0, bits_at_least(&bounds, sum_to_reach(draw, first))) {
        const int32_t token = first + (int32_t)place;
        const float logit = logit_of(draw->tiles, token);
        if (pm_rank_of(logit, token) < draw->cutoff ||
            pm_rank_of(value_at(&bounds, place), token) <= draw->best_sum)
            continue;
        const float clock = pm_clock(tile_word, token, token_words[place / LANES][place % LANES]);
        enter(draw, logit, token, pm_clock_noise(clock));
    }
}

static void draw_version2(contest *draw)
{
    const pm_tiles *tiles = draw->tiles;
    wide_stream stream;
    widen_stream(&stream, draw->stream);
    for (int32_t first = 0; first < tiles->count; first += SPAN) {
        const uint64_t in_reach =
            tiles_reaching(tiles, first, cutoff_in_reach(draw, PM_MAX_CLOCK_NOISE));
        if (!in_reach)
            continue;
        words tile_words[TILE_VECTORS];
        words_from(&stream, FIRST_TILE_WORD + (uint32_t)first, tile_words);

        tile bounds = load_raw(tiles->maxima + first, PM_FLOAT32, 0);
        FOR_EACH_VECTOR (i)
            bounds.values[i] =
                fused(bounds.values[i], splat(tiles->scale), tile_ceilings(tile_words[i]));
        const uint64_t hopeful = bits_at_least(&bounds, sum_to_reach(draw, first * PM_TILE));
        FOR_EACH_BIT (place, 0, in_reach & hopeful) {
            const int32_t index = first + (int32_t)place;
            if (value_at(&bounds, place) >= sum_to_reach(draw, index * PM_TILE))
                open_tile(draw, &stream, index, tile_words[place / LANES][place % LANES]);
        }
    }
}

#endif
