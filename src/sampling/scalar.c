/* The rules applied one after another, with no shortcut. A heap gives the tokens in rank order. */
#include "sampling/scalar.h"

#include "base/arena.h"

typedef struct candidates {
    pm_rank *ranks; /* in any order */
    int32_t count;
    float max_logit;
    float scale;
    uint32_t *sightings; /* of each token: 1 if it has occurred, plus its count in the output */
} candidates;

static candidates lay_out(pm_arena *arena, int32_t vocab_size)
{
    candidates row = {0};
    row.ranks = pm_arena_take(arena, (size_t)vocab_size, sizeof *row.ranks);
    row.sightings = pm_arena_take(arena, (size_t)vocab_size, sizeof *row.sightings);
    return row;
}

size_t pm_scalar_workspace(int32_t vocab_size)
{
    pm_arena arena = {0};
    lay_out(&arena, vocab_size);
    return pm_arena_size(&arena);
}

static void read_row(candidates *row, const pm_plan *plan)
{
    const pm_transcript *transcript = &plan->transcript;
    const bool penalized = pm_has_penalties(&plan->sampling, plan->logit_type);
    if (penalized) {
        memset(row->sightings, 0, (size_t)plan->vocab_size * sizeof *row->sightings);
        for (int32_t i = 0; i < transcript->length; i++)
            row->sightings[pm_transcript_at(transcript, i)] = 1;
        for (int32_t i = transcript->prompt_length; i < transcript->length; i++)
            row->sightings[pm_transcript_at(transcript, i)]++;
    }
    for (int32_t token = 0; token < plan->vocab_size; token++) {
        float logit = pm_logit_at(plan->logits, plan->logit_type, token);
        if (penalized && row->sightings[token] > 0)
            logit = pm_penalize(logit, &plan->sampling, row->sightings[token] - 1);
        row->ranks[token] = pm_rank_of(logit, token);
    }
    row->count = plan->vocab_size;
}

static uint64_t mass_of(const candidates *row, pm_rank rank)
{
    return pm_mass(pm_rank_value(rank), row->max_logit, row->scale);
}

static uint64_t total_mass(const candidates *row)
{
    uint64_t total = 0;
    for (int32_t i = 0; i < row->count; i++)
        total += mass_of(row, row->ranks[i]);
    return total;
}

static void sift_down(pm_rank *heap, int32_t count, int32_t hole, pm_rank rank)
{
    for (int32_t child; (child = 2 * hole + 1) < count; hole = child) {
        if (child + 1 < count && heap[child + 1] > heap[child])
            child++;
        if (heap[child] < rank)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = rank;
}

/* Keeps the shortest prefix, by rank, that has `tokens` tokens or holds `mass`. */
static void keep_prefix(candidates *row, int32_t tokens, uint64_t mass)
{
    pm_rank *heap = row->ranks;
    int32_t left = row->count;
    for (int32_t i = left / 2; i-- > 0;)
        sift_down(heap, left, i, heap[i]);

    for (uint64_t held = 0; left > 0 && row->count - left < tokens && held < mass;) {
        const pm_rank first = heap[0];
        left--;
        sift_down(heap, left, 0, heap[left]);
        heap[left] = first;
        held += mass_of(row, first);
    }
    row->ranks += left;
    row->count -= left;
}

static void keep_from(candidates *row, pm_rank cutoff)
{
    int32_t kept = 0;
    for (int32_t i = 0; i < row->count; i++)
        if (row->ranks[i] >= cutoff)
            row->ranks[kept++] = row->ranks[i];
    row->count = kept;
}

static pm_rank winner_of(const candidates *row, const pm_stream *stream)
{
    pm_rank winner = 0, best_sum = 0;
    for (int32_t i = 0; i < row->count; i++) {
        const int32_t token = pm_rank_token(row->ranks[i]);
        const float noise = pm_token_noise(stream, token);
        const pm_rank sum =
            pm_rank_of(pm_sum(pm_rank_value(row->ranks[i]), row->scale, noise), token);
        if (sum > best_sum) {
            best_sum = sum;
            winner = row->ranks[i];
        }
    }
    return winner;
}

pm_row_status pm_scalar_draw(const pm_plan *plan, void *workspace, pm_drawn *drawn)
{
    const pm_sampling_params *sampling = &plan->sampling;
    candidates row = lay_out(&(pm_arena){workspace, 0}, plan->vocab_size);
    read_row(&row, plan);

    pm_rank winner = 0;
    for (int32_t i = 0; i < row.count; i++)
        winner = PM_MAX(winner, row.ranks[i]);
    row.max_logit = pm_rank_value(winner);
    if (row.max_logit == -INFINITY)
        return PM_ROW_NOTHING_TO_DRAW;

    const bool is_drawn = !pm_is_greedy(sampling) && row.max_logit < INFINITY;
    if (is_drawn) {
        row.scale = pm_scale(sampling);
        if (pm_has_top_k(sampling, plan->vocab_size))
            keep_prefix(&row, sampling->top_k, UINT64_MAX);
        if (sampling->top_p < 1.0f)
            keep_prefix(&row, INT32_MAX, pm_nucleus_mass(total_mass(&row), sampling->top_p));
        keep_from(&row, pm_min_p_cutoff(sampling, row.max_logit));
        winner = winner_of(&row, &plan->stream);
    }
    float probability = 1.0f;
    if (is_drawn && (plan->wants_probability || plan->max_eighths > 0))
        probability =
            pm_probability(pm_rank_value(winner), row.max_logit, row.scale, total_mass(&row));
    *drawn = pm_drawn_with(plan, pm_rank_token(winner), probability);
    return PM_ROW_OK;
}
