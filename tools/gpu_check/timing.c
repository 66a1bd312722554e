#include "timing.h"

#include "baselines.h"
#include "calls.h"
#include "inputs.h"

#include <stdlib.h>

enum {
    CALLS = 32,         /* in a graph, each on the next rows of the pool */
    REPLAYS = 11,       /* of which the median is taken, after one to warm up */
    PAST = 1024,        /* tokens that each request has generated already */
    DISTINCT_ROWS = 32, /* which repeat to fill the pool */
    MAX_SORTED_ROWS = 256,
    LONGEST = PAST + CALLS * (REPLAYS + 1),
};

typedef struct workload {
    const char *name;
    pm_prf_version version;
    pm_logit_type type;
    float zipf_exponent;
    int32_t top_k;
    float top_p, repetition_penalty;
    bool stateless;
} workload;

static const workload workloads[] = {
    {"no filter", PM_PRF_V1, PM_FLOAT32, 2.0f, 0, 1.0f, 1.0f, false},
    {"no filter, mask and draw", PM_PRF_V1, PM_FLOAT32, 2.0f, 0, 1.0f, 1.0f, true},
    {"no filter, bfloat16", PM_PRF_V1, PM_BFLOAT16, 2.0f, 0, 1.0f, 1.0f, false},
    {"top-k 50, top-p 0.9", PM_PRF_V1, PM_FLOAT32, 2.0f, 50, 0.9f, 1.0f, false},
    {"top-k 50, top-p 0.9, penalty", PM_PRF_V1, PM_FLOAT32, 2.0f, 50, 0.9f, 1.1f, false},
    {"top-k 50, top-p 0.9, bfloat16", PM_PRF_V1, PM_BFLOAT16, 2.0f, 50, 0.9f, 1.0f, false},
    {"top-p 0.9", PM_PRF_V1, PM_FLOAT32, 2.0f, 0, 0.9f, 1.0f, false},
    {"top-p 0.9, flat rows", PM_PRF_V1, PM_FLOAT32, 1.3f, 0, 0.9f, 1.0f, false},
    {"top-p 0.9, probabilities", PM_PRF_V1, PM_PROBABILITIES, 2.0f, 0, 0.9f, 1.0f, false},
    {"v2, no filter", PM_PRF_V2, PM_FLOAT32, 2.0f, 0, 1.0f, 1.0f, false},
    {"v2, no filter, mask and draw", PM_PRF_V2, PM_FLOAT32, 2.0f, 0, 1.0f, 1.0f, true},
    {"v2, no filter, bfloat16", PM_PRF_V2, PM_BFLOAT16, 2.0f, 0, 1.0f, 1.0f, false},
    {"v2, no filter, penalty", PM_PRF_V2, PM_FLOAT32, 2.0f, 0, 1.0f, 1.1f, false},
    {"v2, top-k 50, top-p 0.9", PM_PRF_V2, PM_FLOAT32, 2.0f, 50, 0.9f, 1.0f, false},
    {"v2, top-p 0.9", PM_PRF_V2, PM_FLOAT32, 2.0f, 0, 0.9f, 1.0f, false},
    {"v2, top-p 0.9, flat rows", PM_PRF_V2, PM_FLOAT32, 1.3f, 0, 0.9f, 1.0f, false},
};

/* One workload at one batch size. */
typedef struct bench {
    trial *trial;
    const workload *work;
    pm_config *config;
    cudaStream_t stream;
    int32_t vocab_size, pool_rows, rows;
    size_t row_size;
    char *distinct; /* the pool's first rows, on the host */
    char *pool;
    int32_t *tokens;
} bench;

typedef void call_fn(const bench *b, const void *logits, void *state);

static int compare_floats(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;
    return (x > y) - (x < y);
}

