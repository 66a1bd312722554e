/*
 * Marked steps beside llama.cpp's unmarked chain and one read of the row. Before each call a row
 * is copied into place, untimed, as a model would have just written it. The contenders take turns
 * over several rounds, and each figure is the median round's mean.
 */
#include "base/portable.h"
#include "bench.h"
#include "llama_peer.h"
#include "logits.h"
#include "versions.h"

#include <stdio.h>
#include <stdlib.h>

enum { QWEN_WIDTH = 151936, MAX_ROUNDS = 9, BATCH = 64, ROWS_A_ROUND = 256 };

typedef struct filter {
    const char *name;
    int32_t top_k;
    float top_p;
} filter;

static const filter filters[] = {
    {"no filter", 0, 1.0f},
    {"top-p 0.9", 0, 0.9f},
    {"top-k 40", 40, 1.0f},
    {"top-k 40, top-p 0.95", 40, 0.95f},
};

/* A way to work through a batch of rows. With neither a sampler nor llama.cpp, it is the floor. */
typedef struct contender {
    pm_sampler *sampler;
    llama_peer *llama;
    version keyed; /* the sampler's */
    int32_t calls; /* a round */
    uint64_t picks;
    double times[MAX_ROUNDS];
} contender;

typedef struct race {
    const logits_set *rows;
    int32_t batch;
    int32_t rounds;
    double (*clock)(void);
    float *logits;
} race;

static contender make_marker(version keyed, pm_sampler_options options, int opening_nats)
{
    pm_config *config = version_config(keyed, opening_nats);
    contender marker = {.keyed = keyed};
    options.struct_size = sizeof options;
    BENCH_MUST(pm_sampler_create(config, &options, &marker.sampler, &error));
    pm_config_destroy(config);
    return marker;
}

static void start_slot(pm_sampler *sampler, int32_t slot, const filter *settings, float temperature,
                       uint64_t seed)
{
    pm_request request = PM_REQUEST_INIT;
    request.seed = &seed;
    request.temperature = temperature;
    request.top_k = settings->top_k;
    request.top_p = settings->top_p;
    BENCH_MUST(pm_sampler_start(sampler, slot, &request, &error));
}

/* With no opening, so that every step is marked. */
static contender start_marker(version keyed, pm_sampler_options options, const filter *settings,
                              int32_t calls)
{
    contender marker = make_marker(keyed, options, 0);
    marker.calls = calls;
    for (int32_t slot = 0; slot < options.max_batch; slot++)
        start_slot(marker.sampler, slot, settings, 1.0f, (uint64_t)slot);
    return marker;
}

/* A benchmark of an unmarked path would be worthless. The slots' drawn tokens are scored as one. */
static void require_detection(const contender *marker, int32_t slots, const char *work)
{
    pm_sampler *sampler = marker->sampler;
    size_t total = 0;
    int32_t *tokens = NULL;
    for (int32_t slot = 0; slot < slots; slot++) {
        pm_counts counts = PM_COUNTS_INIT;
        BENCH_MUST(pm_sampler_counts(sampler, slot, &counts, &error));
        size_t length = (size_t)counts.length;
        if (!tokens)
            tokens = bench_allocate(length * (size_t)slots, sizeof *tokens);
        BENCH_MUST(pm_sampler_history(sampler, slot, tokens + total, length, &length, &error));
        memmove(tokens + total, tokens + total + counts.forced,
                (length - (size_t)counts.forced) * sizeof *tokens);
        total += length - (size_t)counts.forced;
    }
    pm_config *config = version_config(marker->keyed, 0);
    pm_detector *detector;
    pm_score score = PM_SCORE_INIT;
    BENCH_MUST(pm_detector_create(config, &detector, &error));
    BENCH_MUST(pm_detector_score(detector, tokens, total, &score, &error));
    if (score.p_value > 1e-6)
        bench_fail("%s: the output was not detected (p = %g)", work, score.p_value);
    pm_detector_destroy(detector);
    pm_config_destroy(config);
    free(tokens);
}

