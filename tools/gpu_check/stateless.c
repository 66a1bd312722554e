/* The mask, the draw and drafts on seeded random cases. */
#include "calls.h"
#include "checks.h"
#include "inputs.h"

#include <stdio.h>
#include <stdlib.h>

/* Mostly short, and at times long enough for a search to fill a block and go round again. */
static int32_t random_length(trial *t)
{
    return random_between(t, 1, one_in(t, 12) ? 12000 : one_in(t, 3) ? 600 : 40);
}

void check_mask(trial *t)
{
    static const int32_t widths[] = {1, 2, 3, 4, 4, 9, PM_MAX_CONTEXT_WIDTH};
    while (next_case(t, 20 * t->effort)) {
        mirror m = {.trial = t};
        const int32_t alphabet = random_between(t, 1, 6);
        pm_mask_args args = PM_MASK_ARGS_INIT;
        args.rows = random_between(t, 1, 9);
        if (one_in(t, 2)) {
            args.num_requests = random_between(t, 1, 9);
            args.requests = random_requests(&m, args.rows, args.num_requests);
        }
        args.context_width = RANDOM_CHOICE(t, widths);
        args.history = random_history(&m, args.requests ? args.num_requests : args.rows,
                                      random_length(t), alphabet);
        if (one_in(t, 2))
            args.contexts = random_contexts(&m, args.rows, args.context_width, alphabet);
        args.max_history = one_in(t, 2) ? 0 : random_length(t);
        args.include_prompt = one_in(t, 2);
        args.skip_partial = one_in(t, 2);
        if (args.requests)
            args.offsets = maybe_integers(&m, "offsets", args.rows, 4, -1, 3);
        args.skip = mirror_add(&m, "skip", (size_t)args.rows, 1);
        args.statuses = maybe_integers(&m, "statuses", args.rows, 4, -1, -1);

        mirror_upload(&m);
        mask_on(PM_BACKEND_SCALAR, &m, args);
        mask_on(PM_BACKEND_CUDA, &m, args);
        mirror_compare(&m);
        mirror_free(&m);
    }
}

void check_drafts(trial *t)
{
    while (next_case(t, 20 * t->effort)) {
        mirror m = {.trial = t};
        const bool many = t->cases % 40 == 0;
        const int32_t rows = many ? 1100 : random_between(t, 1, 9);
        pm_draft_args args =
            random_draft_args(&m, rows, one_in(t, 8) ? PM_MAX_DRAFT : random_between(t, 0, 8));
        args.num_requests = random_between(t, 1, 9);
        args.requests = random_requests(&m, rows, args.num_requests);
        const int32_t longest = many ? 40 : random_length(t);
        args.history = random_history(&m, args.num_requests, longest, random_between(t, 1, 12));

        mirror_upload(&m);
        draft_on(PM_BACKEND_SCALAR, &m, args);
        draft_on(PM_BACKEND_CUDA, &m, args);
        mirror_compare(&m);
        mirror_free(&m);
    }
}

/* ---- The draw ---- */

/* Rows that may start at any element and have gaps between them. */
static void add_logits(mirror *m, pm_draw_args *args)
{
    trial *t = m->trial;
    const int32_t lead = one_in(t, 3) ? random_between(t, 1, 7) : 0;
    args->logit_type = one_in(t, 3) ? PM_FLOAT32 : random_between(t, PM_FLOAT32, PM_PROBABILITIES);
    args->row_stride = args->vocab_size + (one_in(t, 3) ? random_between(t, 1, 9) : 0);
    const int64_t count = lead + (args->rows - 1) * args->row_stride + args->vocab_size;
    void *array = mirror_add(m, "logits", (size_t)count, pm_logit_size(args->logit_type));
    float *logits = require_memory((size_t)args->vocab_size * sizeof *logits);
    for (int32_t row = 0; row < args->rows; row++) {
        random_logits(t, logits, args->vocab_size);
        encode_logits(logits, args->vocab_size, args->logit_type, array,
                      lead + row * args->row_stride);
    }
    free(logits);
    args->logits = pm_logits_from(array, args->logit_type, lead);
}

