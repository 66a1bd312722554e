/*
 * What passes between the launches of a draw:
 *
 *   plan    one block a row       reads the request: settings, stream, tally      draw.cu, step.cu
 *   scan    several blocks a row  reads the logits once, and sums up each strip   scan.cu
 *   weigh   several blocks a row  only for probabilities: sums the kept mass      weigh.cu
 *   finish  one block a row       returns to the few strips that matter           finish.cu
 *
 * A verification has a draw for each position of each row.
 */
#ifndef PM_KERNELS_PLAN_CUH
#define PM_KERNELS_PLAN_CUH

#include "embed/rows.h"
#include "kernels/tally.cuh"

constexpr int GROUP = 4; /* the tokens that share a call of Philox */

/* A strip is the run of tokens that a warp reads at once. It holds two of version 2's tiles. */
constexpr int STRIP_GROUPS = WARP, STRIP = STRIP_GROUPS * GROUP, STRIP_TILES = STRIP / PM_TILE;

struct Strip {
    float max;   /* the largest logit */
    float bound; /* no token's sum is larger; only where wants_bounds */
    float mass;  /* roughly the sum of the weights against `max`; only where wants_masses */
};

/* A row of no more strips than this is weighed by the block that finishes it. */
constexpr int32_t FEW_STRIPS = 32;

/* The rounds that find top-p's edge, and their bins. weighing.cuh says how. */
constexpr int DEPTH_BITS = 28, ROUNDS = 3, LATER_BIN_BITS = 9, LATER_BINS = 1 << LATER_BIN_BITS;
constexpr int FIRST_BINS = 1 << (DEPTH_BITS - (ROUNDS - 1) * LATER_BIN_BITS);

typedef unsigned long long Mass; /* as atomicAdd takes it */

/* The scan clears it, and the blocks that weigh a row add to it. */
struct Weighing {
    Mass within_min_p;                                 /* the whole row's, if min-p is off */
    Mass bins[FIRST_BINS + (ROUNDS - 1) * LATER_BINS]; /* only with top-p */
};

struct Outcome {
    pm_row_status status;
    pm_drawn drawn;
};

/*
 * Whether an opening reaches a draft's position depends on the draws before it, which run at the
 * same time. So such a position is drawn twice: unmarked, as planned, and also marked.
 */
struct SecondDraw {
    bool wanted;
    pm_stream stream;
    pm_drawn drawn;
};

/* Unless the status starts as PM_ROW_OK, only `outcome` and `second.wanted` are set. */
struct Plan {
    Outcome outcome;
    const int32_t *drafts; /* they follow `draw.transcript`, and count as output */
    int32_t draft_count;
    int32_t kind; /* a pm_token_kind, if the opening is over; only in a sampler */
    Tally tally;
    bool bits_suffice; /* the penalties need none of the tally's entries */
    pm_plan draw;
    SecondDraw second;
    pm_ledger_row ledger; /* only in a stateless draw */
};

/* Whether the penalties ask only if a token has occurred, and not where or how often. */
PM_DEVICE bool ignores_counts(const pm_sampling_params &sampling)
{
    return sampling.frequency_penalty == 0.0f && sampling.presence_penalty == 0.0f;
}

/* A small top-k leaves so few tokens that it is cheaper to give each its noise later. */
PM_DEVICE bool wants_bounds(const pm_plan &draw)
{
    constexpr int32_t FEW_TOKENS = 256;
    const bool few =
        pm_has_top_k(&draw.sampling, draw.vocab_size) && draw.sampling.top_k <= FEW_TOKENS;
    return !pm_is_greedy(&draw.sampling) && !few;
}

/* Only top-p and the opening need the mass of the whole row, and only without top-k. */
PM_DEVICE bool wants_masses(const pm_plan &draw)
{
    return !pm_is_greedy(&draw.sampling) && (draw.sampling.top_p < 1.0f || draw.max_eighths > 0) &&
           !pm_has_top_k(&draw.sampling, draw.vocab_size);
}

/* The working memory of a call's draws. */
struct Draws {
    Plan *plans;          /* [count] */
    Strip *strips;        /* [count, strip_count] */
    float *second_bounds; /* the same, for second draws */
    Weighing *weighings;  /* [count]; NULL with few strips */
    int32_t vocab_size, strip_count;
};

static inline Draws take_draws(pm_arena *arena, size_t count, int32_t vocab_size)
{
    Draws draws;
    draws.vocab_size = vocab_size;
    draws.strip_count = divide_up(vocab_size, STRIP);
    draws.plans = take<Plan>(arena, count);
    draws.strips = take<Strip>(arena, count * draws.strip_count);
    draws.second_bounds = take<float>(arena, count * draws.strip_count);
    draws.weighings = draws.strip_count > FEW_STRIPS ? take<Weighing>(arena, count) : nullptr;
    return draws;
}

/* NULL unless several blocks weigh the draw. What a top-k keeps, the finish has at hand. */
PM_DEVICE Weighing *weighing_of(const Draws &draws, size_t index)
{
    const pm_plan &draw = draws.plans[index].draw;
    const bool weighed = draws.weighings && draw.wants_probability &&
                         !pm_is_greedy(&draw.sampling) &&
                         !pm_has_top_k(&draw.sampling, draw.vocab_size);
    return weighed ? &draws.weighings[index] : nullptr;
}

/*
 * Scans the first `count` draws, whose streams are all of `version`. Without `second_draws`, none
 * is drawn twice.
 */
extern "C" pm_status pm_cuda_scan(const Draws *draws, int32_t count, pm_logit_type type,
                                  pm_prf_version version, bool second_draws, void *stream,
                                  pm_error *error);

/* Weighs them, once they are scanned, for a call that returns probabilities. */
extern "C" pm_status pm_cuda_weigh(const Draws *draws, int32_t count, bool may_have_top_p,
                                   void *stream, pm_error *error);

#endif
