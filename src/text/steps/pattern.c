#include "text/steps/pattern.h"

#include "base/error.h"
#include "text/steps/classes.h"
#include "text/steps/runs.h"

#include <limits.h>
#include <pthread.h>
#include <time.h>

enum { MAX_SOURCE_SIZE = 8192 };

#define CALLOUT "(?{ })"

/* The first of `literal`, `runs` and `regex` that is set does the search. */
struct pm_pattern {
    pm_buffer literal;
    pm_runs runs;
    OnigRegex regex;

    OnigEncodingType encoding; /* Each regex points to it. */
    pm_quoted name;
};

/* ---- Compiling ---- */

/*
 * Oniguruma needs this once in a process. It sets a flag and fills the global table of named
 * callouts, such as (*FAIL), which is only read from then on. If it fails, only those are refused.
 */
static void initialize_oniguruma(void)
{
    onig_initialize((OnigEncoding[]){ONIG_ENCODING_UTF8}, 1);
}

/*
 * \X, \y and \Y follow the Unicode of the system's Oniguruma. \K can make matches overlap, and \g
 * can make compiling run away. A bare \x or \u at the end would change in the group around it.
 */
static pm_status check_escapes(pm_slice source, pm_error *error)
{
    for (size_t i = 0; i + 1 < source.size; i++) {
        if (source.data[i] != '\\')
            continue;
        const char letter = source.data[++i];
        if (letter && strchr(i + 1 < source.size ? "XyYKg" : "XyYKgxu", letter))
            return PM_FAIL(error, PM_ERR_UNSUPPORTED, "\"\\%c\" in a pattern is not supported",
                           letter);
    }
    return PM_OK;
}

/* Replaces the pattern's `regex`. */
static pm_status compile_regex(pm_pattern *pattern, pm_slice source, pm_error *error)
{
    onig_free(pattern->regex);
    OnigErrorInfo details;
    const int result =
        onig_new(&pattern->regex, pm_bytes(source), pm_bytes(source) + source.size,
                 ONIG_OPTION_NONE, &pattern->encoding, ONIG_SYNTAX_ONIGURUMA, &details);
    if (result == ONIG_NORMAL)
        return PM_OK;
    PM_TRY(pm_allocated(result != ONIGERR_MEMORY, error));
    if (result == ONIGERR_INVALID_CHAR_PROPERTY_NAME && details.par)
        return PM_FAIL(
            error, PM_ERR_UNSUPPORTED, "the property %s in a pattern is not supported",
            pm_quote(pm_slice_between((char *)details.par, (char *)details.par_end)).text);
    OnigUChar reason[ONIG_MAX_ERROR_MESSAGE_LEN];
    onig_error_code_to_str(reason, result, &details);
    return PM_FAIL(error, PM_ERR_FORMAT, "the pattern %s is not valid: %s", pattern->name.text,
                   pm_quote(pm_slice_of((char *)reason)).text);
}

/* The size of the escape, class or byte that `source` starts with, or all of it if in doubt. */
static size_t unit_size(pm_slice source)
{
    if (pm_slice_starts(source, "(?#") || pm_slice_starts(source, "(?{"))
        return source.size;
    const size_t size =
        source.data[0] == '[' ? pm_class_size(source) : 1 + (source.data[0] == '\\');
    return size > 0 ? PM_MIN(size, source.size) : source.size;
}

/*
 * Adds callouts that run `watch_clock`: before each attempt, and in each lookahead, which can read
 * the same text again and again without a step back. The line break ends any (?x) comment.
 */
static void add_callouts(pm_slice source, pm_buffer *watched)
{
    pm_buffer_puts(watched, CALLOUT "(?:");
    for (size_t size; source.size > 0; source = pm_slice_after(source, size)) {
        const bool looks_ahead = pm_slice_starts(source, "(?=");
        size = looks_ahead ? strlen("(?=") : unit_size(source);
        pm_buffer_append(watched, source.data, size);
        if (looks_ahead)
            pm_buffer_puts(watched, CALLOUT);
    }
    pm_buffer_puts(watched, "(?x)\n)");
}