static void add_settings(mirror *m, pm_draw_args *args)
{
    static const float wild[] = {NAN, -1.0f, 2.0f};
    trial *t = m->trial;
    const size_t count = (size_t)args->num_requests;
    int32_t *top_ks = mirror_add(m, "top_ks", count, sizeof *top_ks);
    float *values = mirror_add(m, "settings", 6 * count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const pm_sampling_params s = random_settings(t, args->vocab_size);
        const float column[] = {
            s.temperature,       s.top_p,           s.min_p, s.repetition_penalty,
            s.frequency_penalty, s.presence_penalty};
        for (size_t j = 0; j < PM_COUNT(column); j++)
            values[j * count + i] = one_in(t, 100) ? RANDOM_CHOICE(t, wild) : column[j];
        top_ks[i] = s.top_k;
    }
    args->top_ks = one_in(t, 8) ? NULL : top_ks;
    args->temperatures = one_in(t, 8) ? NULL : values;
    args->top_ps = one_in(t, 8) ? NULL : values + count;
    args->min_ps = one_in(t, 8) ? NULL : values + 2 * count;
    if (args->history.tokens && !one_in(t, 4)) {
        args->repetition_penalties = values + 3 * count;
        args->frequency_penalties = values + 4 * count;
        args->presence_penalties = values + 5 * count;
    }
}

/* Gives each request one run of rows, as for drafts, and a ledger at any stage of its opening. */
static void add_drafts_and_openings(mirror *m, pm_draw_args *args)
{
    trial *t = m->trial;
    int32_t *requests = mirror_add(m, "runs", (size_t)args->rows, sizeof *requests);
    int32_t *offsets = mirror_add(m, "offsets", (size_t)args->rows, sizeof *offsets);
    int32_t *positions = mirror_add(m, "run positions", (size_t)args->rows, sizeof *positions);
    for (int32_t row = 0, request = -1, offset = 0, first = 0; row < args->rows; row++, offset++) {
        if (row == 0 || one_in(t, 3)) {
            request++;
            offset = 0;
            first = one_in(t, 4) ? PM_MAX_OPENING - 2 : random_between(t, 0, 3);
        }
        requests[row] = request;
        offsets[row] = one_in(t, 30) ? offset + 2 : offset;
        positions[row] = first + offset;
    }
    const size_t entries = (size_t)args->num_requests * PM_MAX_OPENING;
    args->openings = mirror_add(m, "openings", entries, sizeof *args->openings);
    for (size_t i = 0; i < entries; i++)
        args->openings[i] = (int16_t)random_between(t, -5, 60);
    args->requests = requests;
    args->offsets = offsets;
    args->positions = args->positions ? positions : NULL;
    args->position_type = PM_INT32;
}

static pm_draw_args random_draw_args(mirror *m, int32_t rows, int32_t vocab_size, int32_t width)
{
    trial *t = m->trial;
    pm_draw_args args = PM_DRAW_ARGS_INIT;
    args.rows = args.num_requests = rows;
    args.vocab_size = vocab_size;
    if (one_in(t, 3)) {
        args.num_requests = random_between(t, 1, 9);
        args.requests = random_requests(m, rows, args.num_requests);
    }
    add_logits(m, &args);
    if (one_in(t, 2)) {
        const int32_t longest = rows > 100 ? 20 : random_length(t);
        args.history = random_history(m, args.num_requests, longest, vocab_size);
    }
    if (!args.history.tokens || one_in(t, 2))
        args.contexts = random_contexts(m, rows, width, vocab_size);
    add_settings(m, &args);

    uint64_t *seeds = mirror_add(m, "seeds", (size_t)args.num_requests, sizeof *seeds);
    for (int32_t i = 0; i < args.num_requests; i++)
        seeds[i] = random_bits(t);
    args.seeds = seeds;
    args.position_type = random_between(t, PM_INT32, PM_INT64);
    do
        args.positions =
            maybe_integers(m, "positions", rows, pm_int_size(args.position_type), -1, 99);
    while (!args.positions && !args.history.tokens);
    args.skip = maybe_integers(m, "skip", rows, 1, 0, 1);
    args.use_key_b = maybe_integers(m, "use_key_b", rows, 1, 0, 1);
    if (one_in(t, 3))
        add_drafts_and_openings(m, &args);

    args.token_type = random_between(t, PM_INT32, PM_INT64);
    args.tokens = mirror_add(m, "tokens", (size_t)rows, pm_int_size(args.token_type));
    args.probabilities = maybe_integers(m, "probabilities", rows, sizeof(float), -1, -1);
    args.statuses = maybe_integers(m, "statuses", rows, 4, -1, -1);
    return args;
}

static void try_draw(trial *t, int32_t rows, int32_t vocab_size, int times)
{
    mirror m = {.trial = t};
    pm_config *config = random_config(t);
    compare_draws(&m, config, random_draw_args(&m, rows, vocab_size, config_width(config)), times);
}