/* The microseconds that one of `calls` takes. The last is on the first rows of the pool. */
static double time_calls(const bench *b, call_fn *call, void *state, int calls)
{
    trial *t = b->trial;
    begin_capture(t, b->stream);
    /*
     * An odd stride shows a slot every distinct row, or its contexts would soon all repeat. Every
     * batch divides the modulus, so a call's rows end within the pool's CALLS spare ones.
     */
    for (int i = calls - 1; i >= 0; i--)
        call(b, b->pool + (size_t)(i * (b->rows | 1) % (b->pool_rows - CALLS)) * b->row_size,
             state);
    cudaGraphExec_t graph = end_capture(t, b->stream);

    cudaEvent_t marks[REPLAYS + 1];
    for (int i = 0; i <= REPLAYS; i++)
        require_cuda(t, cudaEventCreate(&marks[i]));
    for (int i = 0; i <= REPLAYS; i++) {
        require_cuda(t, cudaGraphLaunch(graph, b->stream));
        require_cuda(t, cudaEventRecord(marks[i], b->stream));
    }
    require_cuda(t, cudaStreamSynchronize(b->stream));
    float milliseconds[REPLAYS];
    for (int i = 0; i < REPLAYS; i++)
        require_cuda(t, cudaEventElapsedTime(&milliseconds[i], marks[i], marks[i + 1]));
    for (int i = 0; i <= REPLAYS; i++)
        require_cuda(t, cudaEventDestroy(marks[i]));
    require_cuda(t, cudaGraphExecDestroy(graph));
    qsort(milliseconds, REPLAYS, sizeof *milliseconds, compare_floats);
    return 1000.0 * milliseconds[REPLAYS / 2] / calls;
}

/* ---- The sampler's step ---- */

static void call_step(const bench *b, const void *logits, void *sampler)
{
    pm_step_args args = PM_STEP_ARGS_INIT;
    args.rows = b->rows;
    args.logits = logits;
    args.logit_type = b->work->type;
    args.tokens = b->tokens;
    require(b->trial, pm_sampler_step(sampler, &args, &b->trial->error));
}

/* A fast path is worth nothing if it is not the one that marks. */
static void expect_marked(const bench *b, pm_sampler *sampler)
{
    trial *t = b->trial;
    int32_t tokens[LONGEST];
    size_t length;
    pm_detector *detector = NULL;
    pm_score score = PM_SCORE_INIT;
    require(t, pm_sampler_check(sampler, &t->error));
    require(t, pm_sampler_history(sampler, 0, tokens, PM_COUNT(tokens), &length, &t->error));
    require(t, pm_detector_create(b->config, &detector, &t->error));
    require(t, pm_detector_score(detector, tokens + PAST, length - PAST, &score, &t->error));
    expect(t, score.p_value < 1e-4, "the output of \"%s\" is not detected: p is %g", b->work->name,
           score.p_value);
    pm_detector_destroy(detector);
}

static double time_steps(const bench *b)
{
    trial *t = b->trial;
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.backend = PM_BACKEND_CUDA;
    options.vocab_size = b->vocab_size;
    options.max_batch = b->rows;
    options.max_draft = 1;
    if (t->effort < FULL_EFFORT)
        options.max_length = LONGEST;
    pm_sampler *sampler = NULL;
    require(t, pm_sampler_create(b->config, &options, &sampler, &t->error));
    pm_sampler_set_stream(sampler, b->stream);

    for (int32_t slot = 0; slot < b->rows; slot++) {
        const uint64_t seed = random_bits(t);
        int32_t past[PAST];
        for (int i = 0; i < PAST; i++)
            past[i] = random_between(t, 0, b->vocab_size - 1);
        pm_request request = PM_REQUEST_INIT;
        request.top_k = b->work->top_k;
        request.top_p = b->work->top_p;
        request.repetition_penalty = b->work->repetition_penalty;
        request.seed = &seed;
        require(t, pm_sampler_start(sampler, slot, &request, &t->error));
        require(t, pm_sampler_append(sampler, slot, past, PAST, &t->error));
    }
    const double time = time_calls(b, call_step, sampler, CALLS);
    expect_marked(b, sampler);
    pm_sampler_destroy(sampler);
    return time;
}

/* ---- The stateless mask and draw ---- */

typedef struct stateless {
    pm_mask_args mask;
    pm_draw_args draw;
    void *workspace;
    size_t workspace_size;
} stateless;

