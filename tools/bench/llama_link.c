/*
 * The last link of a llama.cpp chain: ours beside `dist`, on the candidates that filters of several
 * strengths leave. Both write answers by turns, and each figure is the median round's mean.
 */
#include "base/portable.h"
#include "bench.h"
#include "logits.h"
#include "versions.h"

#include <philomark/llama.h>

enum { WIDTH = 151936, MAX_ROUNDS = 9 };

/* Lists of `size` candidates, one after another. */
typedef struct lists {
    llama_token_data *data;
    size_t count, size;
} lists;

static lists best_of(const logits_set *rows, size_t size)
{
    const size_t width = (size_t)rows->width;
    const lists best = {bench_allocate((size_t)rows->count * size + width, sizeof *best.data),
                        (size_t)rows->count, size};
    struct llama_sampler *top_k = llama_sampler_init_top_k(size < width ? (int32_t)size : 0);
    for (size_t row = 0; row < best.count; row++) {
        llama_token_data *list = best.data + row * size;
        for (size_t token = 0; token < width; token++)
            list[token] = (llama_token_data){(int32_t)token, rows->values[row * width + token], 0};
        llama_sampler_apply(top_k, &(llama_token_data_array){list, width, -1, false});
    }
    llama_sampler_free(top_k);
    return best;
}

/* Microseconds a token. The copy is timed too, as a step can be shorter than a tick. */
static double time_answer(struct llama_sampler *link, const lists *from, llama_token_data *offered,
                          int32_t *tokens, size_t length)
{
    llama_sampler_reset(link);
    const double start = bench_thread_clock();
    for (size_t i = 0; i < length; i++) {
        memcpy(offered, from->data + i % from->count * from->size, from->size * sizeof *offered);
        llama_token_data_array candidates = {offered, from->size, -1, false};
        llama_sampler_apply(link, &candidates);
        llama_sampler_accept(link, tokens[i] = offered[candidates.selected].id);
    }
    return (bench_thread_clock() - start) * 1e6 / (double)length;
}

static void insist_on_mark(const pm_config *config, const int32_t *tokens, size_t length)
{
    pm_detector *detector;
    pm_score score = PM_SCORE_INIT;
    BENCH_MUST(pm_detector_create(config, &detector, &error));
    BENCH_MUST(pm_detector_score(detector, tokens, length, &score, &error));
    pm_detector_destroy(detector);
    if (!score.is_watermarked)
        bench_fail("the llama_sampler's output was not detected");
}

static void time_links(bench *run, version keyed, const logits_set *rows, size_t size)
{
    enum { LENGTH = 512, OPENING_NATS = 5 };
    char work[64];
    snprintf(work, sizeof work, "last link, %zu candidates%s", size, version_suffix(keyed));
    if (!bench_wants(run, work))
        return;
    pm_config *config = version_config(keyed, OPENING_NATS);
    struct llama_sampler *ours = pm_llama_sampler_init(config, rows->width, NULL, NULL);
    struct llama_sampler *dist = llama_sampler_init_dist(1);
    if (!ours)
        bench_fail("cannot make the llama_sampler");
    const lists from = best_of(rows, size);
    llama_token_data *offered = bench_allocate(size, sizeof *offered);

    const size_t rounds = run->quick ? 1 : MAX_ROUNDS, length = run->quick ? LENGTH / 4 : LENGTH;
    int32_t tokens[LENGTH];
    double our_times[MAX_ROUNDS], their_times[MAX_ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        their_times[round] = time_answer(dist, &from, offered, tokens, length);
        our_times[round] = time_answer(ours, &from, offered, tokens, length);
        insist_on_mark(config, tokens, length);
    }
    bench_report(run, &(bench_result){work, "microseconds a token", bench_median(our_times, rounds),
                                      "dist", bench_median(their_times, rounds), 0});
    free(offered);
    free(from.data);
    llama_sampler_free(dist);
    llama_sampler_free(ours);
    pm_config_destroy(config);
}

void bench_llama(bench *run)
{
    static const size_t sizes[] = {4, 40, 400, 4000, WIDTH};
    const logits_set rows = logits_make(LOGITS_HEAVY, run->quick ? 8 : 64, WIDTH);
    for (version keyed = VERSION_1; keyed < VERSIONS; keyed++)
        for (size_t i = 0; i < PM_COUNT(sizes); i++)
            time_links(run, keyed, &rows, sizes[i]);
    free(rows.values);
}