void check_draw(trial *t)
{
    while (next_case(t, 40 * t->effort)) {
        const int32_t rows = random_between(t, 1, 8);
        try_draw(t, rows, random_small_vocab(t), 1);
    }
}

void check_wide_rows(trial *t)
{
    static const int32_t widths[] = {151936, 50257, 262144, 32000, 128256, 200003};
    while (next_case(t, 2 * t->effort))
        try_draw(t, random_between(t, 1, 2 + t->effort / 4),
                 widths[(size_t)(t->cases - 1) % PM_COUNT(widths)], 1);
    if (t->effort >= FULL_EFFORT && next_case(t, INT32_MAX))
        try_draw(t, 2, PM_MAX_VOCAB_SIZE, 1);
}

/* Large batches are launched in other shapes. */
void check_many_rows(trial *t)
{
    if (next_case(t, 1))
        try_draw(t, 130, 300, 1);
    if (t->effort >= 5 && next_case(t, 2))
        try_draw(t, 1030, 4100, 1);
    if (t->effort >= FULL_EFFORT && next_case(t, 3))
        try_draw(t, 600, 151936, 1);
    if (t->effort >= FULL_EFFORT && next_case(t, 4))
        try_draw(t, PM_MAX_BATCH, 100, 1);
}

void check_repeatability(trial *t)
{
    while (next_case(t, 1 + t->effort / 10))
        try_draw(t, 2 + t->effort / 2, 1500 * t->effort + 1, 2 + t->effort / 4);
}

/*
 * 16-bit rows that start at every element of 16 bytes, and end at every element of a load. They are
 * nearly flat, so that a token read from the wrong place is soon drawn.
 */
void check_alignment(trial *t)
{
    enum { ROWS = 8 };
    while (next_case(t, 16 + 4 * t->effort)) {
        mirror m = {.trial = t};
        const int32_t vocab_size = 8 * random_between(t, 15, 80) + t->cases / 2 % 8;
        pm_draw_args args = plain_draw_args(&m, ROWS, vocab_size);
        args.logit_type = t->cases % 2 ? PM_FLOAT16 : PM_BFLOAT16;
        args.row_stride = vocab_size | 1;
        const int32_t count = (ROWS - 1) * (int32_t)args.row_stride + vocab_size;
        float *logits = require_memory((size_t)count * sizeof *logits);
        zipf_logits(t, logits, count, 0.5f);
        void *encoded = mirror_add(&m, "logits", (size_t)count, 2);
        encode_logits(logits, count, args.logit_type, encoded, 0);
        free(logits);
        args.logits = encoded;
        compare_sound_draws(&m, plain_config(t), args);
    }
}

/*
 * Batches large enough that a team of the scan takes several turns, up to all eight. Most rows are
 * padding, which counts towards the launch's shape and costs nothing to draw.
 */
void check_scan_turns(trial *t)
{
    enum { DRAWN_ROWS = 8, TURN = 4096, VOCAB_SIZE = 33000 };
    static const int32_t batches[] = {250, 1600, 500, 1000};
    while (next_case(t, 1 + t->effort / 4)) {
        mirror m = {.trial = t};
        const int32_t rows = batches[(size_t)(t->cases - 1) % PM_COUNT(batches)];
        pm_draw_args args = plain_draw_args(&m, rows, VOCAB_SIZE);
        int32_t *requests = mirror_add(&m, "requests", (size_t)rows, sizeof *requests);
        for (int32_t row = 0; row < rows; row++)
            requests[row] = row < DRAWN_ROWS ? row : -1;
        args.requests = requests;
        args.num_requests = DRAWN_ROWS;
        float *logits = mirror_add(&m, "logits", (size_t)DRAWN_ROWS * VOCAB_SIZE, sizeof *logits);
        zipf_logits(t, logits, DRAWN_ROWS * VOCAB_SIZE, 0.5f);
        for (int32_t row = 0; row < DRAWN_ROWS; row++) /* a likely token in each turn */
            logits[row * (VOCAB_SIZE + TURN) + random_between(t, 0, TURN - 1)] = 7.0f;
        args.probabilities = mirror_add(&m, "probabilities", (size_t)rows, sizeof(float));
        args.logits = logits;
        const key_settings key = random_key(t, t->cases % 3 == 2 ? PM_PRF_V2 : PM_PRF_V1);
        compare_sound_draws(&m, make_config(t, "{%s, context_width: 1}", key.yaml), args);
    }
}

/*
 * An opening that the first token ends, so that the drafts after it take their second draws. The
 * rows are wide and nearly flat: bounds from another stream would hide the winner.
 */
