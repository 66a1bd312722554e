#include "detect/spans.h"

#include <math.h>

#define SHORTEST_WINDOW 16
#define STARTS_PER_LENGTH 8
#define MAX_LENGTHS 64 /* two for each doubling, up to PM_MAX_TEXT_TOKENS */

/* The log-likelihood by which a stretch must differ from its passage to be parted from it. */
#define EVIDENCE 20.0

#define SHARPENING_ROUNDS 4

/* Past this depth every other level of the search halves its range, which bounds the work. */
#define BALANCED_DEPTH 48

void pm_search_release(pm_search *search)
{
    free(search->scores.items);
    free(search->weights.items);
    free(search->squares.items);
}

static size_t next_length(size_t length)
{
    return length % 3 ? length + length / 2 : length + length / 3;
}

static size_t count_windows(size_t n_scored)
{
    size_t count = 0;
    for (size_t length = SHORTEST_WINDOW; length <= n_scored; length = next_length(length))
        count += (n_scored - length) / (length / STARTS_PER_LENGTH) + 1;
    return count;
}

static double weight_of(const pm_search *search, size_t start, size_t end)
{
    const double *weights = search->weights.items;
    return search->scoring->weighted ? weights[end] - weights[start] : (double)(end - start);
}

static pm_window test_window(const pm_search *search, size_t start, size_t end)
{
    const pm_scoring *scoring = search->scoring;
    const double *weights = NULL;
    double score = search->scores.items[end] - search->scores.items[start];
    if (scoring->weighted) { /* running sums lose light weights that follow heavy ones */
        weights = scoring->weights.items + start;
        score = 0;
        for (size_t i = start; i < end; i++)
            score += scoring->scores.items[i];
    }
    const double log_p = search->mark->scheme->log_tail(search->mark, end - start, weights, score);
    return (pm_window){start, end, log_p};
}

/* Among the windows of one length, the start of that with the highest score. */
static size_t highest_start(const pm_search *search, size_t first, size_t last, size_t length)
{
    const double *scores = search->scores.items;
    size_t best = first;
    double highest = 0;
    for (size_t start = first; start <= last; start += length / STARTS_PER_LENGTH) {
        const double score = scores[start + length] - scores[start];
        best = score > highest ? start : best;
        highest = PM_MAX(score, highest);
    }
    return best;
}

/* The same with weights, where each window's score has a mean and a variance of its own. */
static size_t most_deviant_start(const pm_search *search, size_t first, size_t last, size_t length)
{
    const double *scores = search->scores.items, *squares = search->squares.items;
    size_t best = first;
    double highest = 0;
    for (size_t start = first; start <= last; start += length / STARTS_PER_LENGTH) {
        const size_t end = start + length;
        const double mean = search->model.mean * weight_of(search, start, end);
        const double surplus = scores[end] - scores[start] - mean;
        const double variance = squares[end] - squares[start];
        const double deviation = variance > 0 ? surplus * fabs(surplus) / variance : 0;
        best = deviation > highest ? start : best;
        highest = PM_MAX(deviation, highest);
    }
    return best;
}

/* The most promising window of one length within a range. Its log_p is only a floor. */
static pm_window nominate(const pm_search *search, size_t from, size_t to, size_t length)
{
    const size_t stride = length / STARTS_PER_LENGTH, first = (from + stride - 1) / stride * stride;
    if (first + length > to)
        return (pm_window){0};
    const bool weighted = search->scoring->weighted;
    const size_t start = weighted ? most_deviant_start(search, first, to - length, length)
                                  : highest_start(search, first, to - length, length);
    const size_t end = start + length;
    const double score = search->scores.items[end] - search->scores.items[start];
    const double weight = weight_of(search, start, end);
    const double squares =
        weighted ? search->squares.items[end] - search->squares.items[start] : weight;
    const double mean = weight * search->model.mean, variance = squares * search->model.variance;
    if (!(score > mean && mean > 0 && variance > 0))
        return (pm_window){0};
    const pm_scheme *scheme = search->mark->scheme;
    return (pm_window){start, end,
                       scheme->log_tail_floor ? scheme->log_tail_floor(mean, variance, score)
                                              : -INFINITY};
}

/*
 * The best window within a range, or an empty one if none has a log p of `bar` or less. True tails
 * are costly, so nominees are tested in the order of their floors, while one can still win.
 */
static pm_window find_best(const pm_search *search, size_t from, size_t to, double bar)
{
    pm_window nominees[MAX_LENGTHS], best = {0};
    size_t count = 0;
    for (size_t length = SHORTEST_WINDOW; length <= to - from; length = next_length(length))
        nominees[count++] = nominate(search, from, to, length);
    while (count) {
        pm_window *next = &nominees[0];
        for (size_t i = 1; i < count; i++)
            next = nominees[i].log_p < next->log_p ? &nominees[i] : next;
        if (next->log_p > bar)
            break;
        const pm_window tested = test_window(search, next->start, next->end);
        if (tested.log_p <= bar) {
            best = tested;
            bar = tested.log_p;
        }
        *next = nominees[--count];
    }
    return best;
}

static void accumulate(const double *values, size_t count, bool squared, double *sums)
{
    double sum = sums[0] = 0;
    for (size_t i = 0; i < count; i++)
        sums[i + 1] = sum += squared ? values[i] * values[i] : values[i];
}