static void serve_batch(const race *course, const contender *who)
{
    const size_t width = (size_t)course->rows->width;
    volatile int32_t sink;
    if (who->sampler) {
        int32_t tokens[BATCH];
        const pm_step_args args = {.struct_size = sizeof args,
                                   .rows = course->batch,
                                   .logits = course->logits,
                                   .tokens = tokens};
        BENCH_MUST(pm_sampler_step(who->sampler, &args, &error));
    } else if (who->llama) {
        for (int32_t row = 0; row < course->batch; row++)
            sink = llama_peer_sample(who->llama, course->logits + row * width);
    } else {
        sink = (int32_t)logits_read(course->logits, course->batch * (int64_t)width);
    }
    (void)sink;
}

static void run_race(race *course, contender *field, size_t count)
{
    const size_t width = (size_t)course->rows->width;
    course->logits = bench_allocate((size_t)course->batch * width, sizeof(float));
    for (int32_t round = 0; round < course->rounds; round++)
        for (contender *who = field; who < field + count; who++)
            for (int32_t call = 0; call < who->calls; call++) {
                for (int32_t row = 0; row < course->batch; row++)
                    memcpy(course->logits + row * width, logits_pick(course->rows, &who->picks),
                           width * sizeof(float));
                const double start = course->clock();
                serve_batch(course, who);
                who->times[round] += (course->clock() - start) * 1e6 / who->calls / course->batch;
            }
    free(course->logits);
}

static double time_of(const race *course, contender *who)
{
    return bench_median(who->times, (size_t)course->rounds);
}

static int32_t rounds_for(const bench *run, int32_t batch)
{
    return run->quick && batch == 1 ? 1 : batch == 1 ? MAX_ROUNDS : 5;
}

/* Reports nothing if the peer did not run. */
static void report_steps(bench *run, const race *course, const char *work, contender *ours,
                         contender *peer, contender *floor)
{
    if (peer->calls > 0)
        bench_report(run, &(bench_result){work, "microseconds a row", time_of(course, ours),
                                          peer->llama ? "llama.cpp" : "scalar reference",
                                          time_of(course, peer), time_of(course, floor)});
}

/* Both versions run in one race. The scalar reference joins if asked, or if there is no peer. */
static void time_steps(bench *run, const logits_set *rows, const filter *settings, int32_t batch,
                       bool with_reference)
{
    char works[VERSIONS][96];
    bool is_wanted = false;
    for (version v = VERSION_1; v < VERSIONS; v++) {
        snprintf(works[v], sizeof works[v], "%d x %d, %s, %s%s", batch, rows->width, rows->name,
                 settings->name, version_suffix(v));
        is_wanted |= bench_wants(run, works[v]);
    }
    if (!is_wanted)
        return;

    enum { OURS, REFERENCE = OURS + VERSIONS, FLOOR = REFERENCE + VERSIONS, LLAMA, CONTENDERS };
    const int32_t calls = ROWS_A_ROUND / batch, slow_calls = run->quick ? 1 : PM_MAX(calls / 32, 1);
    contender field[CONTENDERS] = {
        [FLOOR] = {.calls = calls},
        [LLAMA] = {.llama = llama_peer_create(rows->width, settings->top_k, settings->top_p)},
    };
    field[LLAMA].calls = field[LLAMA].llama ? slow_calls : 0;
    for (version v = VERSION_1; v < VERSIONS; v++) {
        if (!bench_wants(run, works[v]))
            continue;
        pm_sampler_options options = {
            .backend = run->backend, .vocab_size = rows->width, .max_batch = batch};
        field[OURS + v] = start_marker(v, options, settings, calls);
        options.backend = PM_BACKEND_SCALAR;
        if (with_reference || !field[LLAMA].llama)
            field[REFERENCE + v] = start_marker(v, options, settings, slow_calls);
    }
    race course = {rows, batch, rounds_for(run, batch), bench_thread_clock, NULL};
    run_race(&course, field, CONTENDERS);

    for (version v = VERSION_1; v < VERSIONS; v++) {
        if (!field[OURS + v].sampler)
            continue;
        require_detection(&field[OURS + v], batch, works[v]);
        report_steps(run, &course, works[v], &field[OURS + v], &field[LLAMA], &field[FLOOR]);
        report_steps(run, &course, works[v], &field[OURS + v], &field[REFERENCE + v],
                     &field[FLOOR]);
    }
    for (int i = 0; i < CONTENDERS; i++)
        pm_sampler_destroy(field[i].sampler);
    llama_peer_destroy(field[LLAMA].llama);
}

