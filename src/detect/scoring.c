#include "detect/scoring.h"

#include "prf/philox.h"
#include "prf/philox_words.h"
#include "schemes/gumbel/tail.h"

#include <math.h>

/* 1 - u is at least 2^-24, so a product of this many cannot underflow. */
#define FACTORS_PER_LOG 40

/* Beside the heaviest weight, lighter ones are raised to this, so that their squares exist. */
#define LIGHTEST_WEIGHT 1e-100

void pm_scan_release(pm_scan *scan)
{
    free(scan->padded.items);
    free(scan->hashes.items);
    free(scan->words[0].items);
    free(scan->words[1].items);
    free(scan->salted_words.items);
    free(scan->positions.items);
    free(scan->weights.items);
    free(scan->scores.items);
    free(scan->table.items);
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

pm_status pm_scan_load(pm_scan *scan, const pm_profile *profile, const int32_t *tokens,
                       size_t n_tokens, pm_error *error)
{
    PM_TRY(check_tokens(tokens, n_tokens, error));
    size_t start = 0, end = n_tokens;
    while (start < end && contains(&profile->strip, tokens[start]))
        start++;
    while (end > start && contains(&profile->strip, tokens[end - 1]))
        end--;
    const size_t count = end - start, width = (size_t)profile->context_width;
    scan->profile = profile;
    scan->n_stripped = start;
    scan->n_tokens = count;
    scan->n_scored = 0;
    scan->weighted = false;
    scan->heaviest = 1;

    if (!PM_GROW(scan->padded, width + count + PM_WORDS_SLACK) ||
        !PM_GROW(scan->hashes, count + PM_WORDS_SLACK))
        return pm_fail_memory(error);
    for (size_t i = 0; i < width; i++)
        scan->padded.items[i] = PM_NO_TOKEN;
    if (count)
        memcpy(scan->padded.items + width, tokens + start, count * sizeof *tokens);
    memset(scan->padded.items + width + count, 0, PM_WORDS_SLACK * sizeof *tokens);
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

/* The hashes are keyed, so no text can be made to collide on purpose. */
static size_t select_distinct(pm_scan *scan, size_t size)
{
    const int32_t *contexts = scan->padded.items;
    const uint32_t *hashes = scan->hashes.items;
    const size_t context_bytes = (size_t)scan->profile->context_width * sizeof *contexts;
    const size_t mask = size - 1, n_tokens = scan->n_tokens;
    uint32_t *table = memset(scan->table.items, 0, size * sizeof *table);
    uint32_t *positions = scan->positions.items;
    size_t count = 0;
    for (uint32_t position = 0; position < n_tokens; position++) {
        __builtin_prefetch(&table[hashes[PM_MIN(position + 16, n_tokens - 1)] & mask]);
        size_t slot = hashes[position] & mask;
        for (; table[slot]; slot = (slot + 1) & mask) {
            const uint32_t earlier = table[slot] - 1;
            if (hashes[earlier] == hashes[position] &&
                memcmp(contexts + earlier, contexts + position, context_bytes) == 0)
                break;
        }
        if (!table[slot]) {
            table[slot] = position + 1;
            positions[count++] = position;
        }
    }
    return count;
}

static double share_of_key(const pm_scan *scan, int key)
{
    return key ? scan->profile->scheme.alpha : 1 - scan->profile->scheme.alpha;
}

pm_status pm_scan_select(pm_scan *scan, pm_error *error)
{
    const pm_scheme *scheme = &scan->profile->scheme;
    const size_t count = scan->n_tokens, size = table_size(count);
    if (!PM_GROW(scan->positions, count) || !PM_GROW(scan->table, size))
        return pm_fail_memory(error);
    for (int key = 0; key < 2; key++) {
        if (share_of_key(scan, key) == 0)
            continue;
        if (!PM_GROW(scan->words[key], count + PM_WORDS_SLACK))
            return pm_fail_memory(error);
        pm_keyed_words(scheme->keys[key], scan->padded.items, scheme->context_width, count,
                       scan->hashes.items, scan->words[key].items);
    }
    if (scan->profile->deduplicate_scores) {
        scan->n_scored = select_distinct(scan, size);
    } else {
        for (uint32_t position = 0; position < count; position++)
            scan->positions.items[position] = position;
        scan->n_scored = count;
    }
    return PM_OK;
}

pm_status pm_scan_hash_pairs(pm_scan *scan, uint64_t salt, pm_error *error)
{
    if (!PM_GROW(scan->salted_words, scan->n_tokens + PM_WORDS_SLACK))
        return pm_fail_memory(error);
    pm_keyed_words(salt, scan->padded.items, scan->profile->context_width, scan->n_tokens,
                   scan->hashes.items, scan->salted_words.items);
    return PM_OK;
}

pm_status pm_scan_weigh(pm_scan *scan, const double *weights, size_t n_weights, pm_error *error)
{
    for (size_t i = 0; i < n_weights; i++)
        if (!(weights[i] >= 0 && weights[i] <= PM_MAX_WEIGHT))
            return PM_FAIL(error, PM_ERR_ARGUMENT,
                           "the weight at index %zu is %g, but must be from 0 to %g", i, weights[i],
                           PM_MAX_WEIGHT);
    if (!PM_GROW(scan->weights, scan->n_scored))
        return pm_fail_memory(error);
    size_t kept = 0;
    double heaviest = 0;
    for (size_t i = 0; i < scan->n_scored; i++) {
        const uint32_t position = scan->positions.items[i];
        const double weight = weights[scan->n_stripped + position];
        if (weight == 0)
            continue;
        scan->positions.items[kept] = position;
        scan->weights.items[kept++] = weight;
        heaviest = PM_MAX(heaviest, weight);
    }
    bool unequal = false;
    for (size_t i = 0; i < kept; i++) {
        unequal |= scan->weights.items[i] != heaviest;
        scan->weights.items[i] = PM_MAX(scan->weights.items[i] / heaviest, LIGHTEST_WEIGHT);
    }
    scan->n_scored = kept;
    scan->weighted = unequal;
    scan->heaviest = heaviest;
    return PM_OK;
}

/* A token's score is -ln of this. The subtraction is exact. */
static double complement(uint32_t word)
{
    return 1.0 - pm_uniform(word);
}

pm_status pm_scan_itemize(pm_scan *scan, pm_error *error)
{
    const size_t count = scan->n_scored;
    if (!PM_GROW(scan->scores, count))
        return pm_fail_memory(error);
    double *scores = memset(scan->scores.items, 0, count * sizeof *scores);
    const uint32_t *positions = scan->positions.items;
    for (int key = 0; key < 2; key++) {
        const double share = share_of_key(scan, key);
        const uint32_t *words = scan->words[key].items;
        for (size_t i = 0; share > 0 && i < count; i++)
            scores[i] -= share * log(complement(words[positions[i]]));
    }
    for (size_t i = 0; scan->weighted && i < count; i++)
        scores[i] *= scan->weights.items[i];
    return PM_OK;
}

/* A sum of logarithms is the logarithm of a product, which is far cheaper. */
static double total_of_key(const pm_scan *scan, const uint32_t *words)
{
    double total = 0;
    for (size_t start = 0; start < scan->n_scored; start += FACTORS_PER_LOG) {
        double product = 1;
        for (size_t i = start; i < PM_MIN(start + FACTORS_PER_LOG, scan->n_scored); i++)
            product *= complement(words[scan->positions.items[i]]);
        total -= log(product);
    }
    return total;
}

double pm_scan_total(const pm_scan *scan)
{
    double total = 0;
    if (scan->weighted) {
        for (size_t i = 0; i < scan->n_scored; i++)
            total += scan->scores.items[i];
        return total;
    }
    for (int key = 0; key < 2; key++)
        if (share_of_key(scan, key) > 0)
            total += share_of_key(scan, key) * total_of_key(scan, scan->words[key].items);
    return total;
}

double pm_scan_log_p(const pm_scan *scan, double total)
{
    return pm_log_tail(scan->n_scored, pm_scan_weights(scan), scan->profile->scheme.alpha, total);
}