static pm_status compile(pm_pattern *pattern, pm_slice source, pm_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize_oniguruma);

    if (source.size > MAX_SOURCE_SIZE)
        return PM_FAIL(error, PM_ERR_LIMIT, "a pattern passes the limit of %d bytes",
                       MAX_SOURCE_SIZE);
    PM_TRY(check_escapes(source, error));
    pattern->name = pm_quote(source);
    pattern->encoding = pm_pattern_encoding();
    /* First by itself, since the group that add_callouts opens would make "a)(b" valid. */
    PM_TRY(compile_regex(pattern, source, error));
    PM_TRY(pm_allocated(pm_runs_compile(&pattern->runs, source, &pattern->encoding), error));
    if (pattern->runs.member)
        return PM_OK;

    pm_buffer watched = {0};
    add_callouts(source, &watched);
    pm_status status = pm_allocated(!watched.failed, error);
    if (status == PM_OK)
        status = compile_regex(pattern, pm_buffer_slice(&watched), error);
    pm_buffer_free(&watched);
    return status;
}

pm_status pm_pattern_compile(pm_slice source, bool is_literal, pm_pattern **pattern,
                             pm_error *error)
{
    *pattern = calloc(1, sizeof **pattern);
    PM_TRY(pm_allocated(*pattern != NULL, error));
    const pm_status status = is_literal && source.size > 0
                                 ? pm_allocated(pm_buffer_put(&(*pattern)->literal, source), error)
                                 : compile(*pattern, source, error);
    if (status != PM_OK) {
        pm_pattern_destroy(*pattern);
        *pattern = NULL;
    }
    return status;
}

void pm_pattern_destroy(pm_pattern *pattern)
{
    if (!pattern)
        return;
    onig_free(pattern->regex);
    pm_runs_release(&pattern->runs);
    pm_buffer_free(&pattern->literal);
    free(pattern);
}

bool pm_pattern_is_prefixed_run(const pm_pattern *pattern)
{
    return pattern->runs.prefix && pattern->runs.member;
}

/* ---- Limits ---- */

/*
 * Oniguruma counts the steps back within one attempt, which stops an exponential search. It counts
 * no steps forward, so only a clock stops a search that reads a long run again and again.
 */
typedef struct watch {
    size_t n_callouts, callouts_per_look; /* A look at the clock is slow. */
    size_t first_steps, most_steps;       /* Back, in one attempt. */
    double allowance, deadline;           /* In seconds of this thread's processor time. */
} watch;

/* Enough to go over a text of that size many times, and too little for a pattern that runs away. */
static watch watch_for(size_t size)
{
    /* Any attempt or step may read the whole text, so in a longer one the looks come sooner. */
    return (watch){.callouts_per_look = 64 + (1 << 24) / ((1 << 14) + size),
                   .first_steps = 64 + (1 << 25) / size,
                   .most_steps = 200000 + 16 * size,
                   .allowance = 1 + 2e-6 * (double)size};
}

/* The time runs from the first look. */
static bool is_late(watch *w)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (w->deadline == 0)
        w->deadline = now + w->allowance;
    return now > w->deadline;
}

static int watch_clock(OnigCalloutArgs *arguments, void *context)
{
    (void)arguments;
    watch *w = context;
    return ++w->n_callouts % w->callouts_per_look == 0 && is_late(w) ? ONIG_ABORT
                                                                     : ONIG_CALLOUT_SUCCESS;
}

static void set_limits(OnigMatchParam *limits, watch *w, size_t size)
{
    onig_set_progress_callout_of_match_param(limits, watch_clock);
    onig_set_callout_user_data_of_match_param(limits, w);
    onig_set_retry_limit_in_search_of_match_param(limits, 0);
    /* In entries of 32 bytes. A repeat keeps at least one for each character that it takes. */
    onig_set_match_stack_limit_size_of_match_param(
        limits, (unsigned)PM_MIN((1 << 20) + 16 * size, 1 << 25));
}

/* A long attempt may pass no callout. So it is cut off, and if in time gets twice the steps. */
static int search_in_time(pm_matcher *matcher, OnigRegex regex, pm_slice text, size_t at, watch *w)
{
    const OnigUChar *start = pm_bytes(text), *end = start + text.size;
    for (size_t steps = w->first_steps;; steps *= 2) {
        onig_set_retry_limit_in_match_of_match_param(matcher->limits, PM_MIN(steps, w->most_steps));
        const int result = onig_search_with_param(
            regex, start, end, start + at, end, matcher->region, ONIG_OPTION_NONE, matcher->limits);
        if (result != ONIGERR_RETRY_LIMIT_IN_MATCH_OVER || steps >= w->most_steps)
            return result;
        if (is_late(w))
            return ONIG_ABORT;
    }
}

