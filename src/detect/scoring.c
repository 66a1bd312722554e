#include "detect/scoring.h"

#include "prf/context.h"
#include "prf/philox_words.h"

/* Beside the heaviest weight, lighter ones are raised to this, so that their squares exist. */
#define LIGHTEST_WEIGHT 1e-100

void pm_scoring_release(pm_scoring *scoring)
{
    free(scoring->padded.items);
    free(scoring->hashes.items);
    free(scoring->words.items);
    free(scoring->salted_hashes.items);
    free(scoring->salted_words.items);
    free(scoring->positions.items);
    free(scoring->weights.items);
    free(scoring->scores.items);
    free(scoring->table.items);
}

static bool contains(const pm_id_set *set, int32_t id)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (set->ids[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->ids[low] == id;
}

static pm_status check_tokens(const int32_t *tokens, size_t n_tokens, pm_error *error)
{
    if (!tokens && n_tokens)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "tokens is NULL");
    if (n_tokens > PM_MAX_TEXT_TOKENS)
        return PM_FAIL(error, PM_ERR_LIMIT, "a text of %zu tokens is past the limit of 2^30",
                       n_tokens);
    int32_t signs = 0;
    for (size_t i = 0; i < n_tokens; i++)
        signs |= tokens[i];
    for (size_t i = 0; signs < 0 && i < n_tokens; i++)
        if (tokens[i] < 0)
            return PM_FAIL(error, PM_ERR_TOKEN, "the token id at index %zu is negative: %d", i,
                           tokens[i]);
    return PM_OK;
}

pm_status pm_scoring_load(pm_scoring *scoring, const pm_profile *profile, const int32_t *tokens,
                          size_t n_tokens, pm_error *error)
{
    PM_TRY(check_tokens(tokens, n_tokens, error));
    size_t start = 0, end = n_tokens;
    while (start < end && contains(&profile->strip, tokens[start]))
        start++;
    while (end > start && contains(&profile->strip, tokens[end - 1]))
        end--;
    const size_t count = end - start, width = (size_t)profile->context_width;
    scoring->profile = profile;
    scoring->n_stripped = start;
    scoring->n_tokens = count;
    scoring->n_scored = 0;
    scoring->weighted = false;
    scoring->heaviest = 1;

    if (!PM_GROW(scoring->padded, width + count + PM_WORDS_SLACK) ||
        !PM_GROW(scoring->hashes, count + PM_WORDS_SLACK))
        return pm_fail_memory(error);
    for (size_t i = 0; i < width; i++)
        scoring->padded.items[i] = PM_NO_TOKEN;
    if (count)
        memcpy(scoring->padded.items + width, tokens + start, count * sizeof *tokens);
    memset(scoring->padded.items + width + count, 0, PM_WORDS_SLACK * sizeof *tokens);
    return PM_OK;
}

/* A sparse table rarely collides, which spares mispredictions; a large one must spare memory. */
static size_t table_size(size_t n_tokens)
{
    const size_t wanted = PM_MAX(PM_MIN(8 * n_tokens, 1 << 16), n_tokens + n_tokens / 2);
    size_t size = 16;
    while (size < wanted)
        size *= 2;
    return size;
}

static bool is_repeat(const pm_scoring *scoring, size_t earlier, size_t position)
{
    const pm_slice unit = pm_scoring_unit(scoring, position);
    return memcmp(pm_scoring_unit(scoring, earlier).data, unit.data, unit.size) == 0;
}

/* The hashes are keyed, so no text can be made to collide on purpose. */
static size_t select_distinct(pm_scoring *scoring, uint32_t first, size_t size)
{
    const uint32_t *hashes = scoring->hashes.items;
    const size_t mask = size - 1, n_tokens = scoring->n_tokens;
    uint32_t *table = memset(scoring->table.items, 0, size * sizeof *table);
    uint32_t *positions = scoring->positions.items;
    size_t count = 0;
    for (uint32_t position = first; position < n_tokens; position++) {
        __builtin_prefetch(&table[hashes[PM_MIN(position + 16, n_tokens - 1)] & mask]);
        size_t slot = hashes[position] & mask;
        for (; table[slot]; slot = (slot + 1) & mask) {
            const uint32_t earlier = table[slot] - 1;
            if (hashes[earlier] == hashes[position] && is_repeat(scoring, earlier, position))
                break;
        }
        if (!table[slot]) {
            table[slot] = position + 1;
            positions[count++] = position;
        }
    }
    return count;
}

static pm_keyed_tokens keyed_tokens(const pm_scoring *scoring)
{
    return (pm_keyed_tokens){
        .n_tokens = scoring->n_tokens,
        .padded = scoring->padded.items,
        .hashes = scoring->hashes.items,
        .words = scoring->words.items,
        .words_room = pm_words_room(scoring->profile->mark.prf, scoring->n_tokens),
        .n_scored = scoring->n_scored,
        .positions = scoring->positions.items,
    };
}