static void call_stateless(const bench *b, const void *logits, void *state)
{
    trial *t = b->trial;
    stateless *s = state;
    s->draw.logits = logits;
    require(t, pm_mask(&s->mask, s->workspace, s->workspace_size, b->stream, &t->error));
    require(t, pm_draw(b->config, &s->draw, s->workspace, s->workspace_size, b->stream, &t->error));
}

static stateless make_stateless(const bench *b, mirror *m)
{
    const size_t rows = (size_t)b->rows;
    int32_t *tokens = mirror_add(m, "history", rows * PAST, sizeof *tokens);
    int32_t *lengths = mirror_add(m, "lengths", 2 * rows, sizeof *lengths);
    for (size_t i = 0; i < rows * PAST; i++)
        tokens[i] = random_between(b->trial, 0, b->vocab_size - 1);
    for (size_t i = 0; i < 2 * rows; i++)
        lengths[i] = i < rows ? 0 : PAST;

    stateless s = {.mask = PM_MASK_ARGS_INIT, .draw = PM_DRAW_ARGS_INIT};
    s.mask.backend = s.draw.backend = PM_BACKEND_CUDA;
    s.mask.rows = s.draw.rows = b->rows;
    s.mask.history = s.draw.history =
        (pm_history){tokens, PAST, lengths, lengths + rows, PM_INT32, 0};
    s.mask.context_width = config_width(b->config);
    s.draw.skip = s.mask.skip = mirror_add(m, "skip", rows, 1);
    s.draw.seeds = mirror_add(m, "seeds", rows, sizeof *s.draw.seeds);
    s.draw.vocab_size = b->vocab_size;
    s.draw.logit_type = b->work->type;
    s.draw.tokens = mirror_add(m, "tokens", rows, sizeof *tokens);
    return s;
}

/* These calls commit nothing to detect, so their tokens are held to the CPU's. */
static double time_stateless(const bench *b)
{
    trial *t = b->trial;
    mirror m = {.trial = t};
    stateless host = make_stateless(b, &m), device = host;
    mirror_upload(&m);
    mirror_redirect(&m, &device, sizeof device);
    require(t, pm_draw_workspace(&device.draw, &device.workspace_size, &t->error));
    require_cuda(t, cudaMalloc(&device.workspace, device.workspace_size));
    const double time = time_calls(b, call_stateless, &device, CALLS);

    char *logits = require_memory((size_t)b->rows * b->row_size);
    require_cuda(
        t, cudaMemcpy(logits, b->pool, (size_t)b->rows * b->row_size, cudaMemcpyDeviceToHost));
    host.draw.logits = logits;
    mask_on(PM_BACKEND_AUTO, &m, host.mask);
    draw_on(PM_BACKEND_AUTO, &m, b->config, host.draw);
    mirror_compare(&m);
    free(logits);
    mirror_free(&m);
    require_cuda(t, cudaFree(device.workspace));
    return time;
}

/* ---- The baselines ---- */

static void call_floor(const bench *b, const void *logits, void *unused)
{
    (void)unused;
    require(b->trial, read_once(logits, (size_t)b->rows * b->row_size, b->tokens, b->stream,
                                &b->trial->error));
}

static sorted_draw sorted_draw_of(const bench *b, const void *logits)
{
    return (sorted_draw){logits, b->rows, b->vocab_size, b->work->top_p, b->tokens};
}

static void call_sort(const bench *b, const void *logits, void *workspace)
{
    const sorted_draw draw = sorted_draw_of(b, logits);
    require(b->trial, sorted_draw_run(&draw, workspace, b->stream, &b->trial->error));
}

static void expect_in_nucleus(const bench *b)
{
    int32_t tokens[DISTINCT_ROWS];
    const int32_t rows = PM_MIN(b->rows, DISTINCT_ROWS);
    require_cuda(b->trial, cudaMemcpy(tokens, b->tokens, (size_t)rows * sizeof *tokens,
                                      cudaMemcpyDeviceToHost));
    for (int32_t row = 0; row < rows; row++) {
        const float *logits = (const float *)b->distinct + row * b->vocab_size;
        expect(b->trial,
               tokens[row] >= 0 && tokens[row] < b->vocab_size &&
                   share_before(logits, b->vocab_size, tokens[row]) < b->work->top_p,
               "the sort drew a token outside the nucleus");
    }
}