static void time_filters(bench *run, logits_set rows, int32_t batch, bool with_reference)
{
    for (size_t i = 0; i < PM_COUNT(filters); i++)
        time_steps(run, &rows, &filters[i], batch, with_reference);
    free(rows.values);
}

/* Whole answers with an opening, beside answers to the same rows with none. They take turns. */
static void time_answers(bench *run, const logits_set *rows, version keyed, const filter *settings,
                         float temperature)
{
    enum { LENGTH = 300, OPENING_NATS = 5, ANSWERS_A_ROUND = 8 };
    char work[128];
    snprintf(work, sizeof work, "opening %d, %d tokens of %d, %s, T=%g, %s%s", OPENING_NATS, LENGTH,
             rows->width, rows->name, (double)temperature, settings->name, version_suffix(keyed));
    if (!bench_wants(run, work))
        return;
    const pm_sampler_options options = {
        .backend = run->backend, .vocab_size = rows->width, .max_batch = 1};
    contender field[2] = {make_marker(keyed, options, OPENING_NATS),
                          make_marker(keyed, options, 0)};
    const size_t width = (size_t)rows->width;
    const race course = {.rounds = rounds_for(run, 1)};
    float *logits = bench_allocate(width, sizeof *logits);
    for (int32_t answer = 0; answer < course.rounds * ANSWERS_A_ROUND; answer++)
        for (contender *who = field; who < field + 2; who++) {
            start_slot(who->sampler, 0, settings, temperature, (uint64_t)answer);
            for (int32_t step = 0, token; step < LENGTH; step++) {
                memcpy(logits, logits_pick(rows, &who->picks), width * sizeof *logits);
                const double start = bench_thread_clock();
                BENCH_MUST(pm_sampler_next(who->sampler, 0, logits, &token, &error));
                who->times[answer / ANSWERS_A_ROUND] +=
                    (bench_thread_clock() - start) * 1e6 / ANSWERS_A_ROUND;
            }
        }
    if (temperature == 1.0f) /* a cold answer is nearly all opening */
        require_detection(&field[0], 1, work);
    bench_report(run, &(bench_result){work, "microseconds an answer", time_of(&course, &field[0]),
                                      "no opening", time_of(&course, &field[1]), 0});
    pm_sampler_destroy(field[0].sampler);
    pm_sampler_destroy(field[1].sampler);
    free(logits);
}

static void time_openings(bench *run, logits_set rows)
{
    for (version keyed = VERSION_1; keyed < VERSIONS; keyed++)
        for (size_t i = 0; i < PM_COUNT(filters); i++) {
            time_answers(run, &rows, keyed, &filters[i], 1.0f);
            time_answers(run, &rows, keyed, &filters[i], 0.2f);
        }
    free(rows.values);
}

static logits_set rows_of(const bench *run, logits_shape shape, int32_t width)
{
    return logits_make(shape, run->quick ? 16 : 64, run->quick ? width / 64 : width);
}