pm_status pm_scoring_select(pm_scoring *scoring, pm_reach reach, pm_error *error)
{
    const pm_mark *mark = &scoring->profile->mark;
    const size_t count = scoring->n_tokens, size = table_size(count);
    if (!PM_GROW(scoring->positions, count) || !PM_GROW(scoring->table, size) ||
        !PM_GROW(scoring->words, mark->scheme->words_per_token * pm_words_room(mark->prf, count)))
        return pm_fail_memory(error);
    const pm_keyed_tokens text = keyed_tokens(scoring);
    mark->scheme->apply_key(mark, &text);

    const uint32_t first = mark->scheme->needs_whole_context ? (uint32_t)mark->context_width : 0;
    if (scoring->profile->deduplicate_scores) {
        scoring->n_scored = select_distinct(scoring, first, size);
    } else {
        scoring->n_scored = 0;
        for (uint32_t position = first; position < count; position++)
            scoring->positions.items[scoring->n_scored++] = position;
    }
    if (mark->scheme->max_scored && reach == PM_ONE_ANSWER)
        scoring->n_scored = PM_MIN(scoring->n_scored, mark->scheme->max_scored);
    return PM_OK;
}

/* Exclusions files hold these hashes, so they are Philox's under every scheme. */
pm_status pm_scoring_hash_pairs(pm_scoring *scoring, uint64_t salt, pm_error *error)
{
    const size_t room = scoring->n_tokens + PM_WORDS_SLACK;
    if (!PM_GROW(scoring->salted_hashes, room) || !PM_GROW(scoring->salted_words, room))
        return pm_fail_memory(error);
    pm_philox_words(salt, scoring->padded.items, scoring->profile->context_width, scoring->n_tokens,
                    scoring->salted_hashes.items, scoring->salted_words.items);
    return PM_OK;
}

pm_status pm_scoring_weigh(pm_scoring *scoring, const double *weights, size_t n_weights,
                           pm_error *error)
{
    for (size_t i = 0; i < n_weights; i++)
        if (!(weights[i] >= 0 && weights[i] <= PM_MAX_WEIGHT))
            return PM_FAIL(error, PM_ERR_ARGUMENT,
                           "the weight at index %zu is %g, but must be from 0 to %g", i, weights[i],
                           PM_MAX_WEIGHT);
    if (!PM_GROW(scoring->weights, scoring->n_scored))
        return pm_fail_memory(error);
    size_t kept = 0;
    double heaviest = 0;
    for (size_t i = 0; i < scoring->n_scored; i++) {
        const uint32_t position = scoring->positions.items[i];
        const double weight = weights[scoring->n_stripped + position];
        if (weight == 0)
            continue;
        scoring->positions.items[kept] = position;
        scoring->weights.items[kept++] = weight;
        heaviest = PM_MAX(heaviest, weight);
    }
    bool unequal = false;
    for (size_t i = 0; i < kept; i++) {
        unequal |= scoring->weights.items[i] != heaviest;
        scoring->weights.items[i] = PM_MAX(scoring->weights.items[i] / heaviest, LIGHTEST_WEIGHT);
    }
    scoring->n_scored = kept;
    scoring->weighted = unequal;
    scoring->heaviest = heaviest;
    return PM_OK;
}

pm_status pm_scoring_itemize(pm_scoring *scoring, pm_error *error)
{
    if (!PM_GROW(scoring->scores, scoring->n_scored))
        return pm_fail_memory(error);
    const pm_mark *mark = &scoring->profile->mark;
    const pm_keyed_tokens text = keyed_tokens(scoring);
    mark->scheme->score_each(mark, &text, scoring->scores.items);
    for (size_t i = 0; scoring->weighted && i < scoring->n_scored; i++)
        scoring->scores.items[i] *= scoring->weights.items[i];
    return PM_OK;
}

double pm_scoring_total(const pm_scoring *scoring)
{
    if (!scoring->weighted) {
        const pm_mark *mark = &scoring->profile->mark;
        const pm_keyed_tokens text = keyed_tokens(scoring);
        return mark->scheme->score_sum(mark, &text);
    }
    double total = 0;
    for (size_t i = 0; i < scoring->n_scored; i++)
        total += scoring->scores.items[i];
    return total;
}

double pm_scoring_mean_g_sum(const pm_scoring *scoring, size_t first, size_t count)
{
    const pm_mark *mark = &scoring->profile->mark;
    if (!mark->scheme->mean_g_sum)
        return 0;
    pm_keyed_tokens text = keyed_tokens(scoring);
    text.positions += first;
    text.n_scored = count;
    return mark->scheme->mean_g_sum(mark, &text);
}

double pm_scoring_log_p(const pm_scoring *scoring, double total)
{
    const pm_mark *mark = &scoring->profile->mark;
    return mark->scheme->log_tail(mark, scoring->n_scored, pm_scoring_weights(scoring), total);
}
