/*
 * A chooser holds just its tokens, with no index over them: servers clone one for every draft, and
 * feed it whole prompts.
 */
#include "base/error.h"
#include "base/sized.h"
#include "config/config.h"
#include "embed/arguments.h"
#include "embed/choices.h"
#include "embed/random.h"
#include "embed/repeats.h"
#include "embed/slot.h"

#include <openssl/crypto.h>
#include <stdlib.h>
#include <wchar.h>

/* What the last call was, which decides what an accepted token is. */
typedef enum last_call { TOOK_PROMPT, CHOSE, TOOK_ANSWER } last_call;

struct pm_chooser {
    pm_mark mark;
    pm_request_params params;
    pm_spread spread;

    uint64_t seed;
    bool seed_is_given, needs_seed;
    uint64_t turn; /* keeps one answer's unmarked draws apart from the last one's */

    last_call last;
    pm_drawn drawn; /* by the last choice */
    size_t echoes; /* how often the last token has come again: prompt only if more prompt follows */
    pm_opening opening;
    int32_t width; /* above every token so far */
    int32_t prompt_length, length;
    int32_t tokens[PM_CHOOSER_HISTORY];
};

static pm_status read_request(pm_chooser *self, const pm_request *given,
                              const pm_sampling_params *defaults, pm_error *error)
{
    self->params = (pm_request_params){.sampling = pm_neutral_sampling(), .watermark = 1};
    if (!given)
        return PM_OK;
    pm_request request;
    PM_TRY(PM_READ_SIZED(pm_request, &request, given, error));
    self->params.sampling = pm_sampling_of(&request, defaults);
    self->params.watermark = request.watermark != 0;
    self->seed_is_given = request.seed != NULL;
    self->seed = request.seed ? *request.seed : 0;
    const char *fault = pm_sampling_fault(&self->params.sampling);
    return fault ? PM_FAIL(error, PM_ERR_ARGUMENT, "%s", fault) : PM_OK;
}

pm_status pm_chooser_create(const pm_config *config, const pm_chooser_options *options,
                            pm_chooser **chooser, pm_error *error)
{
    pm_chooser_options read;
    const pm_profile *profile;
    PM_TRY(pm_check_given("chooser", chooser, error));
    *chooser = NULL;
    PM_TRY(PM_READ_SIZED(pm_chooser_options, &read, options, error));
    PM_TRY(pm_check_range("vocab_size", read.vocab_size, 0, PM_MAX_VOCAB_SIZE, error));
    PM_TRY(pm_check_range("default_opening_nats", read.default_opening_nats, 0, PM_MAX_OPENING_NATS,
                          error));
    PM_TRY(pm_check_range("reserved", read.reserved, 0, 0, error));
    PM_TRY(pm_config_marking_profile(config, read.profile, &profile, error));

    pm_chooser *made = calloc(1, sizeof *made);
    if (!made)
        return pm_fail_memory(error);
    pm_profile_copy_mark(profile, read.default_opening_nats, &made->mark);
    pm_status status = read_request(made, read.request, &profile->sampling, error);
    if (status == PM_OK && pm_needs_row(&made->params.sampling))
        status = pm_allocated(pm_spread_reserve(&made->spread, read.vocab_size), error);
    if (status != PM_OK) {
        pm_chooser_destroy(made);
        return status;
    }
    pm_chooser_reset(made);
    *chooser = made;
    return PM_OK;
}

pm_status pm_chooser_clone(const pm_chooser *chooser, int keep_seed, pm_chooser **clone,
                           pm_error *error)
{
    PM_TRY(pm_check_given("clone", clone, error));
    *clone = NULL;
    PM_TRY(pm_check_given("chooser", chooser, error));
    pm_chooser *made = malloc(sizeof *made);
    if (!made)
        return pm_fail_memory(error);
    memcpy(made, chooser, offsetof(pm_chooser, tokens) + (size_t)chooser->length * sizeof(int32_t));
    made->spread = (pm_spread){0};
    made->needs_seed |= !keep_seed && !made->seed_is_given;
    *clone = made;
    return PM_OK;
}

void pm_chooser_destroy(pm_chooser *chooser)
{
    if (!chooser)
        return;
    pm_spread_free(&chooser->spread);
    OPENSSL_cleanse(&chooser->mark, sizeof chooser->mark);
    free(chooser);
}

/* ---- The text ---- */

/* The tokens that the answer already has gather no nats. */
static void restart_opening(pm_chooser *self)
{
    self->opening = (pm_opening){self->mark.opening_eighths, self->length - self->prompt_length};
}

void pm_chooser_reset(pm_chooser *chooser)
{
    if (!chooser)
        return;
    chooser->needs_seed = !chooser->seed_is_given;
    chooser->turn = chooser->echoes = 0;
    chooser->last = TOOK_PROMPT;
    chooser->prompt_length = chooser->length = 0;
    restart_opening(chooser);
}