static void time_threads(bench *run)
{
    static const char work[] = "2 threads, 64 rows, z=1.3, top-p 0.9";
    if (!bench_wants(run, work))
        return;
    const logits_set rows = rows_of(run, LOGITS_HEAVY, QWEN_WIDTH);
    contender field[2];
    for (int32_t i = 0; i < 2; i++) {
        const pm_sampler_options options = {.backend = run->backend,
                                            .vocab_size = rows.width,
                                            .max_batch = BATCH,
                                            .threads = 2 - i};
        field[i] = start_marker(VERSION_1, options, &filters[1], 4);
    }
    race course = {&rows, BATCH, MAX_ROUNDS, bench_wall_clock, NULL};
    run_race(&course, field, 2);
    require_detection(&field[0], BATCH, work);
    bench_report(run, &(bench_result){work, "microseconds a row", time_of(&course, &field[0]),
                                      "1 thread", time_of(&course, &field[1]), 0});
    pm_sampler_destroy(field[0].sampler);
    pm_sampler_destroy(field[1].sampler);
    free(rows.values);
}

/* Steps this short are timed 50 at a time, and then taken back to keep the history's length. */
static double time_short_steps(contender *marker, const logits_set *rows, const char *work)
{
    pm_sampler *sampler = marker->sampler;
    enum { STEPS = 50, BURSTS = 200 };
    double elapsed = 0;
    for (int burst = 0; burst < BURSTS; burst++) {
        const double start = bench_thread_clock();
        for (int32_t step = 0, token; step < STEPS; step++)
            BENCH_MUST(
                pm_sampler_next(sampler, 0, logits_pick(rows, &marker->picks), &token, &error));
        elapsed += bench_thread_clock() - start;
        if (burst == 0)
            require_detection(marker, 1, work);
        BENCH_MUST(pm_sampler_rollback(sampler, 0, STEPS, &error));
    }
    return elapsed * 1e6 / (STEPS * BURSTS);
}

static void time_long_history(bench *run)
{
    static const char work[] = "history 100000, 1 x 1024, z=1.3, no filter";
    static const int32_t lengths[2] = {100000, 100};
    if (!bench_wants(run, work))
        return;
    const logits_set rows = logits_make(LOGITS_HEAVY, 64, 1024);
    contender field[2] = {{0}};
    for (int i = 0; i < 2; i++) {
        const pm_sampler_options options = {.backend = run->backend,
                                            .vocab_size = rows.width,
                                            .max_batch = 1,
                                            .max_length = 1 << 17};
        field[i] = start_marker(VERSION_1, options, &filters[0], 0);
        for (int32_t made = 0; made < lengths[i]; made++) {
            field[i].picks = field[i].picks * 6364136223846793005u + 1;
            const int32_t token = (int32_t)(field[i].picks >> 54);
            BENCH_MUST(pm_sampler_append(field[i].sampler, 0, &token, 1, &error));
        }
    }
    const race course = {.rounds = rounds_for(run, 1)};
    for (int32_t round = 0; round < course.rounds; round++)
        for (int i = 0; i < 2; i++)
            field[i].times[round] = time_short_steps(&field[i], &rows, work);
    bench_report(run, &(bench_result){work, "microseconds a row", time_of(&course, &field[0]),
                                      "history 100", time_of(&course, &field[1]), 0});
    pm_sampler_destroy(field[0].sampler);
    pm_sampler_destroy(field[1].sampler);
    free(rows.values);
}

void bench_sampling(bench *run)
{
    if (run->logits_path) /* first, so that a bad file is refused at once */
        time_filters(run, logits_load(run->logits_path), 1, false);
    for (logits_shape shape = LOGITS_PEAKED; shape <= LOGITS_MASKED; shape++)
        time_filters(run, rows_of(run, shape, QWEN_WIDTH), 1, shape <= LOGITS_HEAVY);
    time_filters(run, rows_of(run, LOGITS_HEAVY, 32000), 1, false);
    time_filters(run, rows_of(run, LOGITS_HEAVY, 262144), 1, false);
    time_filters(run, rows_of(run, LOGITS_HEAVY, QWEN_WIDTH), BATCH, false);
    if (run->logits_path) {
        time_filters(run, logits_load(run->logits_path), BATCH, false);
        time_openings(run, logits_load(run->logits_path));
    }
    for (logits_shape shape = LOGITS_PEAKED; shape <= LOGITS_HEAVY; shape++)
        time_openings(run, rows_of(run, shape, QWEN_WIDTH));
    time_threads(run);
    time_long_history(run);
}