static pm_status fail_search(const pm_pattern *pattern, int result, pm_error *error)
{
    PM_TRY(pm_allocated(result != ONIGERR_MEMORY, error));
    return PM_FAIL(error, PM_ERR_LIMIT,
                   "the tokenizer's pattern %s passes its limit of %s on this text",
                   pattern->name.text,
                   result == ONIGERR_MATCH_STACK_LIMIT_OVER ? "memory"
                   : result == ONIG_ABORT                   ? "time"
                                                            : "steps");
}

/* ---- Matching ---- */

/* Moves `text` to a copy if a character in it has a stand-in. False if memory ran out. */
static bool use_stand_ins(const pm_unicode *unicode, pm_slice *text, pm_buffer *copy)
{
    pm_buffer_clear(copy);
    for (size_t at = pm_skip_ascii(*text, 0); at < text->size;) {
        const pm_char c = pm_char_at(text->data + at);
        const uint32_t stand_in = pm_stand_in(unicode, c.code);
        if (stand_in != c.code) {
            if (copy->size == 0 && !pm_buffer_put(copy, *text))
                return false;
            pm_utf8_write(copy->data + at, stand_in);
        }
        at += c.size;
    }
    if (copy->size > 0)
        *text = pm_buffer_slice(copy);
    return true;
}

static pm_status find_regex(pm_matcher *matcher, const pm_pattern *pattern, pm_slice text,
                            pm_error *error)
{
    if (text.size >= INT_MAX)
        return PM_FAIL(error, PM_ERR_LIMIT, "a text passes a pattern's limit of 2 GiB");
    if (!matcher->region)
        matcher->region = onig_region_new();
    if (!matcher->limits)
        matcher->limits = onig_new_match_param();
    PM_TRY(pm_allocated(matcher->region && matcher->limits, error));
    watch w = watch_for(text.size);
    set_limits(matcher->limits, &w, text.size);

    for (size_t at = 0, last_end = SIZE_MAX;;) {
        const int result = search_in_time(matcher, pattern->regex, text, at, &w);
        if (result < 0)
            return result == ONIG_MISMATCH ? PM_OK : fail_search(pattern, result, error);
        const pm_byte_range match = {(size_t)result, (size_t)matcher->region->end[0]};
        if (match.end != last_end) {
            PM_TRY(pm_allocated(PM_PUSH(matcher->matches, match), error));
            at = last_end = match.end;
        } else if (at < text.size) {
            at += pm_char_at(text.data + at).size;
        } else {
            return PM_OK;
        }
    }
}

static bool find_literal(pm_matcher *matcher, pm_slice literal, pm_slice text)
{
    const char *end = pm_slice_end(text);
    for (const char *at = text.data; (at = memchr(at, literal.data[0], (size_t)(end - at)));) {
        const size_t start = (size_t)(at - text.data);
        const bool matches = pm_slice_has_prefix(pm_slice_between(at, end), literal);
        if (matches && !PM_PUSH(matcher->matches, (pm_byte_range){start, start + literal.size}))
            return false;
        at += matches ? literal.size : 1;
    }
    return true;
}

/* All matches are found at once, so that the clock counts nothing but the search. */
pm_status pm_matcher_find(pm_matcher *matcher, const pm_pattern *pattern, const pm_unicode *unicode,
                          pm_slice text, pm_error *error)
{
    matcher->matches.count = 0;
    if (text.size == 0)
        return PM_OK;
    if (pattern->literal.size > 0)
        return pm_allocated(find_literal(matcher, pm_buffer_slice(&pattern->literal), text), error);
    if (pattern->runs.member)
        return pm_allocated(pm_runs_find(&pattern->runs, unicode, text, matcher), error);
    if (unicode->is_15_1)
        PM_TRY(pm_allocated(use_stand_ins(unicode, &text, &matcher->older_text), error));
    return find_regex(matcher, pattern, text, error);
}

void pm_matcher_release(pm_matcher *matcher)
{
    free(matcher->matches.items);
    free(matcher->kinds);
    pm_buffer_free(&matcher->older_text);
    if (matcher->region)
        onig_region_free(matcher->region, true);
    onig_free_match_param(matcher->limits);
}