static void forget_half_if_full(pm_chooser *self)
{
    enum { HALF = PM_CHOOSER_HISTORY / 2 };
    if (self->length < PM_CHOOSER_HISTORY)
        return;
    memcpy(self->tokens, self->tokens + HALF, HALF * sizeof *self->tokens);
    self->prompt_length = PM_MAX(self->prompt_length - HALF, 0);
    self->length = HALF;
    self->turn++;
    restart_opening(self);
}

static void take_prompt(pm_chooser *self, int32_t token)
{
    self->turn += self->prompt_length < self->length;
    self->tokens[self->length++] = token;
    self->prompt_length = self->length;
    self->last = TOOK_PROMPT;
    restart_opening(self);
    forget_half_if_full(self);
}

static void take_answer(pm_chooser *self, int32_t token)
{
    self->tokens[self->length++] = token;
    self->last = TOOK_ANSWER;
    if (pm_opening_left(&self->opening))
        pm_opening_gather(&self->opening, token == self->drawn.token ? self->drawn.eighths : 0);
    forget_half_if_full(self);
}

void pm_chooser_accept(pm_chooser *chooser, int32_t token)
{
    if (!chooser || !pm_is_token(token))
        return;
    chooser->width = PM_MAX(chooser->width, token + 1);
    if (chooser->last == CHOSE) {
        take_answer(chooser, token);
    } else if (chooser->last == TOOK_ANSWER && token == chooser->tokens[chooser->length - 1]) {
        chooser->echoes++;
    } else {
        for (; chooser->echoes > 0; chooser->echoes--)
            take_prompt(chooser, chooser->tokens[chooser->length - 1]);
        take_prompt(chooser, token);
    }
}

/* ---- Choosing ---- */

/* The first index from `start` that holds `token`, or `end`. libc does this with vectors. */
static int32_t find_token(const int32_t *tokens, int32_t start, int32_t end, int32_t token)
{
    _Static_assert(sizeof(wchar_t) == sizeof(int32_t), "wmemchr must search 32-bit words");
    const wchar_t *words = (const wchar_t *)tokens;
    const wchar_t *found = wmemchr(words + start, (wchar_t)token, (size_t)(end - start));
    return found ? (int32_t)(found - words) : end;
}

/* A context can only have come right after its own last token. */
static bool is_repeat(const pm_chooser *self, const pm_transcript *text, const int32_t *context)
{
    if (self->mark.repeats == PM_REPEATS_NONE || pm_next_position(text) == 0)
        return false;
    const pm_repeat_range range = pm_step_repeat_range(&self->mark, text);
    const int32_t width = self->mark.context_width, end = text->length - 1;
    for (int32_t at = PM_MAX(range.first - 1, range.origin);
         (at = find_token(self->tokens, at, end, context[width - 1])) < end; at++)
        if (pm_had_context(text, range.origin, at + 1, context, width))
            return true;
    return false;
}

static pm_stream next_stream(const pm_chooser *self, const pm_transcript *text)
{
    const int32_t position = pm_next_position(text);
    int32_t context[PM_MAX_CONTEXT_WIDTH];
    pm_context_at(self->tokens + self->prompt_length, position, self->mark.context_width, context);

    pm_token_kind kind = PM_UNMARKED;
    if (!pm_opening_left(&self->opening) && pm_step_may_mark(&self->params, &self->mark, position))
        kind = is_repeat(self, text, context) ? PM_REPEATED : PM_MARKED;
    const uint64_t seed = self->seed + self->turn * 0x9E3779B97F4A7C15u;
    return pm_step_stream(&self->mark, kind, seed, position, context);
}

pm_status pm_chooser_choose(pm_chooser *chooser, pm_choice *choices, size_t count, size_t *chosen,
                            pm_error *error)
{
    PM_TRY(pm_check_given("chooser", chooser, error));
    PM_TRY(pm_check_given("chosen", chosen, error));
    if (count > 0)
        PM_TRY(pm_check_given("choices", choices, error));
    chooser->last = CHOSE;
    chooser->echoes = 0;
    chooser->drawn = (pm_drawn){.token = PM_NO_TOKEN};
    if (chooser->needs_seed)
        PM_TRY(pm_random(&chooser->seed, error));
    chooser->needs_seed = false;

    const pm_transcript text = {chooser->tokens, PM_INT32, chooser->prompt_length, chooser->length};
    const pm_plan plan = {.vocab_size = chooser->width,
                          .sampling = chooser->params.sampling,
                          .stream = next_stream(chooser, &text),
                          .transcript = text,
                          .max_eighths = pm_opening_left(&chooser->opening)};
    return pm_draw_choice(plan, &chooser->spread, choices, count, chosen, &chooser->drawn, error);
}