static double time_sort(const bench *b)
{
    trial *t = b->trial;
    const sorted_draw draw = sorted_draw_of(b, b->pool);
    void *workspace = NULL;
    require_cuda(t, cudaMalloc(&workspace, sorted_draw_workspace(&draw)));
    require(t, sorted_draw_prepare(&draw, workspace, b->stream, &t->error));
    call_sort(b, b->pool, workspace); /* CUB's first call queries the device */
    const double time = time_calls(b, call_sort, workspace, 2);
    expect_in_nucleus(b);
    require_cuda(t, cudaFree(workspace));
    return time;
}

/* ---- Every workload ---- */

static void fill_pool(bench *b)
{
    trial *t = b->trial;
    float *logits = require_memory((size_t)b->vocab_size * sizeof *logits);
    for (int32_t row = 0; row < DISTINCT_ROWS; row++) {
        zipf_logits(t, logits, b->vocab_size, b->work->zipf_exponent);
        encode_logits(logits, b->vocab_size, b->work->type, b->distinct, row * b->vocab_size);
    }
    free(logits);
    b->row_size = (size_t)b->vocab_size * pm_logit_size(b->work->type);
    for (int32_t row = 0; row < b->pool_rows; row += DISTINCT_ROWS)
        require_cuda(t, cudaMemcpy(b->pool + (size_t)row * b->row_size, b->distinct,
                                   DISTINCT_ROWS * b->row_size, cudaMemcpyHostToDevice));
    require_cuda(t, cudaDeviceSynchronize());
}

static timing time_batch(const bench *b)
{
    const workload *work = b->work;
    timing result = {.workload = work->name, .rows = b->rows, .vocab_size = b->vocab_size};
    result.ours = work->stateless ? time_stateless(b) : time_steps(b);
    result.floor = time_calls(b, call_floor, NULL, CALLS);
    /* The sort has no key, so one version's rows show it. */
    if (work->version == PM_PRF_V1 && work->type == PM_FLOAT32 && work->top_k == 0 &&
        work->top_p < 1.0f && b->rows <= MAX_SORTED_ROWS)
        result.sort = time_sort(b);
    return result;
}

void time_workloads(trial *t, void (*record)(void *user, const timing *result), void *user)
{
    static const int32_t batches[] = {1, 8, 64, 256, 1024};
    const bool full = t->effort >= FULL_EFFORT;
    const size_t batch_count = full ? PM_COUNT(batches) : t->effort >= 20 ? 2 : 1;
    bench b = {.trial = t, .vocab_size = full ? 151936 : 512};
    b.pool_rows = CALLS + (full ? batches[PM_COUNT(batches) - 1] : DISTINCT_ROWS);
    b.stream = make_stream(t);
    const size_t row_room = (size_t)b.vocab_size * sizeof(float);
    b.distinct = require_memory(DISTINCT_ROWS * row_room);
    require_cuda(t, cudaMalloc((void **)&b.pool, (size_t)b.pool_rows * row_room));
    require_cuda(t, cudaMalloc((void **)&b.tokens, (size_t)b.pool_rows * sizeof *b.tokens));

    for (b.work = workloads; b.work < workloads + PM_COUNT(workloads); b.work++) {
        const key_settings key = random_key(t, b.work->version);
        b.config = make_config(t, "{%s}", key.yaml);
        fill_pool(&b);
        for (size_t i = 0; i < batch_count && next_case(t, INT32_MAX); i++) {
            b.rows = batches[i];
            const timing result = time_batch(&b);
            if (!t->failure[0])
                record(user, &result);
        }
        pm_config_destroy(b.config);
    }
    require_cuda(t, cudaFree(b.tokens));
    require_cuda(t, cudaFree(b.pool));
    require_cuda(t, cudaStreamDestroy(b.stream));
    free(b.distinct);
}