pm_status pm_search_windows(pm_search *search, const pm_scoring *scoring, pm_error *error)
{
    const size_t count = scoring->n_scored;
    if (!PM_GROW(search->scores, count + 1))
        return pm_fail_memory(error);
    accumulate(scoring->scores.items, count, false, search->scores.items);
    if (scoring->weighted) {
        if (!PM_GROW(search->weights, count + 1) || !PM_GROW(search->squares, count + 1))
            return pm_fail_memory(error);
        accumulate(scoring->weights.items, count, false, search->weights.items);
        accumulate(scoring->weights.items, count, true, search->squares.items);
    }
    search->scoring = scoring;
    search->mark = &scoring->profile->mark;
    search->model = search->mark->scheme->score_model(search->mark);
    search->n_windows = count_windows(count);
    search->best = find_best(search, 0, count, -log(2 * (double)PM_MAX(search->n_windows, 1)));
    return PM_OK;
}

/* A window's strength is the weighted mean of its scores. */
static double strength_of(const pm_search *search, pm_window window)
{
    return (search->scores.items[window.end] - search->scores.items[window.start]) /
           weight_of(search, window.start, window.end);
}

/*
 * The run of tokens near a window that is likeliest to have this strength. A long gap ends a
 * run, so that two passages are not taken for one.
 */
static pm_window likeliest_run(const pm_search *search, pm_window window, double strength,
                               size_t from, size_t to)
{
    const double *scores = search->scoring->scores.items,
                 *weights = pm_scoring_weights(search->scoring);
    const size_t length = window.end - window.start;
    const pm_likelihood marked = search->mark->scheme->likelihood(search->mark, strength);
    const double par = marked.offset / marked.slope; /* the score that speaks for neither side */
    const double mean_weight = weight_of(search, window.start, window.end) / (double)length;
    const double gap = EVIDENCE / marked.slope * mean_weight;

    size_t start = window.start - PM_MIN(length, window.start - from);
    const size_t end = PM_MIN(window.end + length, to);
    pm_window best = window;
    double run = 0, peak = 0, highest = 0;
    for (size_t i = start; i < end; i++) {
        run += scores[i] - par * (weights ? weights[i] : 1);
        peak = PM_MAX(peak, run);
        best.start = run > highest ? start : best.start;
        best.end = run > highest ? i + 1 : best.end;
        highest = PM_MAX(highest, run);
        if (run <= 0 || run < peak - gap) {
            start = i + 1;
            run = peak = 0;
        }
    }
    return best;
}

/* The log-likelihood ratio of one score, for a mark of this strength against none. */
static double support(const pm_search *search, double strength, double score)
{
    const pm_likelihood marked = search->mark->scheme->likelihood(search->mark, strength);
    return marked.slope * score - marked.offset;
}

/* A weak window may be strong passages far apart. This is one of those, or else the window. */
static pm_window strong_core(const pm_search *search, pm_window window)
{
    const double strength = strength_of(search, window);
    if (strength > search->model.weak)
        return window;
    const pm_window core =
        likeliest_run(search, window, search->model.strong, window.start, window.end);
    const double own = strength_of(search, core);
    const double gain = support(search, own, own) - support(search, strength, own);
    return (double)(core.end - core.start) * gain > EVIDENCE ? core : window;
}

/* Moves a window's ends off the grid. If that leaves it stronger, they may move again. */
static pm_window sharpen(const pm_search *search, pm_window window, size_t from, size_t to)
{
    window = strong_core(search, window);
    for (int round = 0; round < SHARPENING_ROUNDS; round++) {
        const double strength = strength_of(search, window);
        window = likeliest_run(search, window, strength, from, to);
        if (!(strength_of(search, window) > 1.05 * strength))
            break;
    }
    return test_window(search, window.start, window.end);
}

/* One listing of passages. */
typedef struct listing {
    const pm_search *search;
    double log_correction;
    double bar; /* for a log p before the correction */
    pm_span_list *list;
} listing;

static bool append(const listing *job, size_t start, size_t end, double log_p)
{
    const pm_scoring *scoring = job->search->scoring;
    const pm_span span = {
        .token_start = scoring->n_stripped + scoring->positions.items[start],
        .token_end = scoring->n_stripped + scoring->positions.items[end - 1] + 1,
        .log10_p = log_p / M_LN10,
    };
    return PM_PUSH(*job->list, span);
}

static bool list_range(const listing *job, size_t from, size_t to, int depth);

/* Lists the passage that `window` points to, and those on either side of it. */
static bool list_around(const listing *job, pm_window window, size_t from, size_t to, int depth)
{
    if (window.log_p > job->bar)
        return true;
    pm_window passage = sharpen(job->search, window, from, to);
    if (passage.log_p > job->bar)
        passage = window;
    /* The correction counts the grid's windows only, so sharper ends must not improve p. */
    const double log_p = PM_MAX(passage.log_p, window.log_p) + job->log_correction;
    return list_range(job, from, passage.start, depth + 1) &&
           append(job, passage.start, passage.end, log_p) &&
           list_range(job, passage.end, to, depth + 1);
}

static bool list_range(const listing *job, size_t from, size_t to, int depth)
{
    const pm_window window = find_best(job->search, from, to, job->bar);
    if (window.log_p > job->bar || depth < BALANCED_DEPTH || depth % 2)
        return list_around(job, window, from, to, depth);
    const size_t middle = from + (to - from) / 2;
    const size_t cut = window.start < middle && middle < window.end ? window.end : middle;
    return list_range(job, from, cut, depth + 1) && list_range(job, cut, to, depth + 1);
}

pm_status pm_search_spans(const pm_search *search, double log_correction, double log_threshold,
                          double log_p, pm_span_list *list, pm_error *error)
{
    const listing job = {search, log_correction, log_threshold - log_correction, list};
    const size_t count = search->scoring->n_scored;
    list->count = 0;
    if (list_around(&job, search->best, 0, count, 0) &&
        (list->count || append(&job, 0, count, log_p)))
        return PM_OK;
    return pm_fail_memory(error);
}