void check_second_draws(trial *t)
{
    enum { ROWS = 4, VOCAB_SIZE = 40000 };
    while (next_case(t, 2 + t->effort / 2)) {
        mirror m = {.trial = t};
        pm_draw_args args = plain_draw_args(&m, ROWS, VOCAB_SIZE);
        float *logits = mirror_add(&m, "logits", (size_t)ROWS * VOCAB_SIZE, sizeof *logits);
        zipf_logits(t, logits, ROWS * VOCAB_SIZE, 0.3f);
        args.logits = logits;
        int32_t *offsets = mirror_add(&m, "offsets", ROWS, sizeof *offsets);
        int32_t *requests = mirror_add(&m, "requests", ROWS, sizeof *requests);
        for (int32_t row = 0; row < ROWS; row++) {
            offsets[row] = row;
            requests[row] = 0;
        }
        args.positions = args.offsets = offsets;
        args.num_requests = 1;
        args.requests = requests;
        args.seeds = mirror_add(&m, "seeds", 1, sizeof *args.seeds);
        args.openings = mirror_add(&m, "openings", PM_MAX_OPENING, sizeof *args.openings);
        const key_settings key = random_key(t, t->cases % 2 ? PM_PRF_V1 : PM_PRF_V2);
        pm_config *config = make_config(t, "{%s, context_width: 1, opening_nats: 1}", key.yaml);
        compare_sound_draws(&m, config, args);
    }
}

/* top-p is set a few ulp either side of the winner, where an estimated mass cannot decide. */
void check_nucleus_edge(trial *t)
{
    enum { ROWS = 5 };
    while (next_case(t, 4 * t->effort)) {
        mirror m = {.trial = t};
        pm_config *config = plain_config(t);
        const int32_t vocab_size = random_between(t, 2, 1500 * t->effort);
        pm_draw_args args = plain_draw_args(&m, ROWS, vocab_size);
        float *logits = mirror_add(&m, "logits", ROWS * (size_t)vocab_size, sizeof *logits);
        float *top_ps = mirror_add(&m, "top_ps", ROWS, sizeof *top_ps);
        zipf_logits(t, logits, vocab_size, 1.3f * random_unit(t));
        for (int32_t row = 1; row < ROWS; row++)
            memcpy(logits + row * vocab_size, logits, (size_t)vocab_size * sizeof *logits);
        args.logits = logits;
        draw_on(PM_BACKEND_AUTO, &m, config, args);

        const float edge = share_before(logits, vocab_size, *(const int32_t *)args.tokens);
        for (int32_t row = 0; row < ROWS; row++)
            top_ps[row] = edge * (1.0f + (float)(row - 2) * FLT_EPSILON);
        args.top_ps = top_ps;
        compare_sound_draws(&m, config, args);
    }
}

/* The last row starts more than 2^31 elements after the first. */
void check_far_rows(trial *t)
{
    enum { ROWS = 3, VOCAB_SIZE = 1000, STRIDE = (1 << 30) + 8 };
    void *far;
    if (cudaMalloc(&far, ((size_t)STRIDE * (ROWS - 1) + VOCAB_SIZE) * 2) != cudaSuccess) {
        cudaGetLastError();
        snprintf(t->skipped, sizeof t->skipped, "it needs 4 GiB of free device memory");
        return;
    }
    next_case(t, 1);
    mirror m = {.trial = t};
    pm_config *config = make_config(t, "{key: 1, context_width: 1}");
    pm_draw_args args = plain_draw_args(&m, ROWS, VOCAB_SIZE);
    uint16_t near[ROWS][VOCAB_SIZE];
    for (size_t row = 0; row < ROWS; row++) {
        float logits[VOCAB_SIZE];
        zipf_logits(t, logits, VOCAB_SIZE, 2.0f);
        encode_logits(logits, VOCAB_SIZE, PM_BFLOAT16, near[row], 0);
        require_cuda(t, cudaMemcpy((uint16_t *)far + row * STRIDE, near[row], sizeof near[row],
                                   cudaMemcpyHostToDevice));
    }
    mirror_upload(&m);
    args.logit_type = PM_BFLOAT16;
    args.logits = near;
    draw_on(PM_BACKEND_SCALAR, &m, config, args);
    args.logits = far;
    args.row_stride = STRIDE;
    draw_on(PM_BACKEND_CUDA, &m, config, args);
    mirror_compare(&m);
    mirror_free(&m);
    pm_config_destroy(config);
    require_cuda(t, cudaFree(far));
}
